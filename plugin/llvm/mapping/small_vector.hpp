#pragma once

#include "plugin/os/recycling.hpp"

#include <algorithm>
#include <cstring>
#include <utility>

namespace gangway::llvm {

/// A list of plain values that holds its first `Inline` in itself, so that the many short lists of
/// a construct cost no allocation. Not thread-safe.
template <class T, std::size_t Inline = 8>
class SmallVector {
public:
  // NOLINTNEXTLINE(modernize-use-equals-default): that could fill the storage with zeros
  SmallVector() {}
  SmallVector(SmallVector &&other) noexcept { *this = std::move(other); }
  SmallVector &operator=(SmallVector &&other) noexcept {
    free();
    size_ = std::exchange(other.size_, 0);
    capacity_ = std::exchange(other.capacity_, Inline);
    data_ = std::exchange(other.data_, other.own());
    if (data_ == other.own())
      data_ = static_cast<T *>(std::memcpy(storage_, other.storage_, bytes_of(size_)));
    return *this;
  }
  ~SmallVector() { free(); }

  T *begin() { return data_; }
  T *end() { return data_ + size_; }
  const T *begin() const { return data_; }
  const T *end() const { return data_ + size_; }
  std::size_t size() const { return size_; }
  bool empty() const { return size_ == 0; }
  T &operator[](std::size_t index) { return data_[index]; }
  T &back() { return data_[size_ - 1]; }

  /// The value must not be one of the list's own.
  T &push_back(const T &value) {
    static_assert(std::is_trivially_copyable_v<T>);
    if (size_ == capacity_)
      grow();
    return *::new (static_cast<void *>(data_ + size_++)) T(value);
  }
  /// Drops the elements from this one on.
  void truncate(const T *first) { size_ = first - data_; }
  void clear() { size_ = 0; }

private:
  // NOLINTNEXTLINE(bugprone-sizeof-expression): T may be a pointer
  static constexpr std::size_t bytes_of(std::size_t count) { return count * sizeof(T); }
  T *own() { return reinterpret_cast<T *>(storage_); }

  void free() {
    if (data_ != own())
      recycling::give_back(static_cast<void *>(data_), bytes_of(capacity_));
  }
  [[gnu::noinline]] void grow() {
    void *const larger = recycling::take(bytes_of(2 * capacity_));
    std::memcpy(larger, static_cast<const void *>(data_), bytes_of(size_));
    free();
    data_ = static_cast<T *>(larger);
    capacity_ *= 2;
  }

  alignas(T) std::byte storage_[bytes_of(Inline)];
  T *data_ = own();
  std::size_t size_ = 0;
  std::size_t capacity_ = Inline;
};

} // namespace gangway::llvm

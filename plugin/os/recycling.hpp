/// Containers whose memory a thread keeps for its next construct, so that a warm one takes nothing
/// from the heap. Any thread may free it, and at any time, even as the thread or the process ends.
#pragma once

#include <cstddef>
#include <map>
#include <string>
#include <vector>

namespace gangway::recycling {

/// Throws as `new` does.
void *take(std::size_t bytes);
void give_back(void *memory, std::size_t bytes) noexcept;

template <class T>
struct Allocator {
  using value_type = T; // NOLINT(readability-identifier-naming): the standard's name

  Allocator() = default;
  template <class Other>
  Allocator(const Allocator<Other> &) {}

  static T *allocate(std::size_t count) { return static_cast<T *>(take(bytes_of(count))); }
  static void deallocate(T *memory, std::size_t count) { give_back(memory, bytes_of(count)); }
  bool operator==(const Allocator &) const = default;

private:
  // NOLINTNEXTLINE(bugprone-sizeof-expression): T may be a pointer
  static std::size_t bytes_of(std::size_t count) { return count * sizeof(T); }
};

template <class T>
using Vector = std::vector<T, Allocator<T>>;
template <class Key, class Value>
using Map = std::map<Key, Value, std::less<>, Allocator<std::pair<const Key, Value>>>;
using String = std::basic_string<char, std::char_traits<char>, Allocator<char>>;

} // namespace gangway::recycling

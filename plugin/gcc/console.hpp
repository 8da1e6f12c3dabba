#pragma once

#include "plugin/core/device.hpp"

#include <list>
#include <mutex>

namespace gangway::gcc {

/// The block through which GCC's code on an AMD GPU prints, exits and aborts. A wave that prints
/// stalls until the host has read the message before. One for each running kernel; thread-safe.
class Console final : public Attendant {
public:
  static const std::size_t bytes;

  /// The memory must be pinned and have that size.
  explicit Console(std::byte *memory);
  Console(const Console &) = delete;
  Console &operator=(const Console &) = delete;
  ~Console() = default;

  std::uint64_t address() const { return reinterpret_cast<std::uint64_t>(&block_); }

  void before_launch() override;
  Result<bool> poll() override;

private:
  struct Block;

  Block &block_;
  std::mutex mutex_;
};

/// A device's consoles, no more than its kernels that can overlap. Thread-safe.
class Consoles {
public:
  bool is_empty();
  void add(std::byte *memory);
  /// Makes another, or waits for one. There must be a first.
  Result<Console *> take(Device &device);
  void give_back(Console &console);

private:
  std::mutex mutex_;
  std::condition_variable has_idle_;
  std::list<Console> all_;
  std::vector<Console *> idle_;
  std::size_t limit_ = Turnstile::most_kernels;
};

} // namespace gangway::gcc

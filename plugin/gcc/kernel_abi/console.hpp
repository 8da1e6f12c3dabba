#pragma once

#include "plugin/gcc/kernel_abi/mailbox.hpp"

#include <mutex>

namespace gangway::gcc {

/// The block through which GCC's code on an AMD GPU prints, exits, aborts and asks for reverse
/// offload. A wave that prints stalls until the host has read the message before. One for each
/// running kernel; thread-safe.
class Console final : public HostRpc {
public:
  static const std::size_t bytes;

  /// The memory must be pinned and have that size.
  Console(std::byte *memory, const Libgomp &libgomp);
  Console(const Console &) = delete;
  Console &operator=(const Console &) = delete;
  ~Console() = default;

  std::uint64_t address() const { return reinterpret_cast<std::uint64_t>(&block_); }

  void before_launch() override;
  Result<bool> poll() override;

private:
  struct Block;

  Block &block_;
  const Libgomp &libgomp_;
  std::mutex mutex_;
};

} // namespace gangway::gcc

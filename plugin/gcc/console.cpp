#include "plugin/gcc/console.hpp"

#include <fmt/core.h>

#include <atomic>
#include <cinttypes>
#include <csignal>
#include <cstdio>

namespace gangway::gcc {
namespace {

/// The high half of the result says whether the kernel called `exit` or `abort`.
constexpr std::uint32_t untouched = 0xcafe;
constexpr std::uint32_t ended_early = 0xffff;

struct Message {
  enum class Kind : std::int32_t { integer, real, line, text };

  std::int32_t is_written;
  char prefix[128]; ///< neither text need end in a zero
  Kind kind;
  union {
    std::int64_t integer;
    double real;
    char text[128];
  };
};

/// False for a kind that is not output.
bool print(const Message &message) {
  using enum Message::Kind;
  switch (message.kind) {
  case integer: std::printf("%.128s%" PRId64 "\n", message.prefix, message.integer); return true;
  case real: std::printf("%.128s%f\n", message.prefix, message.real); return true;
  case line: std::printf("%.128s%.128s\n", message.prefix, message.text); return true;
  case text: std::printf("%.128s%.128s", message.prefix, message.text); return true;
  }
  return false;
}

std::unexpected<Failure> overwritten(std::string_view what) {
  return std::unexpected(Failure::found(
      Cause::kernel_fault, fmt::format("the kernel's block for output holds {}", what),
      "look for a write outside an array, or for too small a stack (GCN_STACK_SIZE)"));
}

std::unexpected<Failure> early_end(std::uint32_t result) {
  if (result >> 16 != ended_early)
    return overwritten(fmt::format("the unknown result {:#x}", result));
  const unsigned signal = result >> 8 & 0xff;
  Failure failure = Failure::found(
      Cause::kernel_fault,
      signal == SIGABRT ? "the device code called abort, or an assertion failed"
                        : fmt::format("the device code raised the signal {}", signal),
      "see what it printed; to debug it on the host, set OMP_TARGET_OFFLOAD=disabled");
  if (signal == 0) {
    failure.exit_status = result & 0xff;
    failure.what = fmt::format("the device code called exit({})", result & 0xff);
  }
  return std::unexpected(std::move(failure));
}

} // namespace

struct Console::Block {
  std::uint32_t result;
  std::uint32_t reserved; ///< by the device
  std::array<Message, 1024> ring;
  std::uint32_t consumed;
};

const std::size_t Console::bytes = sizeof(Block);

Console::Console(std::byte *memory) : block_(*new(memory) Block{}) {
  static_assert(sizeof(Message) == 264 && offsetof(Block, consumed) == 270344);
}

/// The ring needs no clearing: each message was cleared when it was read.
void Console::before_launch() {
  const std::scoped_lock lock(mutex_);
  block_.result = untouched << 16;
  block_.reserved = 0;
  block_.consumed = 0;
}

Result<bool> Console::poll() {
  const std::scoped_lock lock(mutex_);
  // Read first, so that all that the thread printed before it ended is in the ring. The kernel's
  // other threads may go on for ever.
  const std::uint32_t result = std::atomic_ref(block_.result).load(std::memory_order_acquire);
  const std::uint32_t first = block_.consumed;
  const std::uint32_t end = std::atomic_ref(block_.reserved).load(std::memory_order_acquire);
  for (std::uint32_t index = first; index != end;) {
    Message &message = block_.ring.at(index % block_.ring.size());
    if (std::atomic_ref(message.is_written).load(std::memory_order_acquire) == 0)
      break;
    if (!print(message))
      return overwritten(
          fmt::format("a message of the unknown kind {}", static_cast<int>(message.kind)));
    message.is_written = 0;
    std::atomic_ref(block_.consumed).store(++index, std::memory_order_release);
  }
  const bool has_printed = block_.consumed != first;
  if (has_printed)
    std::fflush(stdout);
  if (result >> 16 != untouched) [[unlikely]]
    return early_end(result);
  return has_printed;
}

} // namespace gangway::gcc

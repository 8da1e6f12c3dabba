#include "plugin/gcc/kernel_abi/console.hpp"

#include <fmt/core.h>

#include <atomic>
#include <chrono>
#include <cinttypes>
#include <csignal>
#include <cstdio>

namespace gangway::gcc {
namespace {

/// The high half of the result says whether the kernel called `exit` or `abort`.
constexpr std::uint32_t untouched = 0xcafe;
constexpr std::uint32_t ended_early = 0xffff;

constexpr std::size_t ring_size = 1024;
constexpr std::uint32_t first_index = ring_size - 1;
/// A kernel that has printed is likely to print more, and waits for the host each time.
constexpr std::chrono::microseconds patience{50};

struct Message {
  enum class Kind : std::int32_t { integer, real, line, text, request };

  std::int32_t is_written;
  char prefix[128]; ///< neither text need end in a zero
  Kind kind;
  union {
    std::int64_t integer;
    double real;
    char text[128];
    ReverseRequest request;
  };
};

/// False for an unknown kind.
bool handle(const Message &message, const Libgomp &libgomp) {
  using enum Message::Kind;
  switch (message.kind) {
  case integer: std::printf("%.128s%" PRId64 "\n", message.prefix, message.integer); return true;
  case real: std::printf("%.128s%f\n", message.prefix, message.real); return true;
  case line: std::printf("%.128s%.128s\n", message.prefix, message.text); return true;
  case text: std::printf("%.128s%.128s", message.prefix, message.text); return true;
  case request:
    if (libgomp.run_on_host != nullptr)
      message.request.serve(libgomp);
    return libgomp.run_on_host != nullptr;
  }
  return false;
}

/// Whether the message is from an idle wave whose team has lost its leader.
bool is_echo_of_exit(const Message &message) {
  const std::string_view text(message.prefix, sizeof message.prefix);
  return text.starts_with("team ") && text.contains(" not responding; ");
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
  std::array<Message, ring_size> ring;
  std::uint32_t consumed;
};

const std::size_t Console::bytes = sizeof(Block);

Console::Console(std::byte *memory, const Libgomp &libgomp)
    : block_(*new(memory) Block{}), libgomp_(libgomp) {
  static_assert(sizeof(Message) == 264 && offsetof(Block, consumed) == 270344);
}

/// The ring needs no clearing: each message was cleared when it was read.
///
/// `exit` ends only its own wave. The team's idle waves then print twice and call `abort`, which
/// overwrites the result within microseconds. So the kernel starts with a ring that has room for
/// one message, and those waves stall until the host has read the result.
void Console::before_launch() {
  const std::scoped_lock lock(mutex_);
  block_.result = untouched << 16;
  block_.reserved = first_index;
  block_.consumed = 0;
}

Result<bool> Console::poll() {
  const std::scoped_lock lock(mutex_);
  using Clock = std::chrono::steady_clock;
  const std::uint32_t first = block_.consumed;
  Result<bool> outcome = false;
  for (Clock::time_point deadline; outcome;) {
    Message &message = block_.ring.at((first_index + block_.consumed) % ring_size);
    std::atomic_ref is_written(message.is_written);
    // A wave that ends the program has written its last message before its result, and the result
    // is there before any message that it gives rise to.
    bool has_message = is_written.load(std::memory_order_acquire) != 0;
    const std::uint32_t result = std::atomic_ref(block_.result).load(std::memory_order_acquire);
    if (result >> 16 != untouched) {
      outcome = early_end(result);
      has_message = is_written.load(std::memory_order_acquire) != 0 && !is_echo_of_exit(message);
    }
    if (!has_message) {
      if (block_.consumed == first || Clock::now() > deadline)
        break;
      continue;
    }
    if (!handle(message, libgomp_))
      outcome = overwritten(
          fmt::format("a message of the unknown kind {}", static_cast<int>(message.kind)));
    is_written.store(0, std::memory_order_release);
    if (outcome)
      std::atomic_ref(block_.consumed).store(block_.consumed + 1, std::memory_order_release);
    deadline = Clock::now() + patience;
  }
  if (block_.consumed != first || !outcome)
    std::fflush(stdout);
  return outcome ? block_.consumed != first : outcome;
}

} // namespace gangway::gcc

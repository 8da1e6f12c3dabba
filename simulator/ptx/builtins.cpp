#include "simulator/ptx/builtins.hpp"

#include "formats/printf.hpp"
#include "simulator/ptx/access.hpp"

#include <fmt/format.h>

namespace gangway::simulator::ptx {
namespace {

std::uint64_t argument(Warp &warp, const Instruction *call, unsigned lane, std::size_t index) {
  if (index >= call->call->arguments.size())
    warp.fail(call, lane, KernelFault::Kind::illegal_instruction,
              "a function of the driver was called with too few arguments");
  return warp.registers.read(call->call->arguments[index], lane);
}

/// One call of vprintf. The values lie in a buffer, each aligned to its size.
class Printer final : public formats::PrintfValues {
public:
  Printer(Warp &warp, const Instruction *call, unsigned lane)
      : warp_(warp), call_(call), lane_(lane), values_(argument(warp, call, lane, 1)) {}

  /// The number of values that were used.
  int print(std::uint64_t format_address) {
    warp_.team().runtime->print(formats::format_printf(text_at(format_address), *this));
    return used_;
  }

  std::int32_t next_int() override { return next_value<std::int32_t>(); }
  std::uint64_t next_word() override { return next_value<std::uint64_t>(); }
  std::string next_string(std::size_t limit) override {
    const std::uint64_t address = next_word();
    return address == 0 ? "(null)" : text_at(address, limit);
  }

private:
  template <class T>
  T read(std::uint64_t address) {
    T value;
    std::memcpy(&value, locate(warp_, call_, lane_, {Space::generic, address, sizeof(T), 0}),
                sizeof value);
    return value;
  }

  template <class T>
  T next_value() {
    ++used_;
    values_ = round_up(values_, sizeof(T)) + sizeof(T);
    return read<T>(values_ - sizeof(T));
  }

  std::string text_at(std::uint64_t address, std::size_t limit = std::string::npos) {
    std::string text;
    while (text.size() < limit) {
      const char letter = read<char>(address++);
      if (letter == '\0')
        break;
      text += letter;
    }
    return text;
  }

  Warp &warp_;
  const Instruction *call_;
  unsigned lane_;
  std::uint64_t values_;
  int used_ = 0;
};

std::uint64_t device_vprintf(Warp &warp, const Instruction *call, unsigned lane) {
  const std::uint64_t format = argument(warp, call, lane, 0);
  return format == 0 ? -1 : Printer(warp, call, lane).print(format);
}

std::uint64_t device_malloc(Warp &warp, const Instruction *call, unsigned lane) {
  ++warp.team().counts.device_mallocs;
  return warp.team().runtime->allocate(argument(warp, call, lane, 0));
}

std::uint64_t device_free(Warp &warp, const Instruction *call, unsigned lane) {
  const std::uint64_t address = argument(warp, call, lane, 0);
  if (address != 0 && !warp.team().runtime->release(address))
    warp.fail(
        call, lane, KernelFault::Kind::illegal_address,
        fmt::format("free of {:#x}, which is not a live block from the device's malloc", address));
  warp.memory().refresh();
  return 0;
}

} // namespace

Builtin find_builtin(std::string_view name) {
  if (name == "vprintf")
    return device_vprintf;
  if (name == "malloc")
    return device_malloc;
  return name == "free" ? device_free : nullptr;
}

void DeviceRuntime::flush_output() {
  const std::scoped_lock lock(mutex_);
  if (output_.empty())
    return;
  std::fwrite(output_.data(), 1, output_.size(), stdout);
  std::fflush(stdout);
  output_.clear();
}

void DeviceRuntime::print(std::string_view text) {
  constexpr std::size_t most_held_back = 64 << 20;
  std::unique_lock lock(mutex_);
  has_printed_ = true;
  output_ += text;
  if (output_.size() > most_held_back) {
    lock.unlock();
    flush_output();
  }
}

std::uint64_t DeviceRuntime::allocate(std::uint64_t bytes) {
  const std::scoped_lock lock(mutex_);
  has_allocated_ = true;
  bytes = std::max<std::uint64_t>(bytes, 1);
  if (bytes > heap_limit_ - heap_bytes_)
    return 0;
  const std::optional<Range> range = memory_.allocate(MemoryKind::heap, owner_, bytes);
  if (!range)
    return 0;
  heap_bytes_ += bytes;
  return range->start;
}

bool DeviceRuntime::release(std::uint64_t address) {
  const std::scoped_lock lock(mutex_);
  const std::optional<Range> range = memory_.find(address);
  if (!range || range->kind != MemoryKind::heap || range->start != address ||
      range->owner != owner_)
    return false;
  heap_bytes_ -= range->size;
  memory_.release(address);
  return true;
}

bool DeviceRuntime::set_heap_limit(std::uint64_t bytes) {
  const std::scoped_lock lock(mutex_);
  if (!has_allocated_)
    heap_limit_ = bytes;
  return !has_allocated_;
}

} // namespace gangway::simulator::ptx

#include "simulator/ptx/builtins.hpp"

#include "simulator/ptx/access.hpp"
#include "formats/printf.hpp"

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
    warp_.surroundings().services->print(formats::format_printf(text_at(format_address), *this));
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
  return warp.surroundings().services->allocate(argument(warp, call, lane, 0));
}

std::uint64_t device_free(Warp &warp, const Instruction *call, unsigned lane) {
  const std::uint64_t address = argument(warp, call, lane, 0);
  if (address != 0 && !warp.surroundings().services->release(address))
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

} // namespace gangway::simulator::ptx

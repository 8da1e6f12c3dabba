#include "simulator/ptx/builtins.hpp"

#include "simulator/ptx/access.hpp"

#include <fmt/format.h>

#include <cstdio>

namespace gangway::simulator::ptx {
namespace {

std::uint64_t argument(Warp &warp, const Instruction *call, unsigned lane, std::size_t index) {
  if (index >= call->call->arguments.size())
    warp.fail(call, lane, KernelFault::Kind::illegal_instruction,
              "a function of the driver was called with too few arguments");
  return warp.registers.read(call->call->arguments[index], lane);
}

/// One call of vprintf. The values lie in a buffer, each aligned to its size.
class Printer {
public:
  Printer(Warp &warp, const Instruction *call, unsigned lane)
      : warp_(warp), call_(call), lane_(lane), values_(argument(warp, call, lane, 1)) {}

  /// The number of values that were used.
  int print(std::uint64_t format_address) {
    const std::string format = text_at(format_address);
    for (std::string_view rest = format; !rest.empty();) {
      const std::size_t start = std::min(rest.find('%'), rest.size());
      output_ += rest.substr(0, start);
      rest.remove_prefix(start);
      if (rest.empty())
        break;
      const std::size_t end = rest.find_first_not_of("-+ #0123456789.*hlLqjzt", 1);
      const std::string_view conversion =
          end == std::string_view::npos ? rest : rest.substr(0, end + 1);
      convert(conversion);
      rest.remove_prefix(conversion.size());
    }
    warp_.surroundings().services->print(output_);
    return used_;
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

  template <class T>
  void append(const std::string &conversion, T value) {
    const int length = std::snprintf(nullptr, 0, conversion.c_str(), value);
    if (length <= 0)
      return;
    const std::size_t start = output_.size();
    output_.resize(start + length);
    std::snprintf(&output_[start], length + 1, conversion.c_str(), value);
  }

  void convert(std::string_view conversion) {
    const char kind = conversion.back();
    if (conversion.size() < 2 || !std::string_view("diouxXcpeEfFgGaAs").contains(kind)) {
      output_ += conversion == "%%" ? "%" : conversion;
      return;
    }
    std::string form;
    std::string shortening;
    bool wide = false;
    for (const char letter : conversion.substr(0, conversion.size() - 1)) {
      if (letter == '*') {
        const int number = next_value<int>();
        if (number < 0 && form.ends_with('.'))
          form.pop_back();
        else
          form += std::to_string(number);
      } else if (letter == 'h') {
        shortening += letter;
      } else if (std::string_view("lLqjzt").contains(letter)) {
        wide = true;
      } else {
        form += letter;
      }
    }
    if (kind == 's') {
      const auto address = next_value<std::uint64_t>();
      const std::size_t dot = form.find('.');
      const std::size_t limit =
          dot == std::string::npos ? dot : std::strtoul(form.c_str() + dot + 1, nullptr, 10);
      append(form + kind, address == 0 ? "(null)" : text_at(address, limit).c_str());
    } else if (kind == 'p') {
      append(form + kind, next_value<void *>());
    } else if (std::string_view("eEfFgGaA").contains(kind)) {
      append(form + kind, next_value<double>());
    } else if (wide && kind != 'c') {
      append(form + "ll" + kind, next_value<long long>());
    } else {
      append(form + (kind == 'c' ? "" : shortening) + kind, next_value<int>());
    }
  }

  Warp &warp_;
  const Instruction *call_;
  unsigned lane_;
  std::uint64_t values_;
  int used_ = 0;
  std::string output_;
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

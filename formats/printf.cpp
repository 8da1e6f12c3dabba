#include "formats/printf.hpp"

#include <algorithm>
#include <bit>
#include <cstdio>
#include <cstdlib>

namespace gangway::formats {
namespace {

template <class T>
std::string printed(const std::string &conversion, T value) {
  std::string text(std::max(std::snprintf(nullptr, 0, conversion.c_str(), value), 0), '\0');
  std::snprintf(text.data(), text.size() + 1, conversion.c_str(), value);
  return text;
}

std::string convert(std::string_view conversion, PrintfValues &values) {
  const char kind = conversion.back();
  if (conversion.size() < 2 || !std::string_view("diouxXcpeEfFgGaAs").contains(kind))
    return std::string(conversion == "%%" ? "%" : conversion);
  std::string form;
  std::string shortening;
  bool wide = false;
  for (const char letter : conversion.substr(0, conversion.size() - 1)) {
    if (letter == '*') {
      const int number = values.next_int();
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
    const std::size_t dot = form.find('.');
    const std::size_t limit =
        dot == std::string::npos ? dot : std::strtoul(form.c_str() + dot + 1, nullptr, 10);
    return printed(form + kind, values.next_string(limit).c_str());
  }
  if (kind == 'p')
    return printed(form + kind, reinterpret_cast<void *>(values.next_word()));
  if (std::string_view("eEfFgGaA").contains(kind))
    return printed(form + kind, std::bit_cast<double>(values.next_word()));
  if (wide && kind != 'c')
    return printed(form + "ll" + kind, static_cast<long long>(values.next_word()));
  return printed(form + (kind == 'c' ? "" : shortening) + kind, values.next_int());
}

} // namespace

std::string format_printf(std::string_view format, PrintfValues &values) {
  std::string output;
  for (;;) {
    const std::size_t start = std::min(format.find('%'), format.size());
    output += format.substr(0, start);
    format.remove_prefix(start);
    if (format.empty())
      return output;
    const std::size_t end = format.find_first_not_of("-+ #0123456789.*hlLqjzt", 1);
    const std::string_view conversion =
        end == std::string_view::npos ? format : format.substr(0, end + 1);
    output += convert(conversion, values);
    format.remove_prefix(conversion.size());
  }
}

} // namespace gangway::formats

#include "formats/printable.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>

namespace gangway::formats {
namespace {

/// The UTF-8 sequence that starts the text, or else its first byte.
std::string_view first_character(std::string_view text) {
  const auto length =
      static_cast<std::size_t>(std::countl_one(static_cast<unsigned char>(text[0])));
  const auto continues = [](unsigned char byte) { return (byte & 0xc0) == 0x80; };
  const bool is_sequence = length >= 2 && length <= 4 && length <= text.size() &&
                           std::ranges::all_of(text.substr(1, length - 1), continues);
  return text.substr(0, is_sequence ? length : 1);
}

bool is_control(std::string_view character) {
  // Overlong forms count as what they spell.
  unsigned code = static_cast<unsigned char>(character[0]);
  if (character.size() > 1)
    code &= 0x7fU >> character.size();
  for (const unsigned char byte : character.substr(1))
    code = code << 6 | (byte & 0x3fU);
  return code < 0x20 || (code >= 0x7f && code < 0xa0);
}

template <class Spell>
std::string replace_controls(std::string_view text, Spell spell) {
  std::string result;
  while (!text.empty()) {
    const std::string_view character = first_character(text);
    text.remove_prefix(character.size());
    if (!is_control(character))
      result += character;
    else
      for (const unsigned char byte : character)
        result += spell(byte);
  }
  return result;
}

std::string in_hexadecimal(unsigned char byte) { return fmt::format("\\x{:02x}", byte); }

} // namespace

std::string printable(std::string_view name) { return replace_controls(name, in_hexadecimal); }

std::string printable_lines(std::string_view text) {
  return replace_controls(
      text, [](unsigned char byte) { return byte == '\n' ? "\n" : in_hexadecimal(byte); });
}

std::string shell_quoted(std::string_view word) {
  std::string inside;
  for (const char letter : word)
    inside += letter == '\'' ? std::string("'\\''") : std::string(1, letter);
  // A command substitution would drop a line feed.
  const auto spell = [](unsigned char byte) {
    return byte == '\n' ? "\n" : fmt::format(R"sh('"$(printf '\{:03o}')"')sh", byte);
  };
  return "'" + replace_controls(inside, spell) + "'";
}

} // namespace gangway::formats

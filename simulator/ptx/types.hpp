/// PTX's data types and state spaces.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>

namespace gangway::simulator::ptx {

struct Type {
  enum class Kind : std::uint8_t { predicate, bits, unsigned_integer, signed_integer, real };
  Kind kind = Kind::bits;
  std::uint8_t bytes = 8;

  bool operator==(const Type &) const = default;
  bool is_signed() const { return kind == Kind::signed_integer; }
  bool is_real() const { return kind == Kind::real; }
  bool is_predicate() const { return kind == Kind::predicate; }
};

inline constexpr Type predicate_type{Type::Kind::predicate, 1};
inline constexpr Type u32_type{Type::Kind::unsigned_integer, 4};
inline constexpr Type s32_type{Type::Kind::signed_integer, 4};
inline constexpr Type u64_type{Type::Kind::unsigned_integer, 8};
inline constexpr Type f32_type{Type::Kind::real, 4};
inline constexpr Type f64_type{Type::Kind::real, 8};

/// Reads a word such as `.u32`. Half-precision types are not among those known.
constexpr std::optional<Type> type_named(std::string_view word) {
  if (word == ".pred")
    return predicate_type;
  if (word == ".f32" || word == ".f64")
    return word == ".f32" ? f32_type : f64_type;
  if (word.size() < 3 || word[0] != '.')
    return std::nullopt;
  const std::size_t letter = std::string_view("bus").find(word[1]);
  if (letter == std::string_view::npos)
    return std::nullopt;
  constexpr std::array kinds{Type::Kind::bits, Type::Kind::unsigned_integer,
                             Type::Kind::signed_integer};
  constexpr std::array<std::string_view, 4> widths{"8", "16", "32", "64"};
  for (unsigned power = 0; power < widths.size(); ++power)
    if (word.substr(2) == widths[power])
      return Type{kinds[letter], static_cast<std::uint8_t>(1U << power)};
  return std::nullopt;
}

enum class Space : std::uint8_t { generic, global, constant, shared, local, parameter, registers };

constexpr std::optional<Space> space_named(std::string_view word) {
  constexpr std::array<std::string_view, 6> names{".global", ".const", ".shared",
                                                  ".local",  ".param", ".reg"};
  for (std::size_t index = 0; index < names.size(); ++index)
    if (word == names[index])
      return static_cast<Space>(index + 1);
  return std::nullopt;
}

/// Where shared memory, local memory and functions appear among generic addresses. Linux gives a
/// process nothing in this part of the address space unless it asks for it.
inline constexpr std::uint64_t shared_window = 0x2000'0100'0000;
inline constexpr std::uint64_t local_window = 0x2000'0200'0000;
inline constexpr std::uint64_t window_bytes = 0x100'0000;
inline constexpr std::uint64_t code_window = 0x2001'0000'0000;

/// What to add to an address in a space to get the generic address.
constexpr std::uint64_t window_of(Space space) {
  if (space == Space::shared)
    return shared_window;
  return space == Space::local ? local_window : 0;
}

constexpr std::uint64_t round_up(std::uint64_t value, std::uint64_t step) {
  return (value + step - 1) / step * step;
}

} // namespace gangway::simulator::ptx

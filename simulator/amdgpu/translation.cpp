#include "simulator/amdgpu/translation.hpp"

#include "simulator/amdgpu/dispatch.hpp"

#include <algorithm>
#include <charconv>

namespace gangway::simulator::amdgpu {
namespace {

[[noreturn]] void lack(const char *kind, std::string_view name) {
  throw Unsupported(std::string("the ") + kind + " " + std::string(name));
}

/// Removes `before` and `after` if the text has both.
bool unwrap(std::string_view &text, std::string_view before, std::string_view after) {
  if (text.size() < before.size() + after.size() || !text.starts_with(before) ||
      !text.ends_with(after))
    return false;
  text = text.substr(before.size(), text.size() - before.size() - after.size());
  return true;
}

/// Takes the text up to the first space outside brackets.
std::string_view take_word(std::string_view &text) {
  std::size_t end = 0;
  for (int depth = 0; end < text.size() && (text[end] != ' ' || depth > 0); ++end)
    depth += static_cast<int>(text[end] == '(') - static_cast<int>(text[end] == ')');
  const std::string_view word = text.substr(0, end);
  text.remove_prefix(std::min(end + 1, text.size()));
  return word;
}

std::optional<std::int64_t> integer_in(std::string_view text) {
  const bool is_negative = unwrap(text, "-", "");
  const int base = unwrap(text, "0x", "") ? 16 : 10;
  std::uint64_t value = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value, base);
  if (error != std::errc{} || end != text.end())
    return std::nullopt;
  return static_cast<std::int64_t>(is_negative ? -value : value);
}

std::optional<std::uint64_t> real_constant(std::string_view text, bool is_double) {
  // The hardware's 1 / (2 pi) is one below the nearest double.
  if (text.starts_with("0.15915494"))
    return is_double ? 0x3fc45f306dc9c882 : 0x3e22f983;
  const double sign = unwrap(text, "-", "") ? -1 : 1;
  constexpr std::pair<std::string_view, double> constants[] = {
      {"0.5", 0.5}, {"1.0", 1}, {"2.0", 2}, {"4.0", 4}};
  for (const auto &[name, value] : constants)
    if (text == name)
      return is_double ? std::bit_cast<std::uint64_t>(sign * value)
                       : std::bit_cast<std::uint32_t>(static_cast<float>(sign * value));
  return std::nullopt;
}

std::optional<std::uint64_t> constant_in(std::string_view text, Type type) {
  constexpr std::pair<std::string_view, std::uint64_t> apertures[] = {
      {"src_shared_base", group_aperture},
      {"src_shared_limit", group_aperture + 0xffffffff},
      {"src_private_base", private_aperture},
      {"src_private_limit", private_aperture + 0xffffffff}};
  for (const auto &[name, address] : apertures)
    if (text == name)
      return address;
  const std::optional<std::int64_t> integer = integer_in(text);
  if (!integer)
    return type == Type::b16 ? std::nullopt
                             : real_constant(text, words_in(type) == 2 && type != Type::pair);
  // LLVM prints literals in hexadecimal, and inline constants in decimal.
  if (text.starts_with("0x") && type == Type::f64)
    return static_cast<std::uint64_t>(*integer) << 32;
  if (text.starts_with("0x") && type == Type::i64)
    return static_cast<std::int32_t>(*integer);
  return *integer;
}

struct SpecialRegister {
  std::string_view name;
  SlotIndex slot;
  unsigned words; ///< 0 if it is a source of either width
};
constexpr SpecialRegister special_registers[] = {
    {"vcc", slot::vcc, 2},
    {"vcc_lo", slot::vcc, 1},
    {"vcc_hi", slot::vcc + 1, 1},
    {"exec", slot::exec, 2},
    {"exec_lo", slot::exec, 1},
    {"exec_hi", slot::exec + 1, 1},
    {"m0", slot::m0, 1},
    {"flat_scratch", slot::flat_scratch, 2},
    {"flat_scratch_lo", slot::flat_scratch, 1},
    {"flat_scratch_hi", slot::flat_scratch + 1, 1},
    {"src_scc", slot::scc, 0},
    {"src_vccz", slot::vcc_is_zero, 0},
    {"src_execz", slot::exec_is_zero, 0},
};

} // namespace

Translation::Translation(std::string_view text, std::uint32_t first_word, std::uint64_t end)
    : mnemonic_(take_word(text)), first_word_(first_word), end_(end) {
  for (const std::string_view suffix : {"_e32", "_e64", "_sdwa", "_dpp"})
    unwrap(mnemonic_, "", suffix);
  for (bool more = !text.empty(); more;) {
    std::string_view word = take_word(text);
    more = unwrap(word, "", ",");
    operands_.push_back(word);
  }
  while (!text.empty())
    modifier_texts_.push_back(take_word(text));
}

std::string_view Translation::take_operand() {
  if (operands_left() == 0)
    lack("short form of", mnemonic_);
  return operands_[next_operand_++];
}

std::optional<SlotIndex> Translation::find_register(std::string_view text, unsigned words) {
  for (const SpecialRegister &special : special_registers)
    if (text == special.name && (special.words == words || special.words == 0))
      return special.slot;
  if (text.empty())
    return std::nullopt;
  std::string_view numbers = text.substr(1);
  unwrap(numbers, "[", "]");
  const std::size_t colon = numbers.find(':');
  const std::optional<std::int64_t> first = integer_in(numbers.substr(0, colon));
  const std::optional<std::int64_t> last =
      colon == std::string_view::npos ? first : integer_in(numbers.substr(colon + 1));
  if (!first || !last || *first < 0 || *last - *first + 1 != words ||
      *last >= (text[0] == 's' ? slot::general_scalars : 256))
    return std::nullopt;
  const auto use = [&](std::uint16_t &needed, SlotIndex base, unsigned stride) {
    needed = std::max(needed, static_cast<std::uint16_t>(*last + 1));
    return static_cast<SlotIndex>(base + *first * stride);
  };
  switch (text[0]) {
  case 's': return use(needs.scalars, 0, 1);
  case 'v': return use(needs.vectors, slot::vectors, wave_size);
  case 'a': return use(needs.accumulators, slot::accumulators, wave_size);
  default: return std::nullopt;
  }
}

SlotIndex Translation::take_register(unsigned words) {
  const std::string_view text = take_operand();
  const std::optional<SlotIndex> found = find_register(text, words);
  if (!found || text.starts_with("src_"))
    lack("operand", text);
  return *found;
}

Operand Translation::take_source(Type type, SourceModifiers *source_modifiers) {
  const std::string_view whole = take_operand();
  std::string_view text = whole;
  if (source_modifiers != nullptr) {
    source_modifiers->sign_extends = unwrap(text, "sext(", ")");
    source_modifiers->negates =
        unwrap(text, "neg(", ")") || (!constant_in(text, type) && unwrap(text, "-", ""));
    source_modifiers->absolute = unwrap(text, "|", "|");
  }
  if (const std::optional<SlotIndex> found = find_register(text, words_in(type)))
    return Operand::of(*found);
  if (const std::optional<std::uint64_t> bits = constant_in(text, type))
    return Operand::constant(*bits);
  lack("operand", whole);
}

std::optional<std::string_view> Translation::take_modifier(std::string_view name) {
  for (auto text = modifier_texts_.begin(); text != modifier_texts_.end(); ++text)
    if (std::string_view value = *text;
        unwrap(value, name, "") && (value.empty() || unwrap(value, ":", ""))) {
      modifier_texts_.erase(text);
      return value;
    }
  return std::nullopt;
}

std::optional<std::int64_t> Translation::take_number(std::string_view name) {
  const std::optional<std::string_view> text = take_modifier(name);
  if (text && !integer_in(*text))
    lack("value", *text);
  return text ? integer_in(*text) : std::nullopt;
}

std::optional<unsigned> Translation::take_list(std::string_view name, unsigned width) {
  const std::optional<std::string_view> text = take_modifier(name);
  if (!text)
    return std::nullopt;
  unsigned bits = 0;
  for (std::size_t entry = 0; 2 * entry + 1 < text->size(); ++entry)
    bits |= static_cast<unsigned>((*text)[2 * entry + 1] - '0') << entry * width;
  return bits;
}

void Translation::take_all() {
  next_operand_ = operands_.size();
  modifier_texts_.clear();
}

void Translation::require_all_taken() const {
  if (operands_left() != 0)
    lack("operand", operands_[next_operand_]);
  if (has_modifiers_left())
    lack("modifier", modifier_texts_.front());
}

} // namespace gangway::simulator::amdgpu

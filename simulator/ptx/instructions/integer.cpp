// Integer arithmetic, logic, shifts and bit counts.
#include "simulator/ptx/instructions/compute.hpp"

#include <algorithm>

namespace gangway::simulator::ptx {
namespace {

using Word = std::uint64_t;
template <class T>
constexpr unsigned width = sizeof(T) * 8;
template <class T>
using Double = std::conditional_t<std::is_signed_v<T>, __int128_t, __uint128_t>;

// The low bits of these results depend only on the low bits of the sources, so the widest type
// serves for all. They are cut to size so that lanes which agree in those bits count as uniform.
template <class T>
T add(Word a, Word b) {
  return static_cast<T>(a + b);
}
template <class T>
T subtract(Word a, Word b) {
  return static_cast<T>(a - b);
}
template <class T>
T multiply_add(Word a, Word b, Word c) {
  return static_cast<T>(a * b + c);
}
template <class T>
T negate(Word a) {
  return static_cast<T>(-a);
}
template <class T>
T bit_and(Word a, Word b) {
  return static_cast<T>(a & b);
}
template <class T>
T bit_or(Word a, Word b) {
  return static_cast<T>(a | b);
}
template <class T>
T bit_xor(Word a, Word b) {
  return static_cast<T>(a ^ b);
}
template <class T>
T bit_not(Word a) {
  return static_cast<T>(~a);
}

bool both(bool a, bool b) { return a && b; }
bool either(bool a, bool b) { return a || b; }
bool differ(bool a, bool b) { return a != b; }
template <class T>
bool is_zero(T a) {
  return a == T{};
}

template <class T>
Word multiply_wide_add(T a, T b, Word c) {
  return static_cast<Word>(a) * static_cast<Word>(b) + c;
}

template <class T>
T multiply_high_add(T a, T b, Word c) {
  return static_cast<T>(static_cast<Word>(Double<T>{a} * b >> width<T>) + c);
}

std::int32_t clamp_to_32_bits(std::int64_t value) {
  return static_cast<std::int32_t>(std::clamp<std::int64_t>(value, INT32_MIN, INT32_MAX));
}
std::int32_t add_saturated(std::int32_t a, std::int32_t b) {
  return clamp_to_32_bits(std::int64_t{a} + b);
}
std::int32_t subtract_saturated(std::int32_t a, std::int32_t b) {
  return clamp_to_32_bits(std::int64_t{a} - b);
}

/// PTX leaves the result of a division by zero open, but it is no fault.
template <class T>
T divide(T a, T b) {
  if (b == 0)
    return static_cast<T>(-1);
  return std::is_signed_v<T> && b == static_cast<T>(-1) ? negate<T>(a) : static_cast<T>(a / b);
}

template <class T>
T remainder(T a, T b) {
  if (b == 0)
    return static_cast<T>(-1);
  return std::is_signed_v<T> && b == static_cast<T>(-1) ? T{0} : static_cast<T>(a % b);
}

template <class T>
T absolute(T a) {
  return a > 0 ? a : negate<T>(a);
}
template <class T>
T smaller(T a, T b) {
  return std::min(a, b);
}
template <class T>
T larger(T a, T b) {
  return std::max(a, b);
}

template <class T>
T distance_add(T a, T b, Word c) {
  return add<T>(subtract<T>(std::max(a, b), std::min(a, b)), c);
}

template <class T>
T shift_left(Word a, std::uint32_t amount) {
  return amount < width<T> ? static_cast<T>(a << amount) : T{0};
}

template <class T>
T shift_right(T a, std::uint32_t amount) {
  if (amount < width<T>)
    return static_cast<T>(a >> amount);
  return std::is_signed_v<T> ? static_cast<T>(a >> (width<T> - 1)) : T{0};
}

/// The variant is 1 for `.clamp`.
template <bool left>
std::uint32_t funnel_shift(std::uint32_t low, std::uint32_t high, std::uint32_t amount,
                           Modifiers modifiers) {
  amount = modifiers.variant != 0 ? std::min(amount, 32U) : amount % 32;
  return static_cast<std::uint32_t>((Word{high} << 32 | low) >> (left ? 32 - amount : amount));
}

template <class T>
int count_ones(T a) {
  return std::popcount(std::make_unsigned_t<T>(a));
}
template <class T>
int count_leading_zeros(T a) {
  return std::countl_zero(std::make_unsigned_t<T>(a));
}

template <class T>
T reverse_bits(Word a) {
  Word reversed = 0;
  for (unsigned bit = 0; bit < width<T>; ++bit)
    reversed = reversed << 1 | (a >> bit & 1);
  return static_cast<T>(reversed);
}

// clang-format off
// NOLINTBEGIN(bugprone-macro-parentheses): the argument is a template's name
#define GANGWAY_HANDLER_OF(function) \
  [](Type type) { return for_integer(type, []<class T>(T) -> Handler { return compute<function<T>>; }); }
// NOLINTEND(bugprone-macro-parentheses)
// clang-format on

struct Operation {
  std::string_view opcode;
  enum class Shape { unary, binary, ternary, shift } shape;
  Handler (*handler)(Type);
  Handler on_predicates = nullptr;
  Handler saturated = nullptr;
};

using enum Operation::Shape;
constexpr Operation operations[] = {
    {"add", binary, GANGWAY_HANDLER_OF(add), nullptr, compute<add_saturated>},
    {"sub", binary, GANGWAY_HANDLER_OF(subtract), nullptr, compute<subtract_saturated>},
    {"div", binary, GANGWAY_HANDLER_OF(divide)},
    {"rem", binary, GANGWAY_HANDLER_OF(remainder)},
    {"min", binary, GANGWAY_HANDLER_OF(smaller)},
    {"max", binary, GANGWAY_HANDLER_OF(larger)},
    {"sad", ternary, GANGWAY_HANDLER_OF(distance_add)},
    {"and", binary, GANGWAY_HANDLER_OF(bit_and), compute<both>},
    {"or", binary, GANGWAY_HANDLER_OF(bit_or), compute<either>},
    {"xor", binary, GANGWAY_HANDLER_OF(bit_xor), compute<differ>},
    {"not", unary, GANGWAY_HANDLER_OF(bit_not), compute<is_zero<bool>>},
    {"cnot", unary, GANGWAY_HANDLER_OF(is_zero)},
    {"neg", unary, GANGWAY_HANDLER_OF(negate)},
    {"abs", unary, GANGWAY_HANDLER_OF(absolute)},
    {"popc", unary, GANGWAY_HANDLER_OF(count_ones)},
    {"clz", unary, GANGWAY_HANDLER_OF(count_leading_zeros)},
    {"brev", unary, GANGWAY_HANDLER_OF(reverse_bits)},
    {"shl", shift, GANGWAY_HANDLER_OF(shift_left)},
    {"shr", shift, GANGWAY_HANDLER_OF(shift_right)},
};

void translate_operation(Translator &translator, Statement &statement, const Operation &operation) {
  const Type type = statement.take_type();
  if (type.is_real() || (type.bytes == 1 && !type.is_predicate()))
    statement.unknown();
  Handler handler = type.is_predicate() ? operation.on_predicates : operation.handler(type);
  if (type == s32_type && statement.take(".sat"))
    handler = operation.saturated;
  if (operation.shape == unary)
    emit_plain(translator, statement, handler, {type});
  else if (operation.shape == ternary)
    emit_plain(translator, statement, handler, {type, type, type});
  else
    emit_plain(translator, statement, handler, {type, operation.shape == shift ? u32_type : type});
}

constexpr std::array<Handler (*)(Type), 3> products{GANGWAY_HANDLER_OF(multiply_add),
                                                    GANGWAY_HANDLER_OF(multiply_high_add),
                                                    GANGWAY_HANDLER_OF(multiply_wide_add)};

/// `mul` is `mad` with nothing to add.
void translate_multiply(Translator &translator, Statement &statement) {
  const unsigned part = statement.take_one({".lo", ".hi", ".wide"});
  const Type type = statement.take_type();
  if (type.bytes == 1 || (part == 2 && type.bytes == 8))
    statement.unknown();
  if (statement.opcode() == "mul")
    emit_plain(translator, statement, products.at(part)(type), {type, type});
  else
    emit_plain(translator, statement, products.at(part)(type), {type, type, type});
}

std::uint32_t add_three(Word a, Word b, Word c) { return static_cast<std::uint32_t>(a + b + c); }
std::uint32_t subtract_add(Word a, Word b, Word c) { return static_cast<std::uint32_t>(a - b + c); }

/// Translates the one video instruction that GCC uses, a sum of three operands.
void translate_video(Translator &translator, Statement &statement) {
  for (int operand = 0; operand < 3; ++operand)
    statement.take_one({".u32", ".s32"});
  statement.take_one({".add"});
  emit_plain(translator, statement,
             statement.opcode() == "vadd" ? compute<add_three> : compute<subtract_add>,
             {u32_type, u32_type, u32_type});
}

void translate_funnel_shift(Translator &translator, Statement &statement) {
  const bool left = statement.take_one({".r", ".l"}) == 1;
  const auto variant = static_cast<std::uint8_t>(statement.take_one({".wrap", ".clamp"}));
  statement.take_one({".b32"});
  emit_plain(translator, statement,
             left ? compute<funnel_shift<true>> : compute<funnel_shift<false>>,
             {u32_type, u32_type, u32_type}, {.variant = variant});
}

} // namespace

Handler product_handler(Type type, bool high) { return products.at(high ? 1 : 0)(type); }

bool translate_integer(Translator &translator, Statement &statement) {
  const std::string_view opcode = statement.opcode();
  const auto *operation = std::ranges::find(operations, opcode, &Operation::opcode);
  if (operation != std::end(operations))
    translate_operation(translator, statement, *operation);
  else if (opcode == "mul" || opcode == "mad")
    translate_multiply(translator, statement);
  else if (opcode == "vadd" || opcode == "vsub")
    translate_video(translator, statement);
  else if (opcode == "shf")
    translate_funnel_shift(translator, statement);
  else
    return false;
  return true;
}

} // namespace gangway::simulator::ptx

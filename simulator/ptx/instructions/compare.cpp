// Comparison and selection: setp, set and selp.
#include "simulator/ptx/instructions/compute.hpp"
#include "simulator/ptx/instructions/real.hpp"

#include <algorithm>

namespace gangway::simulator::ptx {
namespace {

/// A comparison is the set of outcomes for which it holds.
enum Outcome : std::uint8_t { less = 1, equal = 2, greater = 4, unordered = 8 };

struct Comparison {
  std::string_view suffix;
  std::uint8_t outcomes;
  enum class Types { any, unsigned_only, real_only } types = Types::any;
};

using enum Comparison::Types;
constexpr Comparison comparisons[] = {
    {".eq", equal},
    {".ne", less | greater},
    {".lt", less},
    {".le", less | equal},
    {".gt", greater},
    {".ge", greater | equal},
    {".lo", less, unsigned_only},
    {".ls", less | equal, unsigned_only},
    {".hi", greater, unsigned_only},
    {".hs", greater | equal, unsigned_only},
    {".equ", unordered | equal, real_only},
    {".neu", unordered | less | greater, real_only},
    {".ltu", unordered | less, real_only},
    {".leu", unordered | less | equal, real_only},
    {".gtu", unordered | greater, real_only},
    {".geu", unordered | greater | equal, real_only},
    {".num", less | equal | greater, real_only},
    {".nan", unordered, real_only},
};

/// Works with masks, so that there is no branch.
template <class T>
std::uint64_t compare(T a, T b, Modifiers modifiers) {
  using Word = std::uint64_t;
  const Word wanted = modifiers.variant;
  const auto counts = [wanted](Outcome outcome, bool found) {
    return wanted / outcome & (found ? 1 : 0);
  };
  const Word ordered = counts(less, a < b) | counts(equal, a == b) | counts(greater, a > b);
  if constexpr (std::is_floating_point_v<T>)
    return ordered | counts(unordered, std::isunordered(a, b));
  return ordered;
}

std::uint64_t compare_flushed(float a, float b, Modifiers modifiers) {
  return compare(flushed(a, modifiers), flushed(b, modifiers), modifiers);
}

/// The variant is the index of `.and`, `.or` or `.xor`.
bool combine(bool a, bool b, Modifiers modifiers) {
  if (modifiers.variant == 0)
    return a && b;
  return modifiers.variant == 1 ? a || b : a != b;
}

std::uint64_t choose(std::uint64_t a, std::uint64_t b, bool first) { return first ? a : b; }

void emit_comparison(Translator &translator, Statement &statement, SlotIndex result) {
  const Type type = statement.take_type();
  const auto *comparison = std::ranges::find_if(
      comparisons, [&](const Comparison &candidate) { return statement.take(candidate.suffix); });
  if (comparison == std::end(comparisons) || type.bytes == 1 ||
      (comparison->types == real_only && !type.is_real()) ||
      (comparison->types == unsigned_only && (type.is_real() || type.is_signed())))
    statement.unknown();
  const Modifiers modifiers{.flush = type == f32_type && statement.take(".ftz"),
                            .variant = comparison->outcomes};
  const Operand a = translator.source(statement[1], type);
  const Operand b = translator.source(statement[2], type);
  translator.emit(modifiers.flush
                      ? compute<compare_flushed>
                      : for_number(type, []<class T>(T) -> Handler { return compute<compare<T>>; }),
                  result, {a, b}, modifiers);
}

void translate_set(Translator &translator, Statement &statement) {
  const bool to_predicate = statement.opcode() == "setp";
  const Type result_type = to_predicate ? predicate_type : statement.take_type();
  const std::optional<unsigned> logic = statement.take_any({".and", ".or", ".xor"});
  statement.expect_size(logic ? 4 : 3);
  const bool is_pair = statement[0].kind == Argument::Kind::pair;
  if (to_predicate && !logic && !is_pair) {
    emit_comparison(translator, statement, translator.destination(statement[0]));
    return;
  }

  const SlotIndex holds = translator.temporary();
  emit_comparison(translator, statement, holds);
  const auto combined = [&](Operand value) {
    if (!logic)
      return value;
    const Operand other = translator.source(statement[3], predicate_type);
    return Operand{translator
                       .emit(compute<combine>, translator.temporary(), {value, other},
                             {.variant = static_cast<std::uint8_t>(*logic)})
                       .destination};
  };
  const Operand first = combined({holds});
  if (!to_predicate) {
    if (result_type.bytes != 4)
      statement.unknown();
    const Operand truth{zero_slot, result_type.is_real() ? to_bits(1.0F) : 0xffffffff};
    translator.emit(compute<choose>, translator.destination(statement[0]), {truth, {}, first});
  } else if (is_pair) {
    const Operand second = combined({holds, 1});
    translator.emit(run_move, translator.destination(statement[0].parts[0]), {first});
    translator.emit(run_move, translator.destination(statement[0].parts[1]), {second});
  } else {
    translator.emit(run_move, translator.destination(statement[0]), {first});
  }
}

} // namespace

bool translate_compare(Translator &translator, Statement &statement) {
  if (statement.opcode() == "setp" || statement.opcode() == "set") {
    translate_set(translator, statement);
  } else if (statement.opcode() == "selp") {
    const Type type = statement.take_type();
    emit_plain(translator, statement, compute<choose>, {type, type, predicate_type});
  } else {
    return false;
  }
  return true;
}

} // namespace gangway::simulator::ptx

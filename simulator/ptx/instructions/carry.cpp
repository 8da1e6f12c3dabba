// Arithmetic on numbers of several words, through the carry flag. Calls do not preserve the flag,
// so each function has a slot for its own.
#include "simulator/ptx/instructions/compute.hpp"

namespace gangway::simulator::ptx {
namespace {

template <class T>
T sum(T a, T b, bool carry) {
  return a + b + T{carry};
}
template <class T>
bool carry_of(T a, T b, bool carry) {
  return carry ? a >= ~b : a > ~b;
}
template <class T>
T difference(T a, T b, bool borrow) {
  return a - b - T{borrow};
}
template <class T>
bool borrow_of(T a, T b, bool borrow) {
  return borrow ? a <= b : a < b;
}

struct Step {
  Handler result;
  Handler flag;
};

template <class T>
Step step_for(bool subtracts) {
  if (subtracts)
    return {compute<difference<T>>, compute<borrow_of<T>>};
  return {compute<sum<T>>, compute<carry_of<T>>};
}

} // namespace

bool translate_carry(Translator &translator, Statement &statement) {
  const std::string_view opcode = statement.opcode();
  const std::string_view stem = opcode.substr(0, 3);
  const bool reads_flag = opcode.substr(stem.size()) == "c";
  if ((stem != "add" && stem != "sub" && stem != "mad") || (opcode != stem && !reads_flag))
    return false;
  const bool writes_flag = statement.take(".cc");
  if (!reads_flag && !writes_flag)
    return false;
  const Type type = statement.take_type();
  if (type.bytes < 4 || (!type.is_signed() && type.kind != Type::Kind::unsigned_integer))
    statement.unknown();

  statement.expect_size(stem == "mad" ? 4 : 3);
  Operand a = translator.source(statement[1], type);
  Operand b = translator.source(statement[2], type);
  if (stem == "mad") {
    const Handler product = product_handler(type, statement.take_one({".lo", ".hi"}) == 1);
    a = {translator.emit(product, translator.temporary(), {a, b}).destination};
    b = translator.source(statement[3], type);
  }
  const Step step = type.bytes == 4 ? step_for<std::uint32_t>(stem == "sub")
                                    : step_for<std::uint64_t>(stem == "sub");
  const Operand flag_in{reads_flag ? translator.carry_flag() : zero_slot};
  // The result may overwrite a source, and needs the old flag.
  const SlotIndex flag_out = translator.temporary();
  if (writes_flag)
    translator.emit(step.flag, flag_out, {a, b, flag_in});
  translator.emit(step.result, translator.destination(statement[0]), {a, b, flag_in});
  if (writes_flag)
    translator.emit(run_move, translator.carry_flag(), {{flag_out}});
  return true;
}

} // namespace gangway::simulator::ptx

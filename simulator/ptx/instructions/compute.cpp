#include "simulator/ptx/instructions/compute.hpp"

namespace gangway::simulator::ptx {

const Instruction *compute_each_lane(Warp &warp, const Instruction *instruction,
                                     LaneFunction function) {
  Registers &registers = warp.registers;
  const auto &sources = instruction->sources;
  LaneValues results;
  for_each_lane(registers.active(), [&](unsigned lane) {
    results[lane] = function(registers.read(sources[0], lane), registers.read(sources[1], lane),
                             registers.read(sources[2], lane), instruction->modifiers);
  });
  registers.write(instruction->destination, results);
  return instruction + 1;
}

void emit_plain(Translator &translator, Statement &statement, Handler handler,
                std::initializer_list<Type> sources, Modifiers modifiers) {
  if (handler == nullptr)
    statement.unknown();
  statement.expect_size(sources.size() + 1);
  std::array<Operand, 3> operands;
  std::size_t index = 0;
  for (const Type type : sources) {
    operands.at(index) = translator.source(statement[index + 1], type);
    ++index;
  }
  translator.emit(handler, translator.destination(statement[0]),
                  {operands[0], operands[1], operands[2]}, modifiers);
}

} // namespace gangway::simulator::ptx

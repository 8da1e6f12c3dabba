#include "simulator/ptx/instructions/compute.hpp"

namespace gangway::simulator::ptx {

const Instruction *compute_each_lane(Warp &warp, const Instruction *instruction, int sources,
                                     LaneFunction function, void (*on_rows)(Rows &)) {
  Registers &registers = warp.registers;
  const auto &[a, b, c, unused] = instruction->sources;
  const LaneMask active = registers.active();
  Rows rows;
  // Clearing the lowest lane twice leaves some if there are more than two.
  if (const LaneMask rest = active & (active - 1); host_has_avx2 && (rest & (rest - 1)) != 0) {
    for (int index = 0; index < sources; ++index)
      registers.read(instruction->sources[index], rows.sources[index]);
    rows.modifiers = instruction->modifiers;
    on_rows(rows);
  } else {
    for_each_lane(active, [&](unsigned lane) {
      rows.results[lane] = function(registers.read(a, lane), registers.read(b, lane),
                                    registers.read(c, lane), instruction->modifiers);
    });
  }
  registers.write(instruction->destination, rows.results);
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

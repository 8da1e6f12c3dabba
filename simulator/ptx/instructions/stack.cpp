// Memory whose size a function knows only when it runs.
#include "simulator/ptx/instructions/compute.hpp"

#include <bit>

namespace gangway::simulator::ptx {
namespace {

const Instruction *run_allocate(Warp &warp, const Instruction *instruction) {
  Registers &registers = warp.registers;
  LaneValues addresses;
  for_each_lane(registers.active(), [&](unsigned lane) {
    const std::optional<std::uint64_t> address = warp.dynamic_stack.allocate(
        lane, registers.frame(), registers.read(instruction->sources[0], lane),
        instruction->sources[1].constant);
    if (!address)
      warp.fail(instruction, lane, KernelFault::Kind::stack_overflow,
                "the stack overflowed in alloca");
    addresses[lane] = *address;
  });
  registers.write(instruction->destination, addresses);
  return instruction + 1;
}

const Instruction *run_save(Warp &warp, const Instruction *instruction) {
  LaneValues tops;
  for_each_lane(warp.registers.active(),
                [&](unsigned lane) { tops[lane] = warp.dynamic_stack.top(lane); });
  warp.registers.write(instruction->destination, tops);
  return instruction + 1;
}

const Instruction *run_restore(Warp &warp, const Instruction *instruction) {
  for_each_lane(warp.registers.active(), [&](unsigned lane) {
    if (!warp.dynamic_stack.restore(lane, warp.registers.read(instruction->sources[0], lane)))
      warp.fail(instruction, lane, KernelFault::Kind::illegal_address,
                "stackrestore to an address that stacksave did not give");
  });
  return instruction + 1;
}

} // namespace

bool translate_stack(Translator &translator, Statement &statement) {
  const std::string_view opcode = statement.opcode();
  if (opcode != "alloca" && opcode != "stacksave" && opcode != "stackrestore")
    return false;
  statement.take_one({".u64"});
  const bool has_alignment = opcode == "alloca" && statement.size() == 3;
  statement.expect_size(opcode == "alloca" ? 2 + has_alignment : 1);
  if (opcode == "stacksave") {
    translator.emit(run_save, translator.destination(statement[0]));
  } else if (opcode == "stackrestore") {
    translator.emit(run_restore, zero_slot, {translator.source(statement[0], u64_type)});
  } else {
    const Operand alignment =
        has_alignment ? translator.source(statement[2], u32_type) : Operand{zero_slot, 8};
    if (alignment.slot != zero_slot || !std::has_single_bit(alignment.constant))
      statement.fail("the alignment must be a constant power of 2");
    const Operand bytes = translator.source(statement[1], u64_type);
    translator.emit(run_allocate, translator.destination(statement[0]), {bytes, alignment});
  }
  return true;
}

} // namespace gangway::simulator::ptx

// Guards, branches, calls and the ends of a thread.
#include "simulator/ptx/instructions/compute.hpp"

#include <fmt/format.h>

namespace gangway::simulator::ptx {
namespace {

const Instruction *call_builtin(Warp &warp, const Instruction *instruction, Builtin builtin) {
  LaneValues results;
  for_each_lane(warp.registers.active(),
                [&](unsigned lane) { results[lane] = builtin(warp, instruction, lane); });
  if (!instruction->call->results.empty())
    warp.registers.write(instruction->call->results[0], results);
  // On a GPU these calls are slow, and the other warps get ahead. Clang 19's dynamic schedules rely
  // on that: every warp must have found a table missing before one thread has allocated it.
  return warp.yield(instruction + 1);
}

const Instruction *call(Warp &warp, const Instruction *instruction, Function &callee) {
  if (callee.builtin != nullptr)
    return call_builtin(warp, instruction, callee.builtin);
  try {
    return warp.enter(instruction, callee.program->code_of(callee));
  } catch (const BadCode &error) {
    warp.fail(instruction, first_lane(warp.registers.active()),
              KernelFault::Kind::illegal_instruction, error.what());
  }
}

const Instruction *run_call(Warp &warp, const Instruction *instruction) {
  return call(warp, instruction, *instruction->call->callee);
}

const Instruction *run_indirect_call(Warp &warp, const Instruction *instruction) {
  const Registers &registers = warp.registers;
  const Operand &pointer = instruction->sources[0];
  const unsigned leader = first_lane(registers.active());
  const std::uint64_t address = registers.read(pointer, leader);
  if (registers.varying(pointer) != 0) {
    LaneMask same = 0;
    for_each_lane(registers.active(), [&](unsigned lane) {
      same |= registers.read(pointer, lane) == address ? LaneMask{1} << lane : 0;
    });
    if (same != registers.active())
      return warp.diverge(instruction, same, instruction, instruction);
  }
  Function *callee = instruction->code->function->program->function_at(address);
  for (const std::shared_ptr<Program> &program : warp.team().programs)
    if (callee == nullptr)
      callee = program->function_at(address);
  if (callee == nullptr || callee->source->is_kernel)
    warp.fail(
        instruction, leader, KernelFault::Kind::bad_function_pointer,
        fmt::format("call through {:#x}, which is not the address of a device function", address));
  return call(warp, instruction, *callee);
}

const Instruction *run_exit(Warp &warp, const Instruction *) { return warp.exit(); }

const Instruction *run_trap(Warp &warp, const Instruction *instruction) {
  warp.fail(instruction, first_lane(warp.registers.active()), KernelFault::Kind::trap,
            "trap, as from abort or a failed assertion");
}

const Instruction *run_bad_index(Warp &warp, const Instruction *instruction) {
  warp.fail(instruction, first_lane(warp.registers.active()),
            KernelFault::Kind::illegal_instruction, "an index beyond the list of branch targets");
}

bool is_case(std::uint32_t index, std::uint32_t number, bool guard) {
  return guard && index == number;
}

/// `brx` becomes a jump for each target, so lanes diverge and reconverge as at any other jump.
void translate_indexed_branch(Translator &translator, Statement &statement) {
  statement.take_one({".idx"});
  statement.expect_size(2);
  const Operand index = translator.source(statement[0], u32_type);
  std::uint64_t number = 0;
  for (const std::string_view label : translator.branch_targets(statement[1].name)) {
    translator.expand(slots_for(label.size()));
    translator.emit_jump_if(compute<is_case>, index, {zero_slot, number++}, label);
  }
  translator.emit(run_bad_index).flow = Instruction::Flow::stop;
}

void translate_call(Translator &translator, Statement &statement) {
  Call &call = translator.add_call();
  std::size_t next = 0;
  const auto for_each_in_list = [&](auto visit) {
    if (next < statement.size() && statement[next].kind == Argument::Kind::list)
      for (const Argument &part : statement[next++].parts)
        visit(part);
  };
  // False unless it is a `.param` variable.
  const auto add_slots = [&](const Argument &argument, auto &list) {
    const auto parameter = translator.parameter(argument.name);
    if (!parameter)
      return false;
    translator.expand(slots_for(parameter->second));
    for (SlotIndex slot = 0; slot < slots_for(parameter->second); ++slot)
      list.emplace_back(parameter->first + slot);
    return true;
  };

  for_each_in_list([&](const Argument &result) {
    if (!add_slots(result, call.results))
      call.results.push_back(translator.destination(result));
  });
  const Argument &target = statement[next++];
  for_each_in_list([&](const Argument &argument) {
    if (!add_slots(argument, call.arguments))
      call.arguments.push_back(translator.source(argument, u64_type));
  });

  call.callee = translator.function_named(target.name);
  if (call.callee != nullptr && call.callee->source->is_kernel)
    statement.fail("a kernel can't be called");
  if (call.callee != nullptr) {
    translator.expand(call.callee->source->parameters.size());
    std::size_t slots = 0;
    for (const Variable &parameter : call.callee->source->parameters)
      slots +=
          parameter.space == Space::registers ? parameter.components : slots_for(parameter.size);
    if (slots != call.arguments.size())
      statement.fail(fmt::format("the arguments are not those that '{}' takes", target.name));
  }
  // A call through a pointer names its prototype last.
  const Operand pointer = call.callee != nullptr ? Operand{} : translator.source(target, u64_type);
  statement.expect_size(call.callee != nullptr ? next : next + 1);
  translator.emit(call.callee != nullptr ? run_call : run_indirect_call, zero_slot, {pointer})
      .call = &call;
}

} // namespace

const Instruction *run_guarded(Warp &warp, const Instruction *instruction) {
  const LaneMask chosen = warp.registers.lanes_where(instruction->guard);
  if (chosen == warp.registers.active())
    return instruction->guarded(warp, instruction);
  return chosen == 0 ? instruction + 1
                     : warp.diverge(instruction, chosen, instruction, instruction + 1);
}

const Instruction *run_jump(Warp &warp, const Instruction *instruction) {
  return warp.jump(instruction, instruction->target);
}

const Instruction *run_guarded_jump(Warp &warp, const Instruction *instruction) {
  const LaneMask chosen = warp.registers.lanes_where(instruction->guard);
  if (chosen == 0)
    return instruction + 1;
  if (chosen == warp.registers.active())
    return warp.jump(instruction, instruction->target);
  return warp.diverge(instruction, chosen, instruction->target, instruction + 1);
}

const Instruction *run_return(Warp &warp, const Instruction *instruction) {
  return warp.leave(instruction);
}

bool translate_control(Translator &translator, Statement &statement) {
  const std::string_view opcode = statement.opcode();
  if (opcode == "bra" || opcode == "brx" || opcode == "ret" || opcode == "call")
    statement.take(".uni");
  if (opcode == "bra") {
    statement.expect_size(1);
    if (statement[0].name.empty())
      statement.fail("expected a label");
    translator.emit_jump(statement[0].name);
  } else if (opcode == "brx") {
    translate_indexed_branch(translator, statement);
  } else if (opcode == "ret") {
    statement.expect_size(0);
    translator.emit_jump({});
  } else if (opcode == "call") {
    translate_call(translator, statement);
  } else if (opcode == "exit" || opcode == "trap") {
    statement.expect_size(0);
    translator.emit(opcode == "exit" ? run_exit : run_trap).flow = Instruction::Flow::stop;
  } else {
    return false;
  }
  return true;
}

} // namespace gangway::simulator::ptx

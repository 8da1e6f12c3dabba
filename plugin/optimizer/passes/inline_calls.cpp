#include "formats/ptx/lexer.hpp"
#include "plugin/optimizer/passes/passes.hpp"

namespace gangway::optimizer {
namespace {

void check_signature(const Function &caller, const Instruction &call, const Function &callee) {
  const auto fits = [&](const Operand &operand, std::string_view type) {
    return !operand.is_register() || caller.widths[operand.reg()] == width_of_type(type);
  };
  bool matches = !call.is_guarded() && call.inputs.size() == callee.parameter_types.size() + 1 &&
                 (call.outputs.empty() || fits(call.outputs[0], callee.result_type));
  for (std::size_t index = 1; matches && index < call.inputs.size(); ++index)
    matches = fits(call.inputs[index], callee.parameter_types[index - 1]);
  if (!matches)
    throw formats::ptx::BadCode(callee.name + " is called in an unknown way");
}

/// Copies the callee's blocks into the caller, and gives the first.
BlockId add_body(Function &caller, const Instruction &call, const Function &callee, BlockId rest) {
  const auto first_register = static_cast<Register>(caller.widths.size());
  const auto first_block = static_cast<BlockId>(caller.blocks.size());
  caller.widths.insert(caller.widths.end(), callee.widths.begin(), callee.widths.end());
  for (const Block &original : callee.blocks) {
    Builder builder{caller, caller.add_block(), call.line};
    Block &block = builder.current() = original;
    for (BlockId &successor : block.successors)
      successor += first_block;
    for_each_in_block(block, [&](Instruction &instruction) {
      for_each_use(instruction, [&](Operand &use) { use.bits += first_register; });
      for (Register &output : instruction.outputs)
        output += first_register;
      if (instruction.is("param"))
        instruction = make("mov." + untyped(caller.widths[instruction.outputs[0]]),
                           instruction.outputs, {call.inputs[instruction.offset + 1]});
      instruction.line = call.line;
    });
    if (block.end.is("ret")) {
      if (!call.outputs.empty())
        builder.copy(call.outputs[0], block.end.inputs[0]);
      block.jump_to(rest);
    }
  }
  return first_block;
}

} // namespace

void inline_calls(Function &function,
                  const std::function<const Function *(const Instruction &call)> &body_for) {
  for (BlockId id = 0; id < function.blocks.size(); ++id) {
    std::vector<Instruction> &code = function.blocks[id].code;
    for (std::size_t index = 0; index < code.size(); ++index) {
      const Function *const callee = code[index].is("call") ? body_for(code[index]) : nullptr;
      if (callee == nullptr)
        continue;
      const Instruction call = code[index];
      check_signature(function, call, *callee);
      const BlockId rest = function.split(id, index + 1);
      code.pop_back();
      function.blocks[id].jump_to(add_body(function, call, *callee, rest));
    }
  }
}

} // namespace gangway::optimizer

#include "plugin/optimizer/ir/function.hpp"

#include <algorithm>
#include <utility>

namespace gangway::optimizer {

std::optional<Effect> effect_of(std::string_view opcode) {
  // Both lists are sorted.
  static constexpr std::string_view pure[] = {
      "abs",      "add",  "and", "assume", "bfe",   "bfi",  "bfind", "brev", "clz",  "cnot",
      "copysign", "cos",  "cvt", "cvta",   "div",   "ex2",  "fma",   "lg2",  "mad",  "max",
      "min",      "mov",  "mul", "neg",    "not",   "or",   "param", "phi",  "popc", "prmt",
      "probe",    "rcp",  "rem", "rsqrt",  "selp",  "set",  "setp",  "shf",  "shl",  "shr",
      "sin",      "sqrt", "sub", "tanh",   "testp", "vadd", "vsub",  "xor"};
  static constexpr std::string_view staying[] = {
      "atom",   "bar", "barrier", "branch", "call", "exit", "fence",  "jump",
      "membar", "red", "ret",     "shfl",   "st",   "trap", "update", "vote"};
  const std::string_view name = opcode.substr(0, opcode.find('.'));
  // The carry flag is an operand that the text does not show.
  if (opcode.contains(".cc"))
    return std::nullopt;
  if (std::ranges::binary_search(pure, name))
    return Effect::none;
  if (name == "ld")
    return opcode.contains(".volatile") || opcode.contains(".acquire") ||
                   opcode.contains(".relaxed")
               ? Effect::writes
               : Effect::reads;
  return std::ranges::binary_search(staying, name) ? std::optional(Effect::writes) : std::nullopt;
}

unsigned width_of_type(std::string_view type) {
  if (type == "pred")
    return 1;
  if (type.empty() || !std::string_view("bsuf").contains(type[0]))
    return 0;
  const std::string_view digits = type.substr(1);
  return digits == "32" ? 32 : digits == "64" ? 64 : digits == "16" ? 16 : digits == "8" ? 8 : 0;
}

std::string untyped(unsigned width) { return width == 1 ? "pred" : "b" + std::to_string(width); }

Instruction make(std::string opcode, std::vector<Register> outputs, std::vector<Operand> inputs) {
  const Effect effect = effect_of(opcode).value_or(Effect::writes);
  return {.opcode = std::move(opcode),
          .outputs = std::move(outputs),
          .inputs = std::move(inputs),
          .effect = effect};
}

void Block::jump_to(BlockId next) {
  end = {.opcode = "jump", .effect = Effect::writes, .line = end.line};
  successors = {next};
}

void Block::branch_on(Register condition, BlockId if_true, BlockId if_false) {
  jump_to(if_true);
  if (if_true == if_false)
    return;
  end.opcode = "branch";
  end.inputs = {condition};
  successors.push_back(if_false);
}

Register Function::add_register(unsigned width) {
  widths.push_back(static_cast<std::uint8_t>(width));
  return static_cast<Register>(widths.size() - 1);
}

BlockId Function::add_block() {
  blocks.emplace_back();
  return static_cast<BlockId>(blocks.size() - 1);
}

BlockId Function::split(BlockId block, std::size_t index) {
  const BlockId rest = add_block();
  Block &first = blocks[block];
  const auto cut = first.code.begin() + static_cast<std::ptrdiff_t>(index);
  blocks[rest] = {
      {std::move_iterator(cut), std::move_iterator(first.code.end())}, first.end, first.successors};
  first.code.erase(cut, first.code.end());
  first.jump_to(rest);
  return rest;
}

Instruction &Builder::emit(std::string opcode, std::vector<Register> outputs,
                           std::vector<Operand> inputs) {
  Instruction &added =
      current().code.emplace_back(make(std::move(opcode), std::move(outputs), std::move(inputs)));
  added.line = line;
  return added;
}

Register Builder::value(std::string opcode, unsigned width, std::vector<Operand> inputs) {
  return emit(std::move(opcode), {function.add_register(width)}, std::move(inputs)).outputs[0];
}

void Builder::copy(Register to, Operand from) {
  emit("mov." + untyped(function.widths[to]), {to}, {std::move(from)});
}

void Builder::leave_if(Register condition, BlockId target) {
  const BlockId next = function.add_block();
  current().branch_on(condition, target, next);
  block = next;
}

} // namespace gangway::optimizer

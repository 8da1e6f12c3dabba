// Optimistic value numbering. A round assumes that no loop repeats and that each phi at a loop's
// header keeps its first value. Where the round's own results contradict that, the next one knows
// better. So a loop that always ends after one iteration is found to be no loop.
#include "plugin/optimizer/ir/data_flow.hpp"
#include "plugin/optimizer/passes/folding.hpp"
#include "plugin/optimizer/passes/passes.hpp"

#include <algorithm>

namespace gangway::optimizer {
namespace {

/// After these, nothing is assumed.
constexpr int most_optimistic_rounds = 12;

class Numbering {
public:
  explicit Numbering(const Function &function)
      : folder(function), function_(function), flow_(function),
        is_entered_late_(function.blocks.size()), varying_(function) {
    for (int round = 0;; ++round) {
      if (round == most_optimistic_rounds)
        for (const BlockId id : flow_.order)
          if (std::ranges::any_of(flow_.predecessors[id],
                                  [&](BlockId from) { return !is_forward(from, id); }))
            is_entered_late_[id] = true;
      evaluate();
      if (!find_contradictions())
        return;
    }
  }

  Folder folder;
  /// For each block, the successors that control can go to. None if it never gets to the block.
  Edges taken;

private:
  bool is_forward(BlockId from, BlockId to) const {
    return flow_.position[from] < flow_.position[to];
  }
  bool is_taken(BlockId from, BlockId to) const { return std::ranges::count(taken[from], to) != 0; }

  Value first_value(const Instruction &phi, BlockId id) {
    const Register output = phi.outputs[0];
    if (is_entered_late_[id] || varying_.contains(output))
      return folder.own_value(output);
    std::optional<Value> common;
    for (std::size_t index = 0; index < phi.inputs.size(); ++index) {
      if (!is_forward(phi.sources[index], id) || !is_taken(phi.sources[index], id))
        continue;
      const Value input = folder.value_of(phi.inputs[index], function_.widths[output]);
      if (common.value_or(input) != input)
        return folder.own_value(output);
      common = input;
    }
    return common ? *common : folder.own_value(output);
  }

  void evaluate() {
    folder.forget();
    taken.assign(function_.blocks.size(), {});
    is_reached_ = is_entered_late_;
    is_reached_[0] = true;
    for (const BlockId id : flow_.order) {
      if (!is_reached_[id])
        continue;
      const Block &block = function_.blocks[id];
      for (const Instruction &instruction : block.code)
        if (instruction.is("phi"))
          folder.set(instruction.outputs[0], first_value(instruction, id));
        else
          folder.evaluate(instruction);
      const std::optional<std::uint64_t> condition =
          block.end.is("branch") ? folder.bits_of(block.end.inputs[0]) : std::nullopt;
      taken[id] =
          condition ? std::vector{block.successors[*condition != 0 ? 0 : 1]} : block.successors;
      for (const BlockId next : taken[id])
        if (is_forward(id, next))
          is_reached_[next] = true;
    }
  }

  bool find_contradictions() {
    bool is_found = false;
    for (const BlockId from : flow_.order)
      for (const BlockId to : taken[from]) {
        if (is_forward(from, to))
          continue;
        if (!is_reached_[to]) {
          is_entered_late_[to] = is_found = true;
          continue;
        }
        for (const Instruction &phi : function_.blocks[to].code) {
          if (!phi.is("phi"))
            break;
          const Register output = phi.outputs[0];
          const unsigned width = function_.widths[output];
          const Value assumed = folder.value_of(output, width);
          const Operand &input =
              phi.inputs[std::ranges::find(phi.sources, from) - phi.sources.begin()];
          if (assumed != folder.own_value(output) && assumed != folder.value_of(input, width)) {
            varying_.insert(output);
            is_found = true;
          }
        }
      }
    return is_found;
  }

  const Function &function_;
  const ControlFlow flow_;
  BlockSet is_reached_;
  /// Blocks that count as reached whatever comes before them, and whose phis are unknown.
  BlockSet is_entered_late_;
  RegisterSet varying_;
};

bool takes_integer_literals(const Instruction &instruction) {
  constexpr std::string_view names[] = {"add", "and", "div",  "mad", "max", "min", "mul",
                                        "or",  "rem", "setp", "shl", "shr", "sub", "xor"};
  return instruction.is("phi") || (std::ranges::count(names, instruction.name()) != 0 &&
                                   std::string_view("bsu").contains(instruction.type()[0]));
}

Operand literal(std::uint64_t bits, unsigned width) {
  return integer(width == 1 ? static_cast<std::int64_t>(bits) : sign_extended(bits, width));
}

void fold_constants(Function &function, Block &block, Folder &folder) {
  std::erase_if(block.code,
                [&](const Instruction &each) { return folder.bits_of(each.guard) == 0; });
  for (Instruction &instruction : block.code) {
    if (folder.bits_of(instruction.guard))
      instruction.guard = {};
    if (const auto bits = instruction.outputs.size() == 1 ? folder.bits_of(instruction.outputs[0])
                                                          : std::nullopt) {
      const unsigned width = function.widths[instruction.outputs[0]];
      instruction = {.opcode = "mov." + untyped(width),
                     .outputs = instruction.outputs,
                     .inputs = {literal(*bits, width)},
                     .line = instruction.line};
    } else if (takes_integer_literals(instruction)) {
      for (Operand &input : instruction.inputs)
        if (const auto its_bits = folder.bits_of(input);
            its_bits && (instruction.is("phi") || function.widths[input.reg()] != 1))
          input = literal(*its_bits, function.widths[input.reg()]);
    }
  }
  std::ranges::stable_partition(block.code, [](const Instruction &each) { return each.is("phi"); });
}

/// Leaves the later of two definitions of a value without uses, if the earlier always comes first.
void share_values(Function &function, Folder &folder) {
  const ControlFlow flow(function);
  std::unordered_map<Value, std::vector<std::pair<Register, BlockId>>> holders;
  std::map<Register, Operand> replacements;
  for (const BlockId id : flow.order)
    for (const Instruction &instruction : function.blocks[id].code)
      for (const Register output : instruction.outputs) {
        auto &earlier = holders[folder.value_of(output, function.widths[output])];
        const auto holder = std::find_if(earlier.rbegin(), earlier.rend(), [&](const auto &each) {
          return flow.dominates(each.second, id);
        });
        if (holder == earlier.rend())
          earlier.emplace_back(output, id);
        else
          replacements[output] = holder->first;
      }
  replace_uses(function, replacements);
}

} // namespace

void simplify(Function &function) {
  Numbering numbering(function);
  for (BlockId id = 0; id < function.blocks.size(); ++id) {
    Block &block = function.blocks[id];
    if (numbering.taken[id].size() == 1)
      block.jump_to(numbering.taken[id][0]);
    fold_constants(function, block, numbering.folder);
  }
  tidy_blocks(function);
  share_values(function, numbering.folder);
}

} // namespace gangway::optimizer

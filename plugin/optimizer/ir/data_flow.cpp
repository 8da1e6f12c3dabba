#include "plugin/optimizer/ir/data_flow.hpp"

#include <algorithm>
#include <utility>

namespace gangway::optimizer {

DataFlow::DataFlow(Function &function)
    : function_(function), definitions_(function.widths.size()), uses_(function.widths.size()) {
  for (BlockId id = 0; id < function.blocks.size(); ++id)
    for_each_in_block(function.blocks[id], [&](Instruction &instruction) {
      for (const Register output : instruction.outputs)
        definitions_[output] = {&instruction, id};
      for_each_use(instruction,
                   [&](const Operand &use) { uses_[use.reg()].emplace_back(&instruction, id); });
    });
}

Instruction *DataFlow::definition(const Operand &operand, std::string_view opcode) const {
  Instruction *const found = definition(operand);
  return found != nullptr && found->opcode.starts_with(opcode) ? found : nullptr;
}

const Operand &DataFlow::source(const Operand &operand) const {
  const Instruction *const move = definition(operand, "mov");
  return move != nullptr && move->inputs.size() == 1 && move->outputs.size() == 1 &&
                 !move->is_guarded()
             ? move->inputs[0]
             : operand;
}

RegisterSet DataFlow::dependents(std::vector<Register> seeds, const Passes &passes) const {
  RegisterSet found(function_);
  for (const Register seed : seeds)
    found.insert(seed);
  while (!seeds.empty()) {
    const Register from = seeds.back();
    seeds.pop_back();
    for (const Site &site : uses_[from])
      for_each_use(std::as_const(*site.instruction), [&](const Operand &use) {
        if (use.reg() == from && passes(site, use))
          for (const Register output : site.instruction->outputs)
            if (found.insert(output))
              seeds.push_back(output);
      });
  }
  return found;
}

std::optional<std::vector<Access>> DataFlow::accesses_through(Register start_of_block) const {
  std::vector<Access> accesses;
  for (std::vector<std::pair<Register, std::uint64_t>> open{{start_of_block, 0}}; !open.empty();) {
    const auto [address, offset] = open.back();
    open.pop_back();
    for (const DataFlow::Site &use : uses(address)) {
      Instruction &user = *use.instruction;
      if (user.inputs.empty() || user.inputs[0] != address ||
          std::ranges::count(user.inputs, address) != 1)
        return std::nullopt;
      if ((user.opcode == "add.u64" || user.opcode == "sub.u64") &&
          user.inputs[1].kind == Operand::Kind::integer) {
        open.emplace_back(user.outputs[0], user.is("add") ? offset + user.inputs[1].bits
                                                          : offset - user.inputs[1].bits);
      } else if (user.accesses_memory()) {
        const std::size_t parts =
            std::max(user.outputs.size(), user.is("st") ? user.inputs.size() - 1 : 1);
        const std::uint64_t start = offset + user.offset;
        accesses.emplace_back(&user, start, start + parts * width_of_type(user.type()) / 8);
      } else {
        return std::nullopt;
      }
    }
  }
  return accesses;
}

std::vector<std::vector<Register>> live_in(const Function &function, const ControlFlow &flow,
                                           const RegisterSet &wanted) {
  // For each register, the blocks that set it, and those that use it before they do.
  Edges setters(function.widths.size());
  Edges users(function.widths.size());
  const auto is_last = [](const std::vector<BlockId> &blocks, BlockId id) {
    return !blocks.empty() && blocks.back() == id;
  };
  for (const BlockId id : flow.order)
    for_each_in_block(function.blocks[id], [&](const Instruction &instruction) {
      for_each_use(instruction, [&](const Operand &use) {
        if (wanted.contains(use) && !is_last(setters[use.reg()], id))
          users[use.reg()].push_back(id);
      });
      for (const Register output : instruction.outputs)
        if (wanted.contains(output))
          setters[output].push_back(id);
    });

  std::vector<std::vector<Register>> live(function.blocks.size());
  std::vector<Register> set_here(function.blocks.size(), UINT32_MAX);
  for (Register each = 0; each < users.size(); ++each) {
    for (const BlockId id : setters[each])
      set_here[id] = each;
    for (std::vector<BlockId> &open = users[each]; !open.empty();) {
      const BlockId id = open.back();
      open.pop_back();
      if (is_last(live[id], each))
        continue;
      live[id].push_back(each);
      for (const BlockId predecessor : flow.predecessors[id])
        if (set_here[predecessor] != each)
          open.push_back(predecessor);
    }
  }
  return live;
}

void replace_uses(Function &function, const std::map<Register, Operand> &replacements) {
  for_each_instruction(function, [&](Instruction &instruction) {
    for_each_use(instruction, [&](Operand &use) {
      if (const auto found = replacements.find(use.reg()); found != replacements.end())
        use = found->second;
    });
  });
}

} // namespace gangway::optimizer

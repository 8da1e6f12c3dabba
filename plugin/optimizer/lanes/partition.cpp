#include "plugin/optimizer/lanes/partition.hpp"

#include <algorithm>

namespace gangway::optimizer {
namespace {

/// A routine's results, also as 64 bits, and the other instructions that use them.
struct Results {
  Results(const Function &function, const DataFlow &data, std::string_view routine) {
    for_each_instruction(function, [&](const Instruction &instruction) {
      if (instruction.calls(routine))
        registers.insert(registers.end(), instruction.outputs.begin(), instruction.outputs.end());
    });
    for (std::size_t index = 0; index < registers.size(); ++index)
      for (const DataFlow::Site &use : data.uses(registers[index])) {
        const Instruction &user = *use.instruction;
        if (user.opcode == "cvt.s64.s32" || user.opcode == "cvt.u64.u32")
          registers.push_back(user.outputs[0]);
        else
          users.push_back(&user);
      }
  }

  bool holds(const Operand &operand) const { return std::ranges::count(registers, operand) != 0; }

  std::vector<Register> registers;
  std::vector<const Instruction *> users;
};

} // namespace

std::optional<Partition> find_partition(const Function &function, const DataFlow &data,
                                        std::string_view count_routine,
                                        std::string_view number_routine) {
  const Results counts(function, data, count_routine);
  const Results numbers(function, data, number_routine);
  Partition partition{.numbers = numbers.registers};
  std::vector<Register> quotients;
  for (const Instruction *const division : counts.users) {
    if (!division->is("div") || counts.holds(division->inputs[0]))
      continue;
    const auto remainder = std::ranges::find_if(counts.users, [&](const Instruction *each) {
      return each->is("rem") && each->type() == division->type() &&
             each->inputs == division->inputs;
    });
    if (remainder == counts.users.end())
      return std::nullopt;
    quotients.push_back(division->outputs[0]);
    partition.divisions.emplace_back(division->outputs[0], (*remainder)->outputs[0],
                                     division->inputs[0], std::string(division->type()));
  }
  if (counts.users.size() != 2 * partition.divisions.size())
    return std::nullopt;

  const RegisterSet sizes =
      data.dependents(quotients, [](const DataFlow::Site &site, const Operand &) {
        return site.instruction->is("add") || site.instruction->is("phi") ||
               site.instruction->is("selp");
      });
  const bool only_divides = std::ranges::all_of(numbers.users, [&](const Instruction *user) {
    if (user->inputs.size() < 2 || (user->inputs.size() > 2 && numbers.holds(user->inputs[2])))
      return false;
    const Operand &other = user->inputs[numbers.holds(user->inputs[0]) ? 1 : 0];
    if (user->is("setp"))
      return std::ranges::count(partition.divisions, other, &Partition::Division::remainder) != 0;
    return (user->opcode.starts_with("mad.lo") || user->opcode.starts_with("mul.lo")) &&
           sizes.contains(other);
  });
  return only_divides ? std::optional(partition) : std::nullopt;
}

ChunkLoops::ChunkLoops(const Function &function, const DataFlow &data, const Partition &partition)
    : flow(function),
      placed(data.dependents(partition.numbers,
                             [](const DataFlow::Site &, const Operand &) { return true; })),
      sized(function), in_iteration(function.blocks.size()),
      before_division(function.blocks.size()), can_return(function.blocks.size()) {
  const auto add_ways_to = [&](BlockSet &blocks, BlockId end) {
    const BlockSet before = reached_from(flow.predecessors, end);
    for (const BlockId id : flow.order)
      blocks[id] = blocks[id] || before[id];
  };
  for (const BlockId id : flow.order)
    if (function.blocks[id].end.is("ret"))
      add_ways_to(can_return, id);
  std::vector<Register> quotients;
  for (const Partition::Division &division : partition.divisions) {
    quotients.push_back(division.quotient);
    add_ways_to(before_division, data.block_of(division.quotient));
  }
  sized = data.dependents(quotients, [&](const DataFlow::Site &site, const Operand &use) {
    const Instruction &user = *site.instruction;
    const bool is_addend = user.inputs.size() > 2 && &use == &user.inputs[2];
    return !user.accesses_memory() && !user.is("call") &&
           (is_addend || std::ranges::none_of(user.inputs, [&](const Operand &input) {
              return std::ranges::count(partition.numbers, input) != 0;
            }));
  });
  const std::vector<Loop> all_loops = flow.loops();
  for (const Loop &loop : all_loops) {
    const bool is_sized = std::ranges::any_of(all_loops, [&](const Loop &inner) {
      return loop.contains(inner.header) && std::ranges::any_of(inner.blocks, [&](BlockId id) {
               const Block &block = function.blocks[id];
               return inner.is_left_from(block) && sized.contains(block.end.inputs[0]);
             });
    });
    (is_sized && !before_division[loop.header] ? loops : other_loops).push_back(loop);
  }
  for (const Loop &loop : loops)
    if (std::ranges::none_of(loops, [&](const Loop &other) {
          return &other != &loop && loop.contains(other.header);
        }))
      for (const BlockId id : loop.blocks)
        in_iteration[id] = true;
}

} // namespace gangway::optimizer

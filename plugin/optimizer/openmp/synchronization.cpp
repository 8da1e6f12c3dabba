#include "plugin/optimizer/openmp/synchronization.hpp"

#include "plugin/optimizer/openmp/frames.hpp"

#include <algorithm>
#include <span>

namespace gangway::optimizer {
namespace {

/// A wait at the very start of another loop's body has the same header, but a latch of its own.
Loop part_through(const ControlFlow &flow, const Loop &loop, BlockId latch) {
  Edges backwards = flow.predecessors;
  backwards[loop.header].clear();
  Loop part{loop.header, loop.blocks, reached_from(backwards, latch)};
  for (BlockId id = 0; id < part.members.size(); ++id)
    part.members[id] = part.contains(id) && loop.contains(id);
  std::erase_if(part.blocks, [&](BlockId id) { return !part.contains(id); });
  return part;
}

bool have_one_address(const Instruction &one, const Instruction &other) {
  return one.accesses_memory() && one.inputs[0] == other.inputs[0] && one.offset == other.offset;
}

/// Tells what a thread's own work changes from one iteration of a loop to the next.
class Progress {
public:
  Progress(const Function &function, const DataFlow &data, const RegisterSet &own_memory,
           const Loop &loop)
      : function_(function), data_(data), own_memory_(own_memory), loop_(loop) {}

  /// Whether the tests that end these blocks look at memory, and at nothing that the thread
  /// advances.
  bool only_polls(std::span<const BlockId> exits) const {
    std::vector<Operand> tests;
    for (const BlockId id : exits)
      std::ranges::copy(function_.blocks[id].end.inputs, std::back_inserter(tests));
    const std::vector<const Instruction *> sources = sources_of(tests);
    return std::ranges::any_of(
               sources, [](const Instruction *each) { return each->effect != Effect::none; }) &&
           std::ranges::none_of(sources, [&](const Instruction *each) { return advances(*each); });
  }

private:
  /// The loop's instructions that the values follow from.
  std::vector<const Instruction *> sources_of(std::vector<Operand> open) const {
    std::vector<const Instruction *> sources;
    for (RegisterSet seen(function_); !open.empty();) {
      const Operand value = open.back();
      open.pop_back();
      if (!is_inside(value) || !seen.insert(value.reg()))
        continue;
      const Instruction &source = *sources.emplace_back(data_.definition(value));
      std::ranges::copy(inputs_inside(source), std::back_inserter(open));
    }
    return sources;
  }

  bool is_inside(const Operand &value) const {
    return data_.block_of(value) != no_block && loop_.contains(data_.block_of(value));
  }

  /// All its inputs, or of a phi those that come by the loop's own edges.
  std::vector<Operand> inputs_inside(const Instruction &each) const {
    std::vector<Operand> inputs;
    for (std::size_t index = 0; index < each.inputs.size(); ++index)
      if (!each.is("phi") || loop_.contains(each.sources[index]))
        inputs.push_back(each.inputs[index]);
    return inputs;
  }

  template <class Test>
  bool any_in_loop(Test test) const {
    return std::ranges::any_of(loop_.blocks, [&](BlockId id) {
      return std::ranges::any_of(function_.blocks[id].code, test);
    });
  }

  /// It works on the thread's own variables, and is given no other address.
  bool is_private_call(const Instruction &each) const {
    const auto is_own = [&](const Operand &input) { return own_memory_.contains(input); };
    return each.is("call") && std::ranges::any_of(each.inputs, is_own) &&
           std::ranges::all_of(each.inputs, [&](const Operand &input) {
             return is_own(input) || !input.is_register() || function_.widths[input.reg()] != 64;
           });
  }

  /// Whether its address or its arguments are the same in each iteration, and not the thread's own.
  bool reads_one_place(const Instruction &read) const {
    return std::ranges::none_of(
               read.inputs, [&](const Operand &input) { return own_memory_.contains(input); }) &&
           std::ranges::none_of(sources_of(read.inputs), [&](const Instruction *each) {
             return each->is("phi") || each->is("call") ||
                    (each->is("ld") && any_in_loop([&](const Instruction &other) {
                       return other.is("st") && have_one_address(*each, other);
                     }));
           });
  }

  /// Whether these values are computed from an instruction that passes the test, and from nothing
  /// that is read from one place time and again.
  template <class Test>
  bool recurs(const std::vector<Operand> &next, Test is_last_value) const {
    const std::vector<const Instruction *> sources = sources_of(next);
    const auto any = [&](auto test) {
      return std::ranges::any_of(sources, [&](const Instruction *each) { return test(*each); });
    };
    return any(is_last_value) && any([](const Instruction &each) {
             return !each.is("phi") && !each.is("selp") && !each.is("setp");
           }) &&
           !any([&](const Instruction &each) {
             return each.effect != Effect::none && !is_last_value(each) &&
                    (each.is("ld") || each.is("call")) && reads_one_place(each);
           });
  }

  /// Whether what it gives is computed from what it gave in the iteration before.
  bool advances(const Instruction &source) const {
    if (source.is("phi"))
      return inputs_inside(source).size() != source.inputs.size() &&
             recurs(inputs_inside(source),
                    [&](const Instruction &each) { return &each == &source; });
    if (!source.is("ld"))
      return is_private_call(source);
    const auto is_at_same_place = [&](const Instruction &each) {
      return have_one_address(each, source);
    };
    return any_in_loop([&](const Instruction &each) {
      return each.is("st")
                 ? is_at_same_place(each) && recurs({each.inputs.back()}, is_at_same_place)
                 : is_private_call(each) && own_memory_.contains(source.inputs[0]);
    });
  }

  const Function &function_;
  const DataFlow &data_;
  const RegisterSet &own_memory_;
  const Loop &loop_;
};

std::vector<BlockId> exits_of(const Function &function, const Loop &loop) {
  std::vector<BlockId> exits = loop.blocks;
  std::erase_if(exits, [&](BlockId id) { return !loop.is_left_from(function.blocks[id]); });
  return exits;
}

} // namespace

bool has_fence(const Function &function) {
  return any_instruction(
      function, [](const Instruction &each) { return each.is("membar") || each.is("fence"); });
}

bool may_wait(Function &function) {
  const ControlFlow flow(function);
  const DataFlow data(function);
  const RegisterSet own_memory = frame_addresses(function, data);
  for (const Loop &loop : flow.loops()) {
    // One exit is enough, since a wait may also count its tries.
    for (const BlockId exit : exits_of(function, loop))
      if (Progress(function, data, own_memory, loop).only_polls({&exit, 1}))
        return true;
    for (const BlockId latch : flow.predecessors[loop.header]) {
      if (!loop.contains(latch))
        continue;
      const Loop part = part_through(flow, loop, latch);
      if (Progress(function, data, own_memory, part).only_polls(exits_of(function, part)))
        return true;
    }
  }
  return false;
}

} // namespace gangway::optimizer

#include "plugin/optimizer/lanes/thread_state.hpp"

#include "plugin/optimizer/openmp/frames.hpp"
#include "plugin/optimizer/passes/passes.hpp"

#include <algorithm>
#include <bit>

namespace gangway::optimizer {
namespace {

/// Whether adding or multiplying by the value changes nothing. A private variable in memory is
/// taken to be a reduction's own copy.
bool is_neutral(const DataFlow &data, const RegisterSet &in_frame, const Operand &value,
                const Instruction &update, int depth = 0) {
  const bool is_product = update.opcode.starts_with("update.mul");
  const Operand &source = data.source(value);
  if (!source.is_register()) {
    const std::uint64_t one = update.type() == "f64"   ? std::bit_cast<std::uint64_t>(1.0)
                              : update.type() == "f32" ? std::bit_cast<std::uint32_t>(1.0F)
                                                       : 1;
    return source.name.empty() && source.bits == (is_product ? one : 0);
  }
  const Instruction *const step = data.definition(value);
  if (step == nullptr || depth > 4)
    return false;
  if (step->is("ld"))
    return in_frame.contains(step->inputs[0]);
  return (step->is("phi") || step->is(is_product ? "mul" : "add")) &&
         std::ranges::all_of(step->inputs, [&](const Operand &input) {
           return is_neutral(data, in_frame, input, update, depth + 1);
         });
}

/// Whether the last branch on the way from `from` to its successor tests where the chunk starts, as
/// the one does that takes a collapsed nest to its next row.
bool is_chosen_by_place(const Function &function, const ChunkLoops &chunks, BlockId from) {
  while (function.blocks[from].successors.size() == 1 && chunks.flow.predecessors[from].size() == 1)
    from = chunks.flow.predecessors[from][0];
  return std::ranges::any_of(function.blocks[from].end.inputs, [&](const Operand &test) {
    return chunks.placed.contains(test) && !chunks.sized.contains(test);
  });
}

/// Whether the phi can enter its loop with a value that is the same for any chunk. What GCC carries
/// from one iteration to the next on its own account starts from the chunk's first.
bool may_start_alike(const Function &function, const DataFlow &data, const ChunkLoops &chunks,
                     const Loop &loop, const Instruction &phi) {
  // An inner loop of a collapsed nest starts again with each row.
  if (std::ranges::any_of(chunks.loops, [&](const Loop &outer) {
        return &outer != &loop && outer.contains(loop.header);
      }))
    return false;
  const auto is_own = [&](const Operand &value) {
    return chunks.placed.contains(value) || chunks.sized.contains(value);
  };
  // The iterations that GCC has peeled off lie between the start and the loop, and end in phis.
  RegisterSet seen(function);
  for (std::vector<const Instruction *> open{&phi}; !open.empty();) {
    const Instruction &join = *open.back();
    open.pop_back();
    std::vector<std::size_t> entries;
    for (std::size_t index = 0; index < join.inputs.size(); ++index)
      if (!loop.contains(join.sources[index]))
        entries.push_back(index);
    const bool has_own =
        std::ranges::any_of(entries, [&](std::size_t index) { return is_own(join.inputs[index]); });
    for (const std::size_t index : entries) {
      const Operand &value = join.inputs[index];
      const bool is_undefined = value.is_register() && data.definition(value) == nullptr;
      if (!is_own(value) && !is_undefined &&
          !(has_own && is_chosen_by_place(function, chunks, join.sources[index])))
        return true;
      if (const Instruction *const earlier = data.definition(value, "phi");
          is_own(value) && earlier != nullptr && seen.insert(value.reg()))
        open.push_back(earlier);
    }
  }
  return false;
}

/// Whether its next value follows both from its last and from memory or a call, as none of GCC's
/// own does. It may start from the chunk's first iteration, if GCC has peeled that off.
bool gathers_data(const Function &function, const DataFlow &data, const Loop &loop,
                  const Instruction &phi) {
  std::vector<Operand> open;
  for (std::size_t index = 0; index < phi.inputs.size(); ++index)
    if (loop.contains(phi.sources[index]))
      open.push_back(phi.inputs[index]);
  bool recurs = false;
  bool reads = false;
  for (RegisterSet seen(function); !open.empty();) {
    const Operand value = open.back();
    open.pop_back();
    const BlockId id = data.block_of(value);
    if (id == no_block || !loop.contains(id) || !seen.insert(value.reg()))
      continue;
    const Instruction &source = *data.definition(value);
    recurs |= &source == &phi;
    reads |= source.effect != Effect::none;
    if (id != loop.header || !source.is("phi"))
      open.insert(open.end(), source.inputs.begin(), source.inputs.end());
  }
  return recurs && reads;
}

/// Whether each iteration adds the same to it.
bool is_counter(const DataFlow &data, const Loop &loop, const Instruction &phi) {
  const auto is_inside = [&](const Operand &value) {
    return data.block_of(value) != no_block && loop.contains(data.block_of(value));
  };
  for (std::size_t index = 0; index < phi.inputs.size(); ++index)
    for (Operand value = phi.inputs[index];
         loop.contains(phi.sources[index]) && value != phi.outputs[0];) {
      const Instruction *const sum = data.definition(value);
      if (sum == nullptr ||
          !(sum->opcode.starts_with("add.u") ||
            (sum->opcode.starts_with("sub.u") && is_inside(sum->inputs[0]))) ||
          is_inside(sum->inputs[0]) == is_inside(sum->inputs[1]))
        return false;
      value = sum->inputs[is_inside(sum->inputs[0]) ? 0 : 1];
    }
  return true;
}

/// Whether the branch that ends the block decides anything but values.
bool decides_effects(const Function &function, const ControlFlow &flow,
                     const RootedGraph &backwards, BlockId id) {
  Edges edges = successors_of(function);
  edges.emplace_back();
  const BlockId meeting = backwards.dominator[id];
  edges[meeting].clear();
  const BlockSet decided = reached_from(edges, id);
  return std::ranges::any_of(flow.order, [&](BlockId each) {
    const Block &block = function.blocks[each];
    return decided[each] && each != meeting &&
           (std::ranges::any_of(block.successors,
                                [&](BlockId next) {
                                  return next != meeting &&
                                         flow.position[next] <= flow.position[each];
                                }) ||
            (each != id && std::ranges::any_of(block.code, [](const Instruction &decided_one) {
               return decided_one.effect == Effect::writes || decided_one.is("call");
             })));
  });
}

bool carries_register(const Function &function, const DataFlow &data, const ChunkLoops &chunks) {
  const RootedGraph backwards = post_dominators(function, chunks.flow);
  for (const Loop &loop : chunks.loops)
    for (const Instruction &phi : function.blocks[loop.header].code) {
      if (!phi.is("phi") || !(may_start_alike(function, data, chunks, loop, phi) ||
                              gathers_data(function, data, loop, phi)))
        continue;
      const bool counts = is_counter(data, loop, phi);
      bool shows = false;
      data.dependents(phi.outputs, [&](const DataFlow::Site &site, const Operand &use) {
        const Instruction &user = *site.instruction;
        // GCC's own counters may start from 0, and only a test of one alone is surely the
        // program's.
        if (counts && (user.accesses_memory() || user.is("call") ||
                       std::ranges::any_of(user.inputs, [&](const Operand &input) {
                         return chunks.placed.contains(input) || chunks.sized.contains(input);
                       })))
          return false;
        // Its own value also gets to what follows the loop, as for `lastprivate` or a reduction.
        if (!loop.contains(site.block))
          return false;
        shows |= user.is("branch")
                     ? decides_effects(function, chunks.flow, backwards, site.block)
                     : user.effect == Effect::writes || (user.is("ld") && use == user.inputs[0]);
        return !shows;
      });
      if (shows)
        return true;
    }
  return false;
}

/// Whether a thread sets up a variable in its frame, and its iterations may change the frame.
bool carries_memory(const Function &function, const DataFlow &data, const ChunkLoops &chunks) {
  const RegisterSet in_frame = frame_addresses(function, data);
  bool is_set_early = false;
  bool is_set_before_loop = false;
  bool is_stored_to = false;
  bool is_passed_on = false;
  for (const BlockId id : chunks.flow.order)
    for (const Instruction &each : function.blocks[id].code) {
      if (each.effect != Effect::writes ||
          std::ranges::none_of(each.inputs,
                               [&](const Operand &input) { return in_frame.contains(input); }))
        continue;
      if (chunks.in_iteration[id])
        (each.is("call") ? is_passed_on : is_stored_to) = true;
      else if (chunks.before_division[id])
        is_set_early = true;
      else if (std::ranges::any_of(chunks.loops, [&](const Loop &loop) {
                 return chunks.flow.dominates(id, loop.header);
               }))
        is_set_before_loop |=
            each.is("st") && std::ranges::none_of(each.inputs, [&](const Operand &input) {
              return chunks.placed.contains(input);
            });
    }
  // Between the division and the loop, GCC also sets up the arrays of a `simd` loop's reductions.
  return (is_set_early && is_stored_to) || ((is_set_early || is_set_before_loop) && is_passed_on);
}

} // namespace

bool can_count_threads(Function function, const Partition &partition) {
  for_each_instruction(function, [&](Instruction &each) {
    const auto sets = [&](const Partition::Division &division) {
      return each.outputs == std::vector{division.quotient} ||
             each.outputs == std::vector{division.remainder};
    };
    if (!each.outputs.empty() &&
        (each.calls("omp_get_thread_num") || each.calls("omp_get_num_threads") ||
         std::ranges::any_of(partition.divisions, sets)))
      each = make("mov." + untyped(function.widths[each.outputs[0]]), each.outputs, {integer(0)});
  });
  simplify(function);
  const DataFlow data(function);
  const RegisterSet in_frame = frame_addresses(function, data);
  return any_instruction(function, [&](const Instruction &each) {
    // A call that is given a private variable sets it up, or takes it down.
    if (each.is("call") && each.effect == Effect::writes)
      return each.inputs.size() < 2 || !in_frame.contains(each.inputs[1]) ||
             each.inputs[0].name.contains("printf");
    if (!each.is_atomic())
      return false;
    const bool accumulates = each.opcode.contains(".add.") || each.opcode.contains(".mul.") ||
                             each.opcode.contains(".xor.");
    return !each.is("update") || !each.outputs.empty() ||
           (accumulates && !is_neutral(data, in_frame, each.inputs[1], each));
  });
}

bool counts_chunks(const Function &function, const ChunkLoops &chunks,
                   const std::vector<Merge> &merges, const Names &counting_callees) {
  // By opcode or callee.
  Names inside;
  Names outside;
  for (const BlockId id : chunks.flow.order) {
    const std::vector<Instruction> &code = function.blocks[id].code;
    for (std::size_t index = 0; chunks.can_return[id] && index < code.size(); ++index) {
      const Instruction &each = code[index];
      const bool is_merge = std::ranges::any_of(
          merges, [&](const Merge &merge) { return merge.block == id && merge.index == index; });
      if (each.is("call") ? counting_callees.contains(each.inputs[0].name)
                          : each.is_atomic() && !is_merge)
        (chunks.in_iteration[id] ? inside : outside)
            .insert(each.is("call") ? each.inputs[0].name : each.opcode);
    }
  }
  return !std::ranges::includes(inside, outside);
}

bool carries_state(const Function &function, const DataFlow &data, const ChunkLoops &chunks) {
  return carries_register(function, data, chunks) || carries_memory(function, data, chunks);
}

} // namespace gangway::optimizer

#include "plugin/optimizer/lanes/cyclic.hpp"

#include <algorithm>

namespace gangway::optimizer {
namespace {

struct Place {
  BlockId block = no_block;
  std::size_t index = 0;
};

/// Where the first instruction is that sets one of these registers, which have one definition each.
Place place_of(const Function &function, std::initializer_list<Register> outputs) {
  for (BlockId id = 0; id < function.blocks.size(); ++id) {
    const std::vector<Instruction> &code = function.blocks[id].code;
    for (std::size_t index = 0; index < code.size(); ++index)
      if (code[index].outputs.size() == 1 &&
          std::ranges::count(outputs, code[index].outputs[0]) != 0)
        return {id, index};
  }
  return {};
}

bool asks_for_threads(const Instruction &each) {
  return each.calls("omp_get_num_threads") || each.calls("omp_get_thread_num");
}

/// Whether a thread changes anything before it gets there.
bool writes_before(const Function &function, const ControlFlow &flow, Place place) {
  const BlockSet before = reached_from(flow.predecessors, place.block);
  return std::ranges::any_of(flow.order, [&](BlockId id) {
    const std::vector<Instruction> &code = function.blocks[id].code;
    return before[id] &&
           std::any_of(code.begin(),
                       id == place.block ? code.begin() + static_cast<std::ptrdiff_t>(place.index)
                                         : code.end(),
                       [](const Instruction &each) {
                         return each.effect == Effect::writes && !asks_for_threads(each);
                       });
  });
}

/// A `simd` nest of three or more steps to its next row by a loop, after the row's iterations.
bool finds_next_row(const Function &function, const ChunkLoops &chunks, const Loop &loop) {
  const bool only_computes = std::ranges::all_of(loop.blocks, [&](BlockId id) {
    return std::ranges::all_of(function.blocks[id].code,
                               [](const Instruction &each) { return each.effect == Effect::none; });
  });
  return only_computes && std::ranges::any_of(chunks.loops, [&](const Loop &rows) {
           return rows.contains(loop.header) && std::ranges::none_of(rows.blocks, [&](BlockId id) {
                    return chunks.in_iteration[id] &&
                           chunks.flow.position[id] > chunks.flow.position[loop.header];
                  });
         });
}

/// Such work would be done for every iteration. A call that GCC has copied from the loop's body to
/// peel an iteration off does not count.
bool works_between_iterations(const Function &function, const ChunkLoops &chunks,
                              const BlockSet &region, const Names &looping_callees) {
  const auto any_call = [&](bool in_iteration, auto test) {
    return std::ranges::any_of(chunks.flow.order, [&](BlockId id) {
      return region[id] && chunks.can_return[id] && chunks.in_iteration[id] == in_iteration &&
             std::ranges::any_of(function.blocks[id].code, [&](const Instruction &each) {
               return each.is("call") && looping_callees.contains(each.inputs[0].name) &&
                      test(each);
             });
    });
  };
  const auto is_peeled = [&](const Instruction &call) {
    return std::ranges::any_of(
               call.inputs, [&](const Operand &input) { return chunks.placed.contains(input); }) &&
           any_call(true,
                    [&](const Instruction &other) { return other.inputs[0] == call.inputs[0]; });
  };
  return any_call(false, std::not_fn(is_peeled)) ||
         std::ranges::any_of(chunks.other_loops, [&](const Loop &loop) {
           return region[loop.header] && !chunks.in_iteration[loop.header] &&
                  !finds_next_row(function, chunks, loop);
         });
}

/// For each block of the region, its copy. An edge to any other block leads to `outside`.
std::vector<BlockId> copy_blocks(Function &function, const BlockSet &region, BlockId outside) {
  std::vector<BlockId> copies(region.size(), outside);
  for (BlockId id = 0; id < region.size(); ++id)
    if (region[id])
      copies[id] = function.add_block();
  for (BlockId id = 0; id < region.size(); ++id)
    if (region[id])
      for (BlockId &successor : (function.blocks[copies[id]] = function.blocks[id]).successors)
        successor = copies[successor];
  return copies;
}

void give_chunk_of_one(Function &function, const std::vector<BlockId> &copies,
                       const BlockSet &region, const CyclicPlan &plan, Register iteration) {
  const unsigned width = function.widths[iteration];
  for (BlockId id = 0; id < region.size(); ++id) {
    if (!region[id])
      continue;
    std::vector<Instruction> &code = function.blocks[copies[id]].code;
    bool needs_probe = false;
    for (Instruction &each : code) {
      const Register output = each.outputs.empty() ? UINT32_MAX : each.outputs[0];
      needs_probe |= std::ranges::count(plan.other_minimums, output) != 0;
      if (output == plan.division.quotient || output == plan.division.remainder)
        each = make("mov." + untyped(width), {output},
                    {integer(output == plan.division.quotient ? 1 : 0)});
      for_each_use(each, [&](Operand &use) {
        if (function.widths[use.reg()] == width && std::ranges::count(plan.numbers, use.reg()) != 0)
          use = iteration;
      });
    }
    if (needs_probe)
      code.push_back(make("probe", {}, {}));
  }
}

/// The block computes the length of a row. Where that is the chunk's one iteration, control goes to
/// `found`, so in this copy of the code every row is empty.
void branch_on_row_length(Function &function, BlockId id, int chunk_side, BlockId found) {
  Builder builder{function, id};
  const Instruction length = builder.current().code.back();
  const BlockId next = builder.current().successors[0];
  const Register output = length.outputs[0];
  const std::string type(length.type());
  builder.current().code.pop_back();
  const Register is_last =
      builder.value("setp.eq." + type, 1, {length.inputs[chunk_side], integer(1)});
  const Register has_room =
      builder.value("setp.ne." + type, 1, {length.inputs[1 - chunk_side], integer(0)});
  Builder taken{function, function.add_block()};
  taken.copy(output, integer(1));
  taken.current().jump_to(found);
  builder.leave_if(builder.value("and.pred", 1, {is_last, has_room}), taken.block);
  const Register least = builder.value(length.opcode, function.widths[output], length.inputs);
  builder.emit("selp." + type, {output}, {integer(0), least, is_last});
  builder.current().jump_to(next);
}

} // namespace

Eligible<CyclicPlan> plan_cyclic(const Function &function, const DataFlow &data,
                                 const Partition &partition, const ChunkLoops &chunks,
                                 const Names &looping_callees) {
  const ControlFlow &flow = chunks.flow;
  const std::vector<unsigned> depths = flow.loop_depths();
  CyclicPlan plan{partition.divisions[0], partition.numbers};
  const Partition::Division &division = plan.division;
  const Place start = place_of(function, {division.quotient, division.remainder});
  if (partition.divisions.size() != 1 || depths[start.block] != 0 ||
      data.block_of(division.quotient) != data.block_of(division.remainder))
    return ruled_out("it has several `omp for` loops, or repeats one",
                     "give each a `parallel for` of its own");
  const BlockSet region = reached_from(successors_of(function), start.block);
  const bool is_number_inside = std::ranges::all_of(partition.numbers, [&](Register number) {
    return std::ranges::all_of(data.uses(number), [&](const DataFlow::Site &use) {
      return use.instruction->is("cvt") ||
             (flow.dominates(start.block, use.block) &&
              use.instruction->type().substr(1) == division.type.substr(1));
    });
  });
  if (writes_before(function, flow, start) || !is_number_inside)
    return ruled_out("each thread sets something up before the loop",
                     "make `firstprivate` arrays and objects shared, or set them up in the loop's "
                     "body");

  if (works_between_iterations(function, chunks, region, looping_callees))
    return ruled_out("each thread runs a loop or a long call outside its iterations, as for a "
                     "collapsed nest that is not rectangular, or where GCC has moved one out");
  const RegisterSet &sized = chunks.sized;
  for (const BlockId id : flow.order) {
    const std::vector<Instruction> &code = function.blocks[id].code;
    for (std::size_t index = 0; region[id] && index < code.size(); ++index) {
      const Instruction &each = code[index];
      if (each.is("min") && depths[id] != 0 &&
          sized.contains(each.inputs[0]) != sized.contains(each.inputs[1])) {
        if (each.type()[0] == 'u')
          plan.row_lengths.emplace_back(each.outputs[0], sized.contains(each.inputs[0]) ? 0 : 1);
        else if (each.type()[0] == 's')
          plan.other_minimums.push_back(each.outputs[0]);
      }
    }
  }
  if (const Instruction *const difference = data.definition(division.iterations, "sub"))
    plan.end_and_start = {difference->inputs[0], difference->inputs[1]};
  return plan;
}

BlockId add_cyclic_loop(Function &function, const CyclicPlan &plan, const LaneFrame &lanes) {
  const Place start = place_of(function, {plan.division.quotient, plan.division.remainder});
  const BlockId first = function.split(start.block, start.index);
  for (const CyclicPlan::RowLength &row : plan.row_lengths) {
    const Place place = place_of(function, {row.output});
    function.split(function.split(place.block, place.index), 1);
  }
  std::vector<BlockId> row_blocks;
  row_blocks.reserve(plan.row_lengths.size());
  for (const CyclicPlan::RowLength &row : plan.row_lengths)
    row_blocks.push_back(place_of(function, {row.output}).block);
  Edges edges = successors_of(function);
  edges[lanes.finish].clear();
  BlockSet region = reached_from(edges, first);
  region[lanes.finish] = false;

  const std::string &type = plan.division.type;
  const Operand &iterations = plan.division.iterations;
  const unsigned width = width_of_type(type);
  const std::string bits = std::to_string(width);
  const Register iteration = function.add_register(width);
  const BlockId header = function.add_block();
  const BlockId latch = function.add_block();
  const std::vector<BlockId> before = copy_blocks(function, region, latch);
  give_chunk_of_one(function, before, region, plan, iteration);
  if (!row_blocks.empty()) {
    // One copy looks for the iteration's row, one runs it, and one has the rows after it.
    const std::vector<BlockId> during = copy_blocks(function, region, latch);
    const std::vector<BlockId> after = copy_blocks(function, region, latch);
    give_chunk_of_one(function, during, region, plan, iteration);
    give_chunk_of_one(function, after, region, plan, iteration);
    for (std::size_t index = 0; index < row_blocks.size(); ++index) {
      const BlockId row = row_blocks[index];
      Block &end_of_iteration = function.blocks[during[row]];
      branch_on_row_length(function, before[row], plan.row_lengths[index].chunk_side,
                           end_of_iteration.successors[0]);
      end_of_iteration.code.clear();
      end_of_iteration.jump_to(after[row]);
      Builder{function, after[row]}.emit("probe", {}, {});
    }
  }

  // The loop counts as GCC's own does, from `low` to `high`, so that its first addition cancels.
  // With these checks that count never wraps around, not even past the last iteration.
  const auto [high, low] = plan.end_and_start.value_or(std::pair(iterations, integer(0)));
  Builder builder{function, start.block};
  const auto compare = [&](const std::string &how, Operand left, Operand right) {
    return builder.value("setp." + how + "." + type, 1, {std::move(left), std::move(right)});
  };
  const auto add = [&](Operand left, Operand right) {
    return builder.value("add." + type, width, {std::move(left), std::move(right)});
  };
  const auto widen = [&](Register word) {
    return builder.value("cvt.u" + bits + ".u32", width, {word});
  };
  builder.leave_if(builder.value("setp.ne.u32", 1, {lanes.bound, integer(0)}), first);
  builder.leave_if(builder.value("setp.le.s" + bits, 1, {iterations, integer(0)}), first);
  builder.leave_if(compare("le", high, low), first);
  const Register stride = widen(lanes.count);
  builder.leave_if(compare("le", add(high, stride), high), first);
  const Register counter = add(low, widen(lanes.number));
  builder.current().branch_on(compare("lt", counter, high), header, lanes.finish);

  builder.block = header;
  builder.emit("sub." + type, {iteration}, {counter, low});
  builder.emit("assume.ge." + type, {}, {iteration, integer(0)});
  for (const Register own : {iteration, counter})
    builder.emit("assume.lt." + type, {}, {own, add(own, integer(1))});
  builder.current().jump_to(before[first]);

  builder.block = latch;
  builder.copy(counter, add(counter, stride));
  builder.current().branch_on(compare("lt", counter, high), header, lanes.finish);
  return header;
}

bool settle_cyclic_loop(Function &function, BlockId header) {
  const auto is_probe = [](const Instruction &each) { return each.is("probe"); };
  for (const Loop &loop : ControlFlow(function).loops())
    for (const BlockId id : loop.blocks)
      if (loop.header != header && std::ranges::any_of(function.blocks[id].code, is_probe))
        return false;
  for (Block &block : function.blocks)
    std::erase_if(block.code, is_probe);
  return true;
}

} // namespace gangway::optimizer

#include "plugin/optimizer/lanes/all_lanes.hpp"

#include "plugin/optimizer/lanes/cyclic.hpp"
#include "plugin/optimizer/lanes/thread_state.hpp"
#include "plugin/optimizer/openmp/runtime.hpp"

#include <algorithm>

namespace gangway::optimizer {
namespace {

bool retries_on_one_address(const Function &function, const ChunkLoops &chunks,
                            const std::vector<Merge> &merges) {
  return any_instruction(function, [&](const Instruction &each) {
    return may_retry(each) && !chunks.placed.contains(each.inputs[0]) &&
           std::ranges::none_of(merges, [&](const Merge &merge) {
             return &function.blocks[merge.block].code[merge.index] == &each;
           });
  });
}

/// Not in SSA form: gives the function a start that numbers the lanes, and one end.
LaneFrame frame_lanes(Function &function, const std::vector<Merge> &merges) {
  Builder start{function, function.add_block()};
  Builder finish{function, function.add_block()};
  defer_merges(merges, start, finish);

  const auto read = [&](std::string_view name) {
    return start.value("mov.u32", 32, {special(name)});
  };
  const LaneFrame lanes{
      start.value("mad.lo.u32", 32, {read("%tid.y"), integer(32), read("%laneid")}),
      start.value("shl.b32", 32, {read("%ntid.y"), integer(5)}),
      start.value("ld.shared.u32", 32, {symbol(thread_bound)}), finish.block};
  const Register is_open = start.value("setp.eq.u32", 1, {lanes.bound, integer(0)});
  const Register threads =
      start.value("selp.u32", 32,
                  {lanes.count, start.value("min.u32", 32, {lanes.bound, lanes.count}), is_open});
  const Register is_spare = start.value("setp.ge.u32", 1, {lanes.number, threads});

  for (Block &block : function.blocks) {
    if (block.end.is("ret"))
      block.jump_to(lanes.finish);
    for (Instruction &each : block.code)
      if (each.calls("omp_get_num_threads") || each.calls("omp_get_thread_num"))
        each = make("mov.u32", {each.outputs.empty() ? function.add_register(32) : each.outputs[0]},
                    {each.calls("omp_get_num_threads") ? threads : lanes.number});
  }
  finish.current().end = make("ret", {}, {});
  // Nothing leads to the old entry, so the two can change places.
  std::swap(function.blocks[0], start.current());
  function.blocks[0].branch_on(is_spare, lanes.finish, start.block);
  return lanes;
}

} // namespace

Eligible<LaneRegion> use_all_lanes(LaneCode::Version region, const PassManager &passes) {
  Function &body = region.body;
  const DataFlow data(body);
  const std::optional<Partition> partition =
      find_partition(body, data, "omp_get_num_threads", "omp_get_thread_num");
  if (!partition)
    return ruled_out("it uses the threads' numbers or their count itself, or for a schedule with a "
                     "chunk size or a loop variable of under 4 bytes",
                     "drop the `schedule` clause, and the calls of omp_get_thread_num and "
                     "omp_get_num_threads");
  if (partition->divisions.empty())
    return ruled_out("it has no `omp for` loop");
  const std::vector<Merge> merges = find_merges(body, data);
  const ChunkLoops chunks(body, data, *partition);
  if (retries_on_one_address(body, chunks, merges))
    return ruled_out_by_retries();
  if (can_count_threads(body, *partition) ||
      counts_chunks(body, chunks, merges, region.counting_callees))
    return ruled_out(
        "each thread makes a call or an atomic operation outside the loop, which would "
        "be made 32 times as often",
        "move that out of the parallel region");
  if (carries_state(body, data, chunks))
    return ruled_out("a thread may carry a private variable from one iteration to the next",
                     "declare private variables in the loop's body, and make those that it only "
                     "reads shared");
  const Eligible<CyclicPlan> plan =
      plan_cyclic(body, data, *partition, chunks, region.looping_callees);

  remove_phis(body);
  const LaneFrame lanes = frame_lanes(body, merges);
  passes.show("all-lanes", body);
  if (plan) {
    Function cyclic = body;
    const BlockId header = add_cyclic_loop(cyclic, *plan, lanes);
    passes.show("cyclic", cyclic);
    passes.enter_ssa(cyclic);
    passes.clean(cyclic);
    if (settle_cyclic_loop(cyclic, header)) {
      passes.run("hoist", hoist, cyclic, header);
      return LaneRegion{std::move(cyclic)};
    }
  }
  passes.enter_ssa(body);
  return LaneRegion{
      std::move(body),
      plan ? Obstacle{"its collapsed `simd` loop needs the rows after each thread's own",
                      "drop `simd`, or `lastprivate`"}
           : plan.error()};
}

} // namespace gangway::optimizer

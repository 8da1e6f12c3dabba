#include "plugin/optimizer/lanes/lane_code.hpp"

#include "formats/regions.hpp"
#include "plugin/optimizer/openmp/synchronization.hpp"
#include "plugin/optimizer/openmp/updates.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace gangway::optimizer {
namespace {

constexpr std::size_t deepest_call = 32;

bool knows_warps(const Instruction &each) {
  return each.is("shfl") || each.is("vote") || each.is("bar") || each.is("barrier") ||
         each.opcode.contains(".shared") ||
         std::ranges::any_of(each.inputs, [](const Operand &input) {
           return input.name == lane_masks || input.name == stack_tops || input.name == "%laneid" ||
                  input.name.starts_with("%tid") || input.name.starts_with("%ntid");
         });
}

/// The hardware has no atomic operations on local memory.
bool may_update_frame(Function &function, bool calls_atomics) {
  const RegisterSet in_frame = frame_addresses(function, DataFlow(function));
  const bool has_atomics = calls_atomics || any_instruction(function, [](const Instruction &each) {
                             return each.is_atomic();
                           });
  return has_atomics && any_instruction(function, [&](const Instruction &each) {
           const bool passes_it_on =
               std::any_of(each.inputs.begin() + (each.inputs.empty() ? 0 : 1), each.inputs.end(),
                           [&](const Operand &input) { return in_frame.contains(input); });
           return (each.is_atomic() && in_frame.contains(each.inputs[0])) ||
                  (passes_it_on && (each.is("st") || (each.is("call") && calls_atomics)));
         });
}

/// Whether the address is the frame's, plus or minus constants.
bool is_at_fixed_place(const DataFlow &data, Operand address) {
  while (const Instruction *const step = data.definition(address)) {
    if (step->opcode == "cvta.local.u64")
      return true;
    if ((!step->is("add") && !step->is("sub")) || step->inputs[1].kind != Operand::Kind::integer)
      return false;
    address = step->inputs[0];
  }
  return false;
}

Eligible<> check(Function &function, bool calls_atomics) {
  for (const std::string_view routine : {take_lock, std::string_view("GOMP_barrier")})
    if (any_instruction(function, [&](const Instruction &each) { return each.calls(routine); }))
      return ruled_out_by_call(routine);
  if (any_instruction(function, knows_warps))
    return ruled_out("it exchanges values between lanes, as for a `simd` loop with `lastprivate`");
  if (has_fence(function))
    return ruled_out(
        "it has a `flush`, an `atomic` that is not relaxed, or a bitwise one on 64 bits",
        "use `atomic` without a memory order, if no thread waits for another");
  if (may_wait(function))
    return ruled_out("it has a loop that may wait for another thread");
  if (may_update_frame(function, calls_atomics))
    return ruled_out("it may do an `atomic` on a private variable");
  return {};
}

} // namespace

bool may_retry(const Instruction &instruction) {
  return instruction.is("update") ? UpdateOperation(instruction).native().empty()
                                  : instruction.opcode.contains(".cas.");
}

std::unexpected<Obstacle> ruled_out_by_retries() {
  return ruled_out("its lanes would all contend for one compare-and-swap",
                   "use a `reduction` clause, on a type of 4 or 8 bytes");
}

Eligible<LaneCode::Version> LaneCode::for_region(const std::string &name, bool skips_lock) {
  depth_ = 0;
  return convert(*graph_.find(name), true, skips_lock);
}

Eligible<LaneCode::Version> LaneCode::convert(const CallGraph::Node &node, bool is_region,
                                              bool skips_lock) {
  if (node.frame.has_simd)
    return ruled_out("a function that it calls has a `simd` loop, which uses the lanes");
  if (!node.frame.is_fixed)
    return ruled_out("it has an array whose size is known only at run time",
                     "give private arrays a constant size");
  if (node.calls_through_pointer)
    return ruled_out("it calls a function through a pointer", "call it by its name");
  Version version{node.body};
  std::map<std::string, std::string> names;
  Names pure;
  for (const std::string &name : node.callees) {
    if (is_region && (name == "omp_get_num_threads" || name == "omp_get_thread_num" ||
                      name == "GOMP_barrier" || name == take_lock || name == release_lock))
      continue;
    const Eligible<Callee> &found = callee(name);
    if (!found)
      return std::unexpected(found.error());
    names[name] = found->name;
    if (found->is_pure)
      pure.insert(name);
    if (found->can_be_counted)
      version.counting_callees.insert(found->name);
    if (found->has_loops)
      version.looping_callees.insert(found->name);
    version.stack_bytes = std::max(version.stack_bytes, found->stack_bytes);
    version.calls_atomics |= found->has_atomics;
  }
  version.stack_bytes += node.frame.bytes;
  if (version.stack_bytes > most_lane_stack)
    return ruled_out(fmt::format("a thread needs {} bytes of private data, and a lane may have {}",
                                 version.stack_bytes, most_lane_stack),
                     "make its private arrays smaller");

  Function &body = version.body;
  for_each_instruction(body, [&](Instruction &each) {
    if (each.is("call") && pure.contains(each.inputs[0].name))
      each.effect = Effect::reads;
  });
  redirect_calls(body, names);
  passes_.run("frames", move_frame, body, FrameOwner::lane);
  passes_.run("lane-mask", fix_lane_mask, body, Threads::lanes);
  passes_.enter_ssa(body);
  if (node.frame.bytes != 0) {
    passes_.run("promote-frame", promote_frame, body);
    passes_.clean(body);
  }
  passes_.run("atomics", recognize_atomics, body, skips_lock);
  if (is_region) {
    passes_.run("invariant-loads", mark_invariant_loads, body);
    passes_.run("final-barrier", drop_final_barrier, body);
  }
  passes_.clean(body);
  if (Eligible<> checked = check(body, version.calls_atomics); !checked)
    return std::unexpected(std::move(checked.error()));
  return version;
}

const Eligible<LaneCode::Callee> &LaneCode::callee(const std::string &name) {
  // This is the answer for a function that is asked for while it is being converted.
  const auto [entry, is_new] = callees_.try_emplace(
      name, ruled_out(fmt::format("it calls {}, which is recursive or not understood",
                                  formats::demangled(name.substr(0, name.find('$'))))));
  if (is_new && depth_ < deepest_call) {
    ++depth_;
    entry->second = make_callee(name);
    --depth_;
  }
  return entry->second;
}

Eligible<LaneCode::Callee> LaneCode::make_callee(const std::string &name) {
  if (name.starts_with("__atomic_") || name.starts_with("__sync_"))
    return ruled_out(
        "it has a reduction or an `atomic` on a type that the GPU has no instruction for",
        "use a type of 4 or 8 bytes");
  if (name == "__assert_func")
    return ruled_out("it has an `assert`", "compile with -DNDEBUG");
  if (name == "omp_get_num_threads" || name == "omp_get_thread_num")
    return ruled_out("a function that it calls asks for the thread's number or for their count");
  // Their values are the team's, which only a warp's version knows where to find.
  if (name == "omp_get_num_teams" || name == "omp_get_team_num" || name == "GOMP_barrier" ||
      name == take_lock)
    return ruled_out_by_call(name);
  const CallGraph::Node *const node = graph_.find(name);
  if (node == nullptr && name != "vprintf")
    return ruled_out("it takes memory from the heap, of which 32 times the threads may run out",
                     "give private arrays a constant size, or allocate before the region");
  if (node == nullptr)
    return Callee{.name = name, .can_be_counted = true};
  Eligible<Version> version = convert(*node, false, false);
  if (!version)
    return is_in_libgomp(name) && !name.starts_with("omp_get_") ? ruled_out_by_call(name)
                                                                : std::unexpected(version.error());
  Function &body = version->body;
  if (any_instruction(body, may_retry))
    return ruled_out_by_retries();
  const bool has_atomics =
      version->calls_atomics ||
      any_instruction(body, [](const Instruction &each) { return each.is_atomic(); });
  const bool has_loops = !version->looping_callees.empty() || !ControlFlow(body).loops().empty();
  const DataFlow data(body);
  const bool is_pure = std::ranges::all_of(ControlFlow(body).order, [&](BlockId id) {
    const Block &block = body.blocks[id];
    return !block.end.is("exit") && std::ranges::all_of(block.code, [&](const Instruction &each) {
      return each.effect != Effect::writes ||
             (each.is("st") && is_at_fixed_place(data, each.inputs[0]));
    });
  });
  body.name += "$lane";
  passes_.finish(body, Threads::lanes);
  program_.add(body);
  return Callee{body.name,   version->stack_bytes,
                has_atomics, has_loops,
                is_pure,     has_atomics || !version->counting_callees.empty()};
}

} // namespace gangway::optimizer

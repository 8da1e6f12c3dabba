#pragma once

#include "plugin/optimizer/openmp/call_graph.hpp"
#include "plugin/optimizer/openmp/obstacles.hpp"
#include "plugin/optimizer/openmp/passes.hpp"

namespace gangway::optimizer {

/// The driver sets this much aside for every thread that the device can hold: 0.5 GiB on an H100.
inline constexpr std::uint64_t most_lane_stack = 2048;

/// Versions of the program's functions that each lane can run as a thread of its own, with its
/// frames in local memory. It adds them to the program, and all kernels share them. Used by one
/// thread.
class LaneCode {
public:
  /// A function in SSA form, and what holds for it together with those that it calls.
  struct Version {
    Function body;
    std::uint64_t stack_bytes = 0;
    bool calls_atomics = false;
    /// Those of its callees that have a loop, or lead to one.
    Names looping_callees;
    /// Those whose calls can be counted, by an atomic operation or by their output.
    Names counting_callees;
  };

  LaneCode(Program &program, CallGraph &graph, const PassManager &passes)
      : program_(program), graph_(graph), passes_(passes) {}

  /// For a parallel region's function, which may ask for its thread's number and their count.
  Eligible<Version> for_region(const std::string &name, bool skips_lock);

private:
  struct Callee {
    std::string name;
    std::uint64_t stack_bytes = 0;
    bool has_atomics = false;
    bool has_loops = false;
    /// It writes only to its own frame.
    bool is_pure = false;
    bool can_be_counted = false;
  };

  Eligible<Version> convert(const CallGraph::Node &node, bool is_region, bool skips_lock);
  const Eligible<Callee> &callee(const std::string &name);
  Eligible<Callee> make_callee(const std::string &name);

  Program &program_;
  CallGraph &graph_;
  const PassManager &passes_;
  std::map<std::string, Eligible<Callee>> callees_;
  std::size_t depth_ = 0;
};

/// True for an atomic operation that tries again if another thread's came between.
bool may_retry(const Instruction &instruction);

/// Each lane of a warp would then need as many tries as there are lanes before it.
std::unexpected<Obstacle> ruled_out_by_retries();

} // namespace gangway::optimizer

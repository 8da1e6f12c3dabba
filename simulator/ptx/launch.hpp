#pragma once

#include "simulator/engine/grid_runner.hpp"
#include "simulator/ptx/program.hpp"
#include "simulator/ptx/warp.hpp"

namespace gangway::simulator::ptx {

/// A launch whose shape and parameters the driver has checked. Owned by its Grid; immutable.
struct LaunchRequest {
  Function *kernel;
  Triple grid;
  Triple block;
  std::uint32_t dynamic_shared_bytes;
  /// The kernel's parameters, in slots.
  std::vector<std::uint64_t> parameters;
  /// How many blocks the device holds at once.
  std::size_t resident_blocks;
  /// All of the context's programs, since a kernel may call into any.
  std::vector<std::shared_ptr<Program>> programs;
};

/// The blocks of a launch, for a GridRunner. The result owns the request. Each block adds its
/// counts to `totals` when it ends.
Grid grid_of(LaunchRequest launch, DeviceRuntime &runtime, ExecutionTotals &totals);

} // namespace gangway::simulator::ptx

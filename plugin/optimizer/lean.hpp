#pragma once

#include "plugin/optimizer/lanes/lane_code.hpp"

namespace gangway::optimizer {

/// Whether the kernel is a target region's. GCC puts its code in a function of the same name with
/// `$impl`, which libgomp calls on the first warp of each team.
bool is_target_region(const Program &program, const std::string &kernel);

/// Gives such a kernel a fork and join of its own, if it needs nothing else of libgomp's, and puts
/// its parallel regions on all lanes where it can. The old functions stay for other kernels.
KernelReport make_lean(Program &program, const std::string &kernel, CallGraph &graph,
                       LaneCode &lane_code, const PassManager &passes);

} // namespace gangway::optimizer

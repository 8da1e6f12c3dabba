/// GCC's stack. Each warp has one in global memory, whose top it keeps in `__nvptx_stacks`. These
/// take a function as it was read.
#pragma once

#include "plugin/optimizer/ir/data_flow.hpp"

namespace gangway::optimizer {

inline constexpr std::string_view stack_tops = "__nvptx_stacks";

/// In shared memory. All kernels have this one, so that their sum does not grow with their number.
inline constexpr std::string_view team_frame = "__gangway_frame";
inline constexpr std::uint64_t team_frame_bytes = 1024;

struct Frame {
  /// With the room for aligning it, and for the arguments of a `printf`.
  std::uint64_t bytes = 0;
  /// It has no `alloca` and no `simd` loop, so only its first instructions move the stack's top.
  bool is_fixed = true;
  /// It has a loop that GCC has spread over the lanes.
  bool has_simd = false;
  /// It reads or writes the stack's memory.
  bool is_used = false;
};

Frame frame_of(const Function &function);

/// Where a frame goes: to a variable in local memory, for a function that each lane runs apart, or
/// to `team_frame`, for the one function of a team's sequential code.
enum class FrameOwner { lane, team };

/// The frame must be fixed, and fit.
void move_frame(Function &function, FrameOwner owner);

/// In SSA form: the registers that point into the function's frame.
RegisterSet frame_addresses(const Function &function, const DataFlow &data);

} // namespace gangway::optimizer

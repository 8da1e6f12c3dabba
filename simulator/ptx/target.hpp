/// What differs between the generations of NVIDIA GPUs. The records are constants.
#pragma once

namespace gangway::simulator::ptx {

struct Target {
  int first_architecture; ///< 70 for sm_70; the record holds up to the next one's
  /// Lanes of one warp may wait for each other, and meet from different instructions.
  bool has_independent_threads;
  /// The most shared memory that cuFuncSetAttribute can allow a block.
  int max_opt_in_shared_bytes;
};

inline constexpr Target targets[] = {{0, false, 48 << 10}, {70, true, 64 << 10}};

constexpr const Target &target_for(int architecture) {
  const Target *found = targets;
  for (const Target &target : targets)
    if (target.first_architecture <= architecture)
      found = &target;
  return *found;
}

} // namespace gangway::simulator::ptx

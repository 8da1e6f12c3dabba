/// How many of a kernel's teams a GPU holds at once, and the numbers of teams that follow from it.
/// That many are a wave: a launch whose last wave is not full leaves part of the GPU idle.
#pragma once

#include "plugin/device/device_context.hpp"
#include "plugin/image/amd_code.hpp"

namespace gangway {

/// The CUDA driver's answers for one kernel, so that a warm launch asks nothing. Thread-safe.
class Occupancy {
public:
  /// The blocks of that many warps on one multiprocessor; 0 if the driver does not say. Every call
  /// must give the same kernel and dynamic shared memory.
  Result<int> resident_blocks(DeviceContext &device, const Kernel &kernel, std::uint32_t warps,
                              std::uint32_t shared_bytes) const;

private:
  /// By warps in a block: 1 more than the answer, or 0 until it has been asked for.
  mutable std::array<std::atomic<std::uint8_t>, 33> known_{};
};

/// What one work-group takes of an AMD GPU.
struct WorkGroup {
  int waves = 1;
  int wave_size = 64;
  int vector_registers = 0;
  int scalar_registers = 0;
  std::uint32_t lds_bytes = 0;
};

/// How many one compute unit holds. HSA has no call for that.
int resident_work_groups(const image::AmdTarget &gpu, const WorkGroup &group);

/// What decides the teams of a loop that has more iterations than the stock runtime has threads.
struct LongLoop {
  /// What the stock runtime launches.
  std::int64_t stock_teams = 0;
  /// The teams that the whole GPU holds at once; 0 if that is not known.
  std::int64_t wave = 0;
  /// For a reduction across teams, the records of its buffer. Further teams wait for their turn.
  std::int64_t reduction_records = 0;
  /// Each team takes memory that is not given back when it ends.
  bool must_not_grow = false;
};

/// A pure function, so that a reduction has the same order, and the same bits, in every run.
std::int64_t teams_in_whole_waves(const LongLoop &loop);

} // namespace gangway

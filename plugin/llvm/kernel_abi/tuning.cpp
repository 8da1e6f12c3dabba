#include "plugin/llvm/kernel_abi/kernel_abi.hpp"
#include "plugin/runtime/settings.hpp"

namespace gangway::llvm {

Result<Tuning> Tuning::read() {
  Tuning tuning;
  formats::VariableReader read;
  read("LIBOMPTARGET_STACK_SIZE", tuning.load.thread_stack_bytes,
       formats::size_between(0, 1 << 30));
  read("LIBOMPTARGET_HEAP_SIZE", tuning.load.heap_bytes, formats::size_between(1, INT64_MAX));
  read("LIBOMPTARGET_SHARED_MEMORY_SIZE", tuning.shared_bytes, formats::size_between(0, 1 << 20));
  read("LIBOMPTARGET_DEVICE_RTL_DEBUG", tuning.debug_kind, formats::number_between(0, UINT32_MAX));
  read("LIBOMPTARGET_MIN_THREADS_FOR_LOW_TRIP_COUNT", tuning.short_loop_threads,
       formats::number_between(1, INT32_MAX));
  read("LIBOMPTARGET_REUSE_BLOCKS_FOR_HIGH_TRIP_COUNT", tuning.reuses_teams, formats::parse_switch);
  read("LIBOMPTARGET_AMDGPU_TEAMS_PER_CU", tuning.teams_per_compute_unit,
       formats::number_between(1, UINT16_MAX));
  // libomp has already complained of a bad value, and ignores it too.
  for (auto [name, limit] : {std::pair("OMP_NUM_TEAMS", &tuning.most_teams),
                             std::pair("OMP_TEAMS_THREAD_LIMIT", &tuning.most_threads)})
    *limit = static_cast<std::int64_t>(
        formats::parse_number(formats::variable(name), 1, INT32_MAX).value_or(*limit));
  return if_read(read, tuning);
}

} // namespace gangway::llvm

#include "plugin/gcc/kernel_abi/tuning.hpp"

#include "plugin/runtime/settings.hpp"

namespace gangway::gcc {

Result<NvptxTuning> NvptxTuning::read() {
  NvptxTuning tuning;
  formats::VariableReader read;
  read("GOMP_NVPTX_JIT", tuning.load.optimisation_level, [](const char *value) {
    constexpr std::string_view levels[] = {"-o0", "-o1", "-o2", "-o3", "-o4"};
    // It is a list, in which the last counts.
    decltype(formats::parse_choice(value, levels)) level = std::unexpected("");
    for (const std::string_view word : formats::split(value, ' ')) {
      if (word.empty())
        continue;
      level = formats::parse_choice(word, levels);
      if (!level)
        break;
    }
    return level ? level : std::unexpected("expected -O0 to -O4");
  });
  read("GOMP_NVPTX_NATIVE_GPU_THREAD_STACK_SIZE", tuning.load.thread_stack_bytes,
       formats::parse_size);
  if (tuning.load.thread_stack_bytes == 0)
    tuning.load.thread_stack_bytes.reset();
  read("GOMP_NVPTX_LOWLAT_POOL", tuning.low_latency_bytes, formats::size_between(0, 48 << 10));
  return if_read(read, tuning);
}

Result<GcnTuning> GcnTuning::read() {
  GcnTuning tuning;
  formats::VariableReader read;
  read("GCN_HEAP_SIZE", tuning.heap_bytes, formats::size_between(4096, INT64_MAX));
  read("GCN_TEAM_ARENA_SIZE", tuning.arena_bytes, formats::size_between(1, 1 << 30));
  read("GCN_STACK_SIZE", tuning.stack_bytes, formats::size_between(1, 1 << 30));
  read("GOMP_GCN_LOWLAT_POOL", tuning.low_latency_bytes, formats::size_between(0, 64 << 10));
  // They are laid end to end, and each must start aligned.
  for (std::uint32_t *bytes : {&tuning.arena_bytes, &tuning.stack_bytes})
    *bytes = (*bytes + 255) / 256 * 256;
  return if_read(read, tuning);
}

} // namespace gangway::gcc

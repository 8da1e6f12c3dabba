#include "simulator/hsa/fences.hpp"

#include <algorithm>

namespace gangway::simulator::hsa {
namespace {

std::string without(const std::string &writer, unsigned scope, const char *fence) {
  return "in memory that " + writer + " wrote, with no " +
         (scope == HSA_FENCE_SCOPE_SYSTEM ? "system" : "agent") + "-scope " + fence +
         " fence since";
}

std::string release_missing(const Block &block, unsigned scope) {
  const auto &write = block.written_by_kernel;
  if (write.gpu == nullptr || write.gpu->released[scope] > write.moment)
    return {};
  return without("kernel " + write.name, scope, "release");
}

} // namespace

void acquire(Driver &driver, Agent &gpu, unsigned scope) {
  std::fill_n(gpu.acquired.begin(), scope + 1, ++driver.now);
}

void release(Driver &driver, Agent &gpu, unsigned scope) {
  std::fill_n(gpu.released.begin(), scope + 1, ++driver.now);
}

std::string fence_missing_for_kernel(const Block &block, const Reader &reader) {
  // What is written while a kernel runs is between the two of them and their own atomics.
  const auto is_unseen = [&](LogicalTime write, unsigned scope) {
    return write < reader.started && write > reader.gpu.acquired[scope];
  };
  if (is_unseen(block.written_by_copy, HSA_FENCE_SCOPE_SYSTEM))
    return without("a copy", HSA_FENCE_SCOPE_SYSTEM, "acquire");
  if (const auto &write = block.written_by_kernel;
      write.gpu != nullptr && write.moment < reader.started) {
    const unsigned scope =
        write.gpu == &reader.gpu ? HSA_FENCE_SCOPE_AGENT : HSA_FENCE_SCOPE_SYSTEM;
    if (std::string clause = release_missing(block, scope); !clause.empty())
      return clause;
    if (is_unseen(write.moment, scope))
      return without("kernel " + write.name, scope, "acquire");
  }
  // A GPU keeps kernel arguments out of its shared cache.
  const unsigned scope = (block.flags & HSA_AMD_MEMORY_POOL_GLOBAL_FLAG_KERNARG_INIT) != 0
                             ? HSA_FENCE_SCOPE_AGENT
                             : HSA_FENCE_SCOPE_SYSTEM;
  if (!block.owner->is_gpu() && reader.scope_since_host < scope)
    return without("the host", scope, "acquire");
  return {};
}

std::string fence_missing_for_copy(const Block &block) {
  return release_missing(block, HSA_FENCE_SCOPE_SYSTEM);
}

} // namespace gangway::simulator::hsa

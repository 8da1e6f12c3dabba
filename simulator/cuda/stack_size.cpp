#include "simulator/cuda/stack_size.hpp"

#include "simulator/ptx/lexer.hpp"
#include "simulator/ptx/limits.hpp"

#include <algorithm>

namespace gangway::simulator::cuda {
namespace {

/// Deeper calls are not followed, so that the host's own stack is safe.
constexpr int most_depth = 64;

using Known = std::map<const ptx::Function *, std::size_t>;

std::size_t frame_bytes(ptx::Function &function) try {
  // Most functions have no frame, and need not be translated before they run.
  return function.source->body.contains(".local") ? function.program->code_of(function).local_bytes
                                                  : 0;
} catch (const ptx::BadCode &) {
  // It is reported if it is ever called.
  return 0;
}

std::size_t deepest(ptx::Function &function, Known &known, int depth) {
  const auto [entry, is_new] = known.emplace(&function, 0);
  if (!is_new || depth > most_depth)
    return entry->second;
  std::size_t below = 0;
  for (const std::string_view name : function.source->outside_mentions)
    if (const ptx::Symbol *callee = function.program->resolve(function, name);
        callee != nullptr && callee->function != nullptr &&
        callee->function->module == function.module)
      below = std::max(below, deepest(*callee->function, known, depth + 1));
  return entry->second = frame_bytes(function) + below;
}

} // namespace

std::size_t stack_bytes_of(ptx::Function &kernel) {
  Known known;
  return std::min<std::size_t>(deepest(kernel, known, 0), ptx::most_local_bytes);
}

} // namespace gangway::simulator::cuda

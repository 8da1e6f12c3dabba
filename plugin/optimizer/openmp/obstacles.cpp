#include "plugin/optimizer/openmp/obstacles.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace gangway::optimizer {
namespace {

struct Construct {
  /// A part of the names of its functions.
  std::string_view mark;
  std::string_view what;
  std::string_view cure;
};

/// The first that fits counts.
constexpr Construct constructs[] = {
    {"ordered", "has an `ordered` loop", ""},
    {"doacross", "has an `ordered` loop", ""},
    {"GOMP_task", "has tasks", "use a loop construct in their place"},
    {"GOMP_loop_start", "has a `scan`, a conditional `lastprivate` or a task reduction", ""},
    {"_loop_", "has a dynamic, guided or runtime schedule", "drop the `schedule` clause"},
    {"sections", "has a `sections` construct", ""},
    {"GOMP_single", "has a `single` construct", "move that code out of the parallel region"},
    {"cancel", "has a `cancel` construct", ""},
    {"GOMP_critical", "has a `critical` construct", "use `atomic` or a `reduction` clause"},
    {"_lock", "uses a lock", "use `atomic` or a `reduction` clause"},
    {"GOMP_barrier", "has a barrier, such as the one that ends an `omp for`",
     "give each loop a `parallel for` of its own, or add `nowait`"},
    {"GOMP_atomic", "has a reduction or an `atomic` that GCC does under a lock",
     "reduce only scalars of 4 or 8 bytes, with +, *, min or max"},
    {"GOMP_parallel", "has a parallel region inside another", "drop the inner `parallel`"},
    {"GOMP_target_ext", "has a reverse offload", ""},
    {"GOMP_target_map_indirect", "calls a function through a pointer", "call it by its name"},
    {"alloc", "uses an OpenMP allocator", "allocate before the region"},
};

} // namespace

bool is_in_libgomp(std::string_view function) {
  constexpr std::string_view prefixes[] = {"GOMP_", "gomp_", "omp_", "GOACC_", "acc_"};
  return std::ranges::any_of(prefixes,
                             [&](std::string_view prefix) { return function.starts_with(prefix); });
}

std::unexpected<Obstacle> ruled_out_by_call(std::string_view function) {
  for (const auto &[mark, what, cure] : constructs)
    if (function.contains(mark))
      return ruled_out(fmt::format("it {} ({})", what, function), std::string(cure));
  return ruled_out(fmt::format("it calls {}", function), "move that call out of the region");
}

} // namespace gangway::optimizer

/// What stands in for libgomp in a lean kernel. Warp 0 runs a team's sequential code, as under
/// libgomp, and the others wait at a barrier for a parallel region. The team's state is in shared
/// memory.
#pragma once

#include "plugin/optimizer/ir/program.hpp"

namespace gangway::optimizer {

/// During a parallel region: the most threads that clauses and variables allow it, or 0.
inline constexpr std::string_view thread_bound = "__gangway_bound";

/// Whether a lean kernel has its own version of this function of libgomp's.
bool is_served(std::string_view function);

/// The functions that a lean kernel has in libgomp's place, to be inlined. Immutable.
class LeanRuntime {
public:
  /// Adds the team's variables to the program. With `has_fences`, a fork, a join and a barrier
  /// order a team's accesses for the whole device, and not only for the team.
  LeanRuntime(Program &program, bool has_fences);

  /// Null unless it has one of that name. In place of `GOMP_parallel` there are `fork`, which takes
  /// the region's number from 1, its argument and its `num_threads`, and `join`.
  const Function *find(std::string_view name) const;

  static constexpr std::string_view fork = "%fork";
  static constexpr std::string_view join = "%join";

private:
  std::map<std::string, Function, std::less<>> functions_;
};

struct LeanCallee {
  std::string name;
  /// Every warp calls it, whatever the number of threads.
  bool threads_are_lanes = false;
};

/// A kernel that takes GCC's three parameters and then the launch's thread limit, or 0. It runs
/// `sequential`, which forks the `parallel` regions.
Symbol lean_entry(const Program &program, const std::string &kernel, const std::string &sequential,
                  const std::vector<LeanCallee> &parallel);

} // namespace gangway::optimizer

#pragma once

#include "plugin/core/judge.hpp"
#include "plugin/core/settings.hpp"
#include "plugin/gcc/libgomp.hpp"

namespace gangway::gcc {

/// What is settled when the devices are counted, and is the same for all of them. Never destroyed.
struct Process {
  Libgomp libgomp;
  Settings settings;
  Judge judge;
  /// The program's `omp requires` clauses.
  unsigned requirements;
};

} // namespace gangway::gcc

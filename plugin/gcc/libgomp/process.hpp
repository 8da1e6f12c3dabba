#pragma once

#include "plugin/gcc/libgomp/libgomp.hpp"
#include "plugin/policy/error_handler.hpp"
#include "plugin/runtime/settings.hpp"

namespace gangway::gcc {

/// What is settled when the devices are counted, and is the same for all of them. Never destroyed.
/// Immutable.
struct Process {
  Libgomp libgomp;
  Settings settings;
  ErrorHandler errors;
  /// The program's `omp requires` clauses.
  unsigned requirements;
};

} // namespace gangway::gcc

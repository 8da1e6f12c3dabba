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

  /// The setting that forbids running on the host; empty if none does.
  std::string_view host_forbidden_by() const {
    if (settings.require_device)
      return "GANGWAY_REQUIRE_DEVICE is set";
    return settings.offload_is_mandatory ? "OMP_TARGET_OFFLOAD is mandatory" : "";
  }
};

} // namespace gangway::gcc

/// Finds GCC's device code in a program's bytes. libgomp shows a plugin its images only after the
/// devices have been counted, which is too late to leave out one that they don't fit.
#pragma once

#include "plugin/image/amd_code.hpp"
#include "plugin/status/codes.hpp"

namespace gangway::image {

/// A plain value, which keeps no view of the bytes.
struct Images {
  /// The newest `.target` (80 for sm_80) and `.version` (60 for 6.0) of any PTX; 0 without PTX.
  int ptx_target = 0;
  int ptx_version = 0;
  std::optional<AmdTarget> amd_target;
  /// Some bytes exceeded their `formats::ReadBudget`, so AMD code in them may have been missed.
  bool exceeded_budget = false;

  bool has_code_for(Vendor vendor) const {
    return vendor == Vendor::hsa ? amd_target.has_value() : ptx_target != 0;
  }
  /// Adds what these bytes hold. They may be a sanitized program's memory.
  void search(std::string_view bytes);
};

} // namespace gangway::image

/// Whether a GPU meets `omp requires`. Pure functions.
#pragma once

#include "plugin/hal/backend.hpp"

namespace gangway {

/// The clauses, as bits with the values that libgomp gives them.
enum Requirement : unsigned {
  unified_address = 0x10,
  unified_shared_memory = 0x20,
  reverse_offload = 0x80,
  target_used = 0x200, ///< no clause: the compiler sets it
  self_maps = 0x400,
};

/// The clauses' names, separated by commas; an unknown bit by its number.
std::string requirement_names(unsigned mask);

Result<> check_requirements(const DeviceInfo &device, unsigned mask);

} // namespace gangway

#pragma once

#include "tests/simulator/ptx/form.hpp"

namespace gangway::instructions {

/// Operands for a form: combinations of edge values, and seeded random ones. They are shuffled, so
/// that the first few are a fair sample, and they fill at least `least_warps` whole warps.
std::vector<Case> cases_for(const Form &form, std::size_t least_warps);

} // namespace gangway::instructions

#pragma once

#include "plugin/optimizer/ir/function.hpp"

namespace gangway::optimizer {

/// The definition as text. It is PTX if no `phi`, `update`, `assume` or `probe` is left. A pure
/// function.
std::string write_function(const Function &function);

} // namespace gangway::optimizer

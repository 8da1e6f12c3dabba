/// Whether a function in SSA form may exchange data with other threads while it runs. GCC writes an
/// `atomic read` and a volatile access as an ordinary load, so a wait shows only in its shape.
#pragma once

#include "plugin/optimizer/ir/function.hpp"

namespace gangway::optimizer {

bool has_fence(const Function &function);

/// True if it has a loop that may be waiting for another thread's write.
bool may_wait(Function &function);

} // namespace gangway::optimizer

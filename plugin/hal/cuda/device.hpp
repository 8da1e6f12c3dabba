#pragma once

#include "plugin/hal/backend.hpp"
#include "plugin/hal/cuda/library.hpp"

namespace gangway::cuda {

/// Opens a device through its primary context, which the CUDA runtime and the libraries built on it
/// use too, so that they can be handed its memory.
Result<std::unique_ptr<Backend>> open_device(const Library &library, int ordinal,
                                             StockRuntime stock);

} // namespace gangway::cuda

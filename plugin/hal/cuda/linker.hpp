#pragma once

#include "plugin/hal/backend.hpp"
#include "plugin/hal/cuda/library.hpp"

namespace gangway::cuda {

/// Makes a module, in the current context, of one cubin or of PTX texts. Thread-safe.
Result<CUmodule> load_module(const Library &library, CUdevice device,
                             std::span<const std::string_view> texts, const LoadOptions &options);

} // namespace gangway::cuda

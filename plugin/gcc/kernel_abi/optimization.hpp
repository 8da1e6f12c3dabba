/// `--optimize`: loads an image's PTX as the optimizer has rewritten it. Used by one thread.
#pragma once

#include "plugin/optimizer/optimizer.hpp"
#include "plugin/runtime/device_image.hpp"
#include "plugin/runtime/settings.hpp"

namespace gangway::gcc {

/// Makes the image's module of the rewritten text, which comes from the image cache if it is there.
/// `kept` are the variables that will be looked up. Empty, with no module, if the image is to be
/// loaded as it is; a warning then says why, unless it has no OpenMP kernel.
Result<std::optional<optimizer::LeanKernels>>
load_rewritten(Device &device, DeviceImage &image, const ImageLoader &loader,
               std::span<const std::string_view> texts, std::span<const std::string> kept,
               LoadOptions options, const Settings &settings);

} // namespace gangway::gcc

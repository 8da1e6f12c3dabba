/// How device code finds a function from its host address, and the host one from its device
/// address. Used by one thread.
#pragma once

#include "plugin/gcc/kernel_abi/kernel_abi.hpp"

#include <functional>

namespace gangway::gcc {

/// Null where the image has no such variable.
using FindVariable = std::function<Result<DevicePointer>(const char *name)>;

/// Fills the map for `declare target indirect`. `table` names the image's list of those functions.
Result<> map_indirect_functions(Device &device, LoadedImage &image, unsigned count,
                                const char *table, const FindVariable &find);

/// For reverse offload: fills in the image's `callers`, unless it has none.
Result<> read_callers(Device &device, LoadedImage &image, const char *table,
                      const FindVariable &find);

} // namespace gangway::gcc

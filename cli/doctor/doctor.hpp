#pragma once

#include "cli/environment/environment.hpp"

namespace gangway::cli {

/// Prints whether the program, or with none any suitable program, will run on a GPU under
/// `gangway run` with these options, and returns true only if it will. It opens the default device
/// and has the driver compile the images, but runs no code of the program's. Throws Refusal.
bool diagnose(const Options &options, const std::optional<std::string> &name);

} // namespace gangway::cli

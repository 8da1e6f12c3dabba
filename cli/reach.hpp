/// What `gangway run` says of a program that would make no call to Gangway, which could then say
/// nothing itself.
#pragma once

#include <string>
#include <vector>

namespace gangway::cli {

/// Warns, or throws Refusal if the environment requires a device. It looks past a launcher such as
/// `mpirun`, but not into a script.
void check_reach(const std::vector<std::string> &command);

} // namespace gangway::cli

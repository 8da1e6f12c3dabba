/// What `gangway run` says of a program that would make no call to Gangway, which could then say
/// nothing itself.
#pragma once

#include <string>

namespace gangway::cli {

/// Warns, or throws Refusal if the environment requires a device. A file that is no program passes.
void check_reach(const std::string &path);

} // namespace gangway::cli

#pragma once

#include <string>
#include <vector>

namespace gangway::cli {

/// Replaces this process. If it can't, it prints why and exits as a shell would: 127 for a program
/// that is not found, and 126 for one that can't be run.
[[noreturn]] void execute(const std::vector<std::string> &command);

/// Runs a command to its end, and returns what it wrote to both outputs. Throws Refusal if it can't
/// be started.
std::string output_of(const std::vector<std::string> &command);

} // namespace gangway::cli

/// The commands' JSON, in one translation unit because the library is slow to compile.
/// Pure functions.
#pragma once

#include "cli/doctor/optimization.hpp"
#include "cli/doctor/system_info.hpp"
#include "cli/explain.hpp"

namespace gangway::cli {

std::string as_json(const std::vector<Explanation> &explanations);
std::string as_json(const SystemInfo &system);
std::string as_json(const std::vector<ImageReport> &images);

} // namespace gangway::cli

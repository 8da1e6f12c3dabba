/// The commands' JSON, in one translation unit because the library is slow to compile.
#pragma once

#include "cli/explain.hpp"
#include "cli/system_info.hpp"

namespace gangway::cli {

std::string as_json(const std::vector<Explanation> &explanations);
std::string as_json(const SystemInfo &found);

} // namespace gangway::cli

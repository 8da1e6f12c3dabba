/// The commands' JSON, in one translation unit because the library is slow to compile.
#pragma once

#include "cli/explain.hpp"
#include "cli/survey.hpp"

namespace gangway::cli {

std::string as_json(const std::vector<Explanation> &explanations);
std::string as_json(const Survey &survey);

} // namespace gangway::cli

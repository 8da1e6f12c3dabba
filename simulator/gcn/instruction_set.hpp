#pragma once

#include <string>
#include <vector>

namespace gangway::simulator::gcn {

/// Sorted, and spelt as LLVM prints them, less the suffix of the encoding: `_e32`, `_e64`, `_sdwa`
/// or `_dpp`.
std::vector<std::string> implemented_mnemonics();

} // namespace gangway::simulator::gcn

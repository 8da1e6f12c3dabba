/// Which functions of a code object from GCC can lead to which others. A pure function.
#pragma once

#include <functional>
#include <set>
#include <string_view>

namespace gangway::image {

enum class CallRole {
  ordinary,
  goal,
  /// What it calls does not count.
  opaque
};

/// The functions from which no chain of calls leads to a goal. A function counts as calling all
/// whose addresses its code takes, and all whose addresses are in the file's variables. Empty if
/// the file does not tell, as when it is stripped. Every read is checked against the bytes, which
/// must outlive the result.
std::set<std::string_view>
functions_that_reach_no_goal(std::string_view bytes,
                             const std::function<CallRole(std::string_view name)> &role_of);

} // namespace gangway::image

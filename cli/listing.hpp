/// The command line's definitions as a table, from which the man page and the completion are made.
#pragma once

#include <string>

namespace CLI { // NOLINT(readability-identifier-naming)
class App;
}

namespace gangway::cli {

/// A line for each command, and after it one for each of its arguments and options. The fields are
/// command, name, value, variable, group and description, with tabs between and `-` for none.
std::string list_options(const CLI::App &app);

} // namespace gangway::cli

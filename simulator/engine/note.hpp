#pragma once

#include <string_view>

namespace gangway::simulator {

/// Tells the user what a driver's status code can't: one write to standard error, so that the
/// notes of several threads or ranks don't interleave.
void note(std::string_view text);

} // namespace gangway::simulator

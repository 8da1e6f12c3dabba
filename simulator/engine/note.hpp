#pragma once

#include <string_view>

namespace gangway::simulator {

/// Tells the user what a driver's status code can't: one write to standard error, so that the
/// notes of several threads or ranks don't interleave.
void note(std::string_view text);

/// For a call from a forked child. One that gives something up is reported, since callers seldom
/// look at its code, and a real driver might take it from the parent.
void note_clean_up_in_child(std::string_view call);

} // namespace gangway::simulator

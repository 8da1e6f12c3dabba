/// Keeps control characters in users' names from steering a terminal: C0, DEL, and C1 whether as
/// UTF-8 or as stray bytes. Other text is left as it is. Pure functions.
#pragma once

#include <string>
#include <string_view>

namespace gangway::formats {

/// With each byte of a control character written out, as in `\x1b`.
std::string printable(std::string_view name);

/// Like `printable`, but line feeds stay. All messages pass through it on their way out.
std::string printable_lines(std::string_view text);

/// One quoted word of a POSIX shell, in which `printf` makes every control character but the line
/// feed.
std::string shell_quoted(std::string_view word);

} // namespace gangway::formats

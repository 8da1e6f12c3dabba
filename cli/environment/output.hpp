/// The command's messages, which may quote users' files and variables.
#pragma once

#include "formats/printable.hpp"

#include <cstdio>

namespace gangway::cli {

/// Control characters other than line feeds are written out. A failure shows in `ferror`.
inline void show(std::string_view text, std::FILE *stream = stdout) {
  std::fputs(formats::printable_lines(text).c_str(), stream);
}

inline void note(const std::string &sentence) { show("gangway: note: " + sentence + "\n", stderr); }

} // namespace gangway::cli

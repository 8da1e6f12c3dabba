#include "simulator/engine/note.hpp"

#include "formats/printable.hpp"
#include "formats/values.hpp"

#include <fmt/format.h>
#include <unistd.h>

namespace gangway::simulator {

void note(std::string_view text) {
  const std::string line = fmt::format("software device: {}\n", formats::printable_lines(text));
  // There is nowhere left to report a failure to write to standard error.
  [[maybe_unused]] const ssize_t written = ::write(STDERR_FILENO, line.data(), line.size());
}

void note_clean_up_in_child(std::string_view call) {
  const std::string name = formats::lower_case(call);
  for (const char *word :
       {"free", "destroy", "release_v2", "reset", "unload", "unregister", "unlock", "shut_down"})
    if (name.contains(word))
      return note(fmt::format("a forked child called {} on its parent's driver", call));
}

} // namespace gangway::simulator

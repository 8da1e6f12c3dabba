#include "simulator/engine/note.hpp"

#include "formats/printable.hpp"

#include <fmt/format.h>
#include <unistd.h>

namespace gangway::simulator {

void note(std::string_view text) {
  const std::string line = fmt::format("software device: {}\n", formats::printable_lines(text));
  // There is nowhere left to report a failure to write to standard error.
  [[maybe_unused]] const ssize_t written = ::write(STDERR_FILENO, line.data(), line.size());
}

} // namespace gangway::simulator

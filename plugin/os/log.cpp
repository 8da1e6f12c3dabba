#include "plugin/os/log.hpp"

#include "formats/printable.hpp"
#include "plugin/os/mpi_job.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <array>
#include <cerrno>

namespace gangway {

void print(std::string_view kind, std::string_view text) {
  const int program_errno = errno;
  const std::string message =
      formats::printable_lines(fmt::format("{}gangway: {}: {}\n", mpi::label(), kind, text));
  for (std::string_view rest = message; !rest.empty();) {
    const ssize_t written = ::write(STDERR_FILENO, rest.data(), rest.size());
    if (written < 0 && errno != EINTR)
      break;
    rest.remove_prefix(written < 0 ? 0 : written);
  }
  errno = program_errno;
}

void log(LogLevel level, std::string_view text) {
  constexpr std::array severities{"warning", "warning", "info", "debug"};
  if (!logs(level))
    return;
  const int program_errno = errno;
  const mpi::Claim claim = logs(LogLevel::info) ? mpi::Claim::unshared : mpi::claim(text);
  errno = program_errno;
  constexpr std::string_view note =
      "\n  note:  other ranks on this host don't repeat this, unless GANGWAY_LOG is info";
  if (claim != mpi::Claim::taken)
    print(severities.at(static_cast<std::size_t>(level)),
          fmt::format("{}{}", text, claim == mpi::Claim::first ? note : ""));
}

} // namespace gangway

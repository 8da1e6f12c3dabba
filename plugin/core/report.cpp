#include "plugin/core/report.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>

namespace gangway {
namespace {

std::string origin() {
  const std::optional<std::string> own = rank();
  if (!own)
    return {};
  char host[256] = {};
  gethostname(host, sizeof host - 1);
  return fmt::format("[{} rank {}] ", host, *own);
}

} // namespace

std::optional<std::string> rank() {
  for (const char *name : {"OMPI_COMM_WORLD_RANK", "PMIX_RANK", "PMI_RANK", "SLURM_PROCID"})
    if (const char *value = std::getenv(name); value != nullptr && *value != '\0')
      return value;
  return std::nullopt;
}

void print(std::string_view kind, std::string_view text) {
  const int program_errno = errno;
  const std::string message = fmt::format("{}gangway: {}: {}\n", origin(), kind, text);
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
  if (logs(level))
    print(severities.at(static_cast<std::size_t>(level)), text);
}

void log_error(std::string_view text) { print("error", text); }

std::string cause_of(const Failure &failure) {
  if (!failure.code)
    return failure.what;
  const Code *code = find_code(failure.vendor, *failure.code);
  const std::string number = failure.vendor == Vendor::hsa ? fmt::format("{:#x}", *failure.code)
                                                           : std::to_string(*failure.code);
  const std::string_view verb = failure.step == Step::event ? "got" : "returned";
  if (code == nullptr)
    return fmt::format("{} {} {}, a code that this Gangway does not know", failure.what, verb,
                       number);
  return fmt::format("{} {} {} ({}): {}", failure.what, verb, code->name, number, code->meaning);
}

std::string cure_for(const Failure &failure) {
  if (!failure.cure.empty())
    return failure.cure;
  const Code *code = failure.code ? find_code(failure.vendor, *failure.code) : nullptr;
  if (code == nullptr)
    return "look the number up in the vendor's documentation for this version of the driver";
  return *code->cure != '\0' ? code->cure
                             : "the call should not answer so: report it to the driver's maker";
}

std::string explain(std::string_view headline, const Failure &failure) {
  std::string message = fmt::format("{}\n  cause: {}", headline, cause_of(failure));
  for (const std::string_view line : text::split(failure.detail, '\n'))
    if (!line.empty())
      message += fmt::format("\n         {}", line);
  return message + "\n  cure:  " + cure_for(failure);
}

} // namespace gangway

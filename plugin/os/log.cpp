#include "plugin/os/log.hpp"

#include "plugin/hal/backend.hpp"
#include "plugin/os/mpi_job.hpp"
#include "formats/printable.hpp"

#include <fmt/format.h>
#include <unistd.h>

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
  // The image's architecture has been checked by now, so a rebuild is only the second guess.
  if (!failure.cure.empty() && failure.is(Vendor::cuda, "INVALID_PTX"))
    return "where the software device says that it lacks something, run the program on a GPU"
           "\n         otherwise " +
           failure.cure;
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
  for (const std::string_view line : formats::split(failure.detail, '\n'))
    if (!line.empty())
      message += fmt::format("\n         {}", line);
  return message + "\n  cure:  " + cure_for(failure);
}

std::string gpu_line(Vendor vendor, int ordinal, std::string_view pci_address) {
  return pci_address.empty()
             ? ""
             : fmt::format("\n  gpu:   {} GPU {} at {}", maker_of(vendor), ordinal, pci_address);
}

std::string explain(std::string_view headline, const Failure &failure, const DeviceInfo &device) {
  return explain(headline, failure) + gpu_line(device.vendor, device.ordinal, device.pci_address);
}

} // namespace gangway

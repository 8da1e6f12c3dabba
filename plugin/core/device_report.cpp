#include "plugin/core/device_report.hpp"

#include "plugin/core/device.hpp"
#include "plugin/core/forks.hpp"
#include "plugin/core/report.hpp"

#include <fmt/core.h>

#include <fstream>

namespace gangway {
namespace {

/// For a shell, with a space before each word.
std::string own_command() {
  std::string command;
  std::ifstream words("/proc/self/cmdline");
  for (std::string word; std::getline(words, word, '\0');)
    command += " " + text::for_shell(word);
  return command;
}

} // namespace

std::string summary_of(const Failure &failure,
                       std::string (*describe_kernel)(const std::string &)) {
  if (!failure.suspects.empty()) {
    std::string summary = "one of these failed while they overlapped (`gangway run --plain` runs "
                          "them one at a time):";
    for (const std::string &name : failure.suspects)
      summary += "\n    " + describe_kernel(name);
    return summary;
  }
  if (!failure.kernel.empty())
    return describe_kernel(failure.kernel) +
           (failure.cause == Cause::kernel_fault ? " failed" : " can't be run");
  if (failure.cause == Cause::kernel_fault && failure.step >= Step::load)
    return "the context was lost while no target region was running, perhaps by another library's "
           "kernel";
  if (failure.cause == Cause::not_initialized && is_forked_child())
    return "a forked child can't use it";
  if (failure.cause == Cause::exiting)
    return "the process is exiting";
  switch (failure.step) {
  case Step::load: return "the program's code can't be loaded";
  case Step::allocate: return "memory can't be allocated or freed";
  case Step::copy: return "data can't be copied";
  case Step::launch: return "a kernel can't be run";
  case Step::wait:
  case Step::event: return "queued work failed";
  case Step::close: return "the GPU can't be closed";
  default: return "the GPU can't be opened";
  }
}

Failure with_way_to_check(Failure failure, const Device &device) {
  if (failure.cause != Cause::kernel_fault || (failure.kernel.empty() && failure.suspects.empty()))
    return failure;
  if (device.is_checked()) {
    failure.cure = "see what the software device has printed above";
    return failure;
  }
  const DeviceFacts &gpu = device.facts();
  failure.cure = fmt::format("{}\n  try:   gangway run --simulate {} --arch {}{} --check --{}",
                             cure_for(failure), vendor_name(gpu.vendor), gpu.architecture,
                             gpu.reaches_host_memory ? " --shared-memory" : "", own_command());
  return failure;
}

} // namespace gangway

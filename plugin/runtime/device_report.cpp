#include "plugin/runtime/device_report.hpp"

#include "formats/regions.hpp"
#include "plugin/os/forks.hpp"
#include "plugin/os/log.hpp"
#include "plugin/runtime/select_devices.hpp"

#include <fmt/format.h>
#include <sys/sysinfo.h>

#include <algorithm>
#include <cstdlib>
#include <fstream>

namespace gangway {
namespace {

std::atomic<const std::string *> first_fallback;

/// This process's command line for a shell, with a space before each word.
std::string own_command() {
  std::string command;
  std::ifstream words("/proc/self/cmdline");
  for (std::string word; std::getline(words, word, '\0');)
    command += " " + formats::for_shell(word);
  return command;
}

/// No driver tells that a kernel's `malloc` has failed. It shows only as a bad access or a trap.
std::string advice_on_heap(const Failure &failure, Vendor vendor) {
  const auto region =
      formats::RegionName::of(failure.kernel.empty() ? failure.suspects.front() : failure.kernel);
  const bool is_from_clang = region && !region->is_from_gcc;
  const char *cure =
      vendor == Vendor::hsa ? "raise GCN_HEAP_SIZE" : "allocate less at once, or map that memory";
  if (is_from_clang)
    cure = vendor == Vendor::hsa ? "`free` gives nothing back to it, so map that memory, or up to "
                                   "Clang 21 raise LIBOMPTARGET_HEAP_SIZE"
                                 : "raise LIBOMPTARGET_HEAP_SIZE";
  return fmt::format("\n         if the region allocates memory, the device's heap may be full: {}",
                     cure);
}

/// `gangway run` with software devices like the program's GPUs, so that `device` clauses and
/// allocations do as they did.
std::string simulating_command(const DeviceInfo &failed) {
  constexpr std::uint64_t default_memory = 4ULL << 30;
  std::vector<DeviceInfo> gpus = counted_gpus();
  if (std::ranges::count(gpus, failed.vendor, &DeviceInfo::vendor) == 0)
    gpus = {failed};
  std::string unset;
  std::vector<std::string_view> vendors;
  std::vector<std::string_view> architectures;
  std::ptrdiff_t devices = 1;
  for (const DeviceInfo &gpu : gpus) {
    architectures.emplace_back(gpu.architecture);
    if (std::ranges::count(vendors, vendor_name(gpu.vendor)) != 0)
      continue;
    vendors.emplace_back(vendor_name(gpu.vendor));
    devices = std::max(devices, std::ranges::count(gpus, gpu.vendor, &DeviceInfo::vendor));
    // It names the machine's GPUs, and could hide the software ones.
    if (const char *variable = visibility_variable(gpu.vendor); std::getenv(variable) != nullptr)
      unset += fmt::format("-u {} ", variable);
  }
  // The last of the list serves for all further devices.
  while (architectures.size() > 1 && architectures.back() == architectures.end()[-2])
    architectures.pop_back();
  return fmt::format(
      "{}gangway run --simulate {} --arch {}{}{}{}", unset.empty() ? "" : "env " + unset,
      fmt::join(vendors, ","), fmt::join(architectures, ","),
      devices > 1 ? fmt::format(" --devices {}", devices) : "",
      failed.memory_bytes > default_memory ? fmt::format(" --memory {}M", failed.memory_bytes >> 20)
                                           : "",
      failed.reaches_host_memory ? " --shared-memory" : "");
}

std::string describe_kernel(const std::string &name) {
  const std::optional<formats::RegionName> region = formats::RegionName::of(name);
  if (!region)
    return "the kernel " + name;
  if (!region->is_from_gcc)
    return fmt::format("the target region in {} at line {}", region->function, region->number);
  return "the target region " + name + (name.starts_with("_Z") ? " in " + region->function : "");
}

} // namespace

std::string summary_of(const Failure &failure) {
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

void describe_kernel_fault(Failure &failure, Device &device) {
  std::vector<std::string> names = device.user_queues.kernel_names();
  if (!failure.kernel.empty() && std::ranges::count(names, failure.kernel) == 0)
    names.push_back(failure.kernel);
  names.insert(names.end(), failure.suspects.begin(), failure.suspects.end());
  if (names.empty())
    return;
  if (names.size() == 1)
    failure.kernel = names.front();
  else
    failure.suspects = std::move(names);

  const bool is_checked = device.is_checked();
  failure.cure = is_checked ? "see what the software device has printed above" : cure_for(failure);
  // A check explains a bad access itself.
  if (failure.is(Vendor::cuda, "LAUNCH_FAILED") || failure.is(Vendor::hsa, "EXCEPTION") ||
      (!is_checked &&
       (failure.is(Vendor::cuda, "ILLEGAL_ADDRESS") || failure.is(Vendor::hsa, "MEMORY_FAULT"))))
    failure.cure += advice_on_heap(failure, device.info().vendor);
  if (!is_checked)
    failure.cure +=
        fmt::format("\n  try:   {} --check --{}", simulating_command(device.info()), own_command());
}

void report_fallback(int number, std::string_view reason, const Failure &failure,
                     const DeviceInfo &device) {
  const std::string report =
      explain(fmt::format("running on the host in place of device {}: {}", number, reason), failure,
              device);
  remember_fallback(report);
  log(failure.verdict == Verdict::absent ? LogLevel::info : LogLevel::warn, report);
}

void remember_fallback(std::string_view report) {
  auto kept = std::make_unique<const std::string>(report);
  if (const std::string *none = nullptr; first_fallback.compare_exchange_strong(none, kept.get()))
    std::ignore = kept.release();
}

const char *fallback_reason() {
  const std::string *reason = first_fallback;
  return reason != nullptr ? reason->c_str() : nullptr;
}

} // namespace gangway

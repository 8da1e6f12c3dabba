#include "plugin/runtime/enumerate_devices.hpp"

#include "plugin/hal/cuda/system_probe.hpp"
#include "plugin/hal/hsa/system_probe.hpp"
#include "plugin/os/forks.hpp"
#include "plugin/os/mpi_job.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

namespace gangway {
namespace {

/// ROCr fails to start, or lists no GPU, if the kernel offers only processors that it does not
/// know.
void blame_rocm_release(Failure &failure) {
  const std::string processor = hsa::default_processor();
  if (processor.empty())
    return;
  failure.detail += fmt::format("the GPU is a {}, and its device nodes can be opened\n", processor);
  failure.cure = fmt::format("use a release of ROCm that supports {}; `rocminfo` lists the GPU if "
                             "this one does",
                             processor);
}

/// How many of the host's ranks `--bind` gives the same GPU as this one, of `usable` that the
/// driver shows.
unsigned ranks_bound_with(unsigned local_rank, Vendor vendor, std::size_t usable) {
  const unsigned ranks = mpi::local_size();
  std::size_t gpus = usable;
  // The driver may have been shown only the rank's own.
  if (ranks > 1 && usable == 1)
    gpus = std::max(usable, vendor == Vendor::hsa ? hsa::visible_gpus().size()
                                                  : cuda::listed_mig_instances().size());
  return std::max<unsigned>(ranks / gpus + (local_rank % gpus < ranks % gpus ? 1 : 0), 1);
}

/// The codes of a failed start are vague, so this adds what the machine's files say.
void add_findings(Failure &failure, const Driver &driver) {
  const SystemProbe probe = driver.probe();
  const std::string &library = driver.library_path();
  if (failure.code && !library.empty())
    failure.detail += fmt::format("the driver library is {}\n", library);
  if (failure.cause == Cause::broken_installation && !probe.module_version.empty())
    failure.detail += fmt::format("the kernel module's version is {}\n", probe.module_version);
  if (may_be_a_device_node(failure) && probe.obstacle && probe.hidden_by.empty()) {
    failure.detail += probe.obstacle->what + '\n';
    // With no library, the device nodes are not the first thing to mend. But no library helps a
    // card that can't compute.
    if (!library.empty() || (driver.vendor() == Vendor::hsa && hsa::find_unsupported_card()))
      failure.cure = probe.obstacle->cure;
  }
  const bool shows_none = failure.cause == Cause::no_device;
  if (shows_none && driver.vendor() == Vendor::hsa && !library.empty() && !probe.obstacle &&
      !hsa::visible_gpus().empty())
    blame_rocm_release(failure);
  else if (!library.empty() && (shows_none || failure.is(Vendor::cuda, "INVALID_DEVICE")))
    blame_visibility_list(failure, driver.vendor(), probe);
}

} // namespace

bool may_be_a_device_node(const Failure &failure) {
  // Without nvidia-uvm, `cuInit` gives either code.
  return failure.cause == Cause::no_device || failure.cause == Cause::no_access ||
         failure.is(Vendor::cuda, "UNKNOWN") ||
         (failure.is(Vendor::cuda, "NOT_INITIALIZED") && !is_forked_child());
}

Enumeration enumerate_devices(Driver &driver, const ErrorHandler &errors, const Suitability &suits,
                              std::optional<unsigned> local_rank) {
  // Looking for a GPU reads many files, so it waits until something has failed.
  const auto attempt = [&]<class Operation>(Step step, Operation operation) {
    ErrorContext context{.step = step};
    std::optional first(operation());
    if (*first)
      return std::move(*first);
    context.gpu_in_machine = driver.probe().has_visible_gpu();
    return errors.attempt(
        context, [&] { return first ? *std::exchange(first, std::nullopt) : operation(); });
  };
  const auto count_devices = [&]() -> Result<int> {
    GANGWAY_TRY(attempt(Step::start, [&] {
      return local_rank ? driver.start_bound(*local_rank) : driver.start();
    }));
    return attempt(Step::count, [&] { return driver.count(); });
  };
  const auto examine = [&](int ordinal, std::string &address) -> Result<DeviceInfo> {
    DeviceInfo info = GANGWAY_TRY(driver.describe(ordinal));
    address = info.pci_address;
    if (info.prohibited)
      return std::unexpected(Failure::found(
          Cause::unavailable, fmt::format("the compute mode of {} is \"prohibited\"", info.name),
          "have an administrator run `nvidia-smi --compute-mode=DEFAULT`, or choose another GPU"));
    GANGWAY_TRY(suits(info));
    return info;
  };

  Enumeration enumeration;
  const Result<int> count = count_devices();
  if (!count)
    add_findings(
        enumeration.obstacles.emplace_back(driver.vendor(), std::nullopt, count.error()).failure,
        driver);
  else
    check_visibility_lists(driver.vendor(), *count);
  for (int ordinal = 0; ordinal < count.value_or(0); ++ordinal) {
    std::string address;
    if (Result<DeviceInfo> info = attempt(Step::count, [&] { return examine(ordinal, address); }))
      enumeration.usable.push_back(std::move(*info));
    else
      enumeration.obstacles.push_back({driver.vendor(), ordinal, std::move(info.error()), address});
  }
  unsigned ranks = mpi::local_size();
  if (local_rank && !enumeration.usable.empty()) {
    ranks = ranks_bound_with(*local_rank, driver.vendor(), enumeration.usable.size());
    enumeration.usable = {enumeration.usable[*local_rank % enumeration.usable.size()]};
  }
  for (DeviceInfo &device : enumeration.usable)
    device.ranks = ranks;
  return enumeration;
}

} // namespace gangway

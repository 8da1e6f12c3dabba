#include "plugin/gcc/devices.hpp"

#include "plugin/gcc/kernel_abi/suitability.hpp"
#include "plugin/gcc/libgomp/construct.hpp"
#include "plugin/os/forks.hpp"
#include "plugin/os/log.hpp"
#include "plugin/runtime/bypass.hpp"

#include <fmt/core.h>

namespace gangway::gcc {
namespace {

std::atomic<std::thread::id> first_thread;
std::atomic<bool> has_other_threads;

/// What GCC's plugin for NVIDIA prints, where scripts and GCC's tests of OpenACC look for that.
std::string stock_line(const Failure &failure) {
  constexpr std::string_view bad_address = "invalid device address";
  if (failure.step == Step::allocate && failure.what.starts_with(bad_address))
    return fmt::format("\nlibgomp: {}\n", bad_address);
  const Code *code = failure.code ? find_code(failure.vendor, *failure.code) : nullptr;
  if (code == nullptr || failure.cause != Cause::kernel_fault)
    return {};
  // It waits for an OpenACC region's stream, and only then for the context, in cuMemFree.
  const std::string call =
      failure.what == "cuCtxSynchronize" ? "cuStreamSynchronize" : failure.what;
  return fmt::format("\nlibgomp: {} error: {}\n", call, code->name);
}

/// libgomp gives such a thread a team of one for good. From then on it frees the team of each of
/// the thread's parallel regions while the other threads still wait in that team's last barrier.
void warn_of_makeshift_team() {
  static std::once_flag warned;
  std::call_once(warned, [] {
    log(LogLevel::warn,
        explain("this thread's later parallel regions may hang",
                Failure::found(Cause::other,
                               "libgomp frees their teams too early, once it has deferred a "
                               "`nowait` region outside any parallel region",
                               "put `omp parallel num_threads(1)` around such regions and their "
                               "`taskwait`, or unset GANGWAY_OVERLAP_NOWAIT")));
  });
}

} // namespace

int count_all_devices() {
  std::size_t count = 0;
  for (const Devices *devices : counted_plugins)
    count += devices != nullptr ? devices->targets.size() : 0;
  return static_cast<int>(count);
}

void finish_batches(const Construct &construct, const GccDevice *named) {
  if (!CopyBatch::any_is_open() && construct.target_to_attach == nullptr)
    return;
  find_device([&](GccDevice &target) {
    const Devices &devices = Devices::of(target.info().vendor);
    const bool is_concerned =
        &target == named ? !target.batch.is_empty() : target.batch.belongs_to(construct);
    if (is_concerned && !target.is_inherited())
      devices.perform(target, [](GccDevice &) { return Result<>{}; });
    if (construct.target_to_attach == &target && target.is_open())
      devices.perform(target, [](GccDevice &own) { return own.device().make_current(); });
    return false;
  });
}

Devices &Devices::of(Vendor vendor) {
  static const std::array both{std::make_unique<Devices>(Vendor::cuda).release(),
                               std::make_unique<Devices>(Vendor::hsa).release()};
  return *both[vendor == Vendor::cuda ? 0 : 1];
}

unsigned Devices::meet(const void *caller) noexcept {
  // A second copy of libgomp would open the same devices again. Version 0 makes it give up.
  if (libgomp.own_code != nullptr && libgomp.own_code != caller)
    return 0;
  libgomp = Libgomp::holding(caller);
  // A newer libgomp may give up on the plugin before it asks for the count.
  if (libgomp.release > Libgomp::newest_release)
    count(0);
  return libgomp.interface_version();
}

int Devices::count(unsigned requirements) noexcept {
  if (libgomp.is_in_static_program)
    turn_away_static_program();
  else if (check_release(libgomp.release) || !is_left_to_own_runtime)
    return count_once(requirements);
  return 0;
}

int Devices::count_once(unsigned requirements) noexcept try {
  // Both vendors are counted at the first call.
  static const auto &counted = *[&] {
    const Settings &settings = process_settings(ExitMode::with_handlers);
    // libgomp 12 passes no argument.
    auto made = std::make_unique<std::pair<Process, std::array<Count, 2>>>(
        Process{libgomp, settings, ErrorHandler(settings.policy),
                libgomp.release >= 13 ? requirements : 0},
        std::array<Count, 2>{});
    // libgomp has bound the first thread before the program began.
    ParallelCopy::allow_cores(libgomp.cores_of_places());
    made->second = count_devices(made->first);
    return made.release();
  }();
  const Count &own = counted.second[vendor == Vendor::cuda ? 0 : 1];
  // libgomp asks first while it starts, on one thread, and indexes its devices by that answer.
  if (process == nullptr) {
    process = &counted.first;
    for (int number = count_all_devices(); const DeviceInfo &device : own.devices) {
      targets.push_back(std::make_unique<GccDevice>(number, device, *own.driver, *process));
      nowait_pools.emplace_back([this](const Job &job) { run(job); });
      log_device(number++, device);
    }
    counted_plugins[counted_plugins[0] == nullptr ? 0 : 1] = this;
  }
  return own.unmet ? -1 : static_cast<int>(targets.size());
} catch (const std::bad_alloc &) {
  fatal_exit(ExitMode::with_handlers, out_of_host_memory);
}

void Devices::run(const Job &job) const noexcept {
  GccDevice &target = GccDevice::of(*job.outlined);
  // The exit waits for the regions of our own threads.
  const bool is_programs_thread = !job.request.in_background;
  if (is_programs_thread)
    yield_to_exit(target);
  perform_or_end(target, [&](GccDevice &) -> Result<> {
    const PresenceScope stay = PresenceScope::for_kernel();
    GANGWAY_TRY(target.device().user_queues.drain());
    return run_region(*job.outlined, [&] {
      return target.abi().run(*job.outlined, job.variables, job.request, job.region);
    });
  });
  if (is_programs_thread)
    yield_to_exit(target);
  if (job.task != nullptr)
    libgomp.complete_task(job.task);
}

void Devices::defer(int device, const Job &job) noexcept try {
  set_in_task(false);
  if (libgomp.nesting_level() == 0)
    warn_of_makeshift_team();
  Job deferred = job;
  deferred.request.words = nullptr;
  deferred.request.in_background = true;
  // A host version needs the stack of one of the program's threads, and a child has none of ours.
  if (has_fatal_error() || job.outlined->host_version != nullptr || is_forked_child() ||
      !nowait_pools[device].submit(deferred))
    run(job);
} catch (const std::bad_alloc &) {
  fatal_exit(ExitMode::with_handlers, out_of_host_memory);
}

void Devices::drain(int device) {
  // A region that fails never ends.
  if (!is_forked_child())
    nowait_pools[device].drain(has_fatal_error);
}

void Devices::note_thread() {
  if (threads_in_tasks != 0)
    set_in_task(false);
  std::thread::id seen = first_thread.load(std::memory_order_relaxed);
  if (seen == std::this_thread::get_id() || has_other_threads.load(std::memory_order_relaxed))
    return;
  if (seen != std::thread::id() ||
      !first_thread.compare_exchange_strong(seen, std::this_thread::get_id()))
    has_other_threads = true;
}

void Devices::exit_if_others_run() {
  if (has_other_threads)
    fatal_exit(ExitMode::without_handlers);
}

void Devices::give_up(GccDevice &target, const Failure &failure) const {
  if (libgomp.in_parallel != nullptr && libgomp.in_parallel() != 0)
    has_other_threads = true;
  if (failure.exit_status)
    report_device_exit(*failure.exit_status);
  else
    report_fatal(target.explain_fatal(failure),
                 uses_openacc && target.info().vendor == Vendor::cuda ? stock_line(failure) : "");
}

void Devices::end(GccDevice &target) {
  // AMD's runtime may never end a copy that a fault has overtaken, and that thread holds the lock
  // that libgomp's exit handler needs.
  if (target.info().vendor == Vendor::hsa && !target.is_inherited() && target.is_open() &&
      target.device().is_copying())
    exit_if_others_run();
  fatal_exit(ExitMode::with_handlers);
}

} // namespace gangway::gcc

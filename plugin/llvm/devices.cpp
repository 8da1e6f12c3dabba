#include "plugin/llvm/devices.hpp"

#include "plugin/image/loaded_objects.hpp"
#include "plugin/llvm/kernel_abi/messages.hpp"
#include "plugin/llvm/libomp/libomp.hpp"
#include "plugin/llvm/zero_copy.hpp"
#include "plugin/os/forks.hpp"
#include "plugin/os/log.hpp"
#include "plugin/process/shutdown.hpp"
#include "plugin/runtime/bypass.hpp"
#include "plugin/runtime/requirements.hpp"
#include "plugin/runtime/select_devices.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>

namespace gangway::llvm {
namespace {

/// What one count found. Never destroyed.
struct Devices {
  const Settings &settings = process_settings(ExitMode::abort);
  const ErrorHandler errors{settings.policy};
  std::array<Count, 2> counts;
  std::deque<LlvmDevice> targets;
  /// The change to the libraries that it has seen.
  std::uint64_t change = 0;
  bool has_seen_code = false;
  int (*default_device)() = nullptr;
};

/// Held while the devices are counted.
constinit std::mutex counting_mutex;
/// The process in which `counting_mutex` was taken, while it is held.
std::atomic<pid_t> counting_in{0};
std::atomic<Devices *> latest_count{nullptr};
/// A library has been unregistered during the exit.
std::atomic<bool> libraries_are_ending{false};

/// A device that lacks some library's code would run only part of the program.
void count(Devices &devices, Libraries libraries) {
  if (std::ranges::any_of(libraries, [](const auto &library) { return !library->entries.empty(); }))
    std::erase_if(libraries, [](const auto &library) { return library->entries.empty(); });
  const bool suits_host = std::ranges::all_of(
      libraries, [](const auto &library) { return library->image_for_host().has_value(); });
  const auto may_use = [&](Vendor vendor) {
    return std::ranges::any_of(libraries,
                               [&](const auto &library) { return library->has_code_for(vendor); });
  };
  const auto suits = [&](const DeviceInfo &gpu) -> Result<> {
    // Another thread may have closed a library while the driver started.
    const std::scoped_lock lock(registry().mutex);
    for (const auto &library : libraries)
      if (std::ranges::count(registry().libraries, library) != 0)
        GANGWAY_TRY(library->image_for(gpu));
    return check_requirements(gpu, as_requirements(registry().clauses));
  };
  devices.counts = select_devices({.settings = devices.settings,
                                   .errors = devices.errors,
                                   .may_use = may_use,
                                   .suits = suits,
                                   .has_other_device = suits_host,
                                   .exit_mode = ExitMode::abort});

  Place place{.count = static_cast<int>(devices.counts[0].devices.size() +
                                        devices.counts[1].devices.size()) +
                       (suits_host ? host_devices : 0)};
  for (Count &vendor : devices.counts)
    for (const DeviceInfo &gpu : vendor.devices) {
      devices.targets.emplace_back(place, gpu, vendor.driver.get(), devices.settings,
                                   devices.errors);
      log_device(place.number++, gpu);
    }
  const DeviceInfo host{.name = "the host",
                        .memory_bytes =
                            std::uint64_t(sysconf(_SC_PHYS_PAGES)) * sysconf(_SC_PAGESIZE)};
  for (; place.number < place.count; ++place.number)
    devices.targets.emplace_back(place, host, nullptr, devices.settings, devices.errors);
  choose_zero_copy(devices.targets, libraries);
}

void begin_exit() {
  Devices *const devices = latest_count;
  if (devices == nullptr || has_fatal_error() || is_forked_child())
    return;
  guarded([&] {
    await_initial_tasks();
    const auto is_busy = [](const LlvmDevice &target) { return target.uses != 0; };
    shutdown::begin([&] { return std::ranges::any_of(devices->targets, is_busy); });
    std::ranges::for_each(devices->targets, &LlvmDevice::begin_exit);
  });
}

/// The count stays once any library has been seen, even at 0: a device that came later would lack
/// the data of the constructs that had run on the host.
Devices &counted() {
  Registry &all = registry();
  const auto is_settled = [&](const Devices *devices) {
    return devices != nullptr && (devices->has_seen_code || devices->change == all.change);
  };
  if (Devices *devices = latest_count.load(std::memory_order_acquire); is_settled(devices))
    return *devices;

  void *default_device = find_in_libomp("omp_get_default_device");
  if (const pid_t process = counting_in; process != 0 && process != process_id())
    fatal_exit(ExitMode::abort,
               explain("a forked child can't use a device",
                       Failure::found(Cause::not_initialized,
                                      "another thread was starting the drivers at the fork",
                                      "fork before the first device construct, or exec")));
  const std::scoped_lock lock(counting_mutex);
  if (is_settled(latest_count))
    return *latest_count;
  counting_in = process_id();
  auto devices = std::make_unique<Devices>();
  devices->default_device = reinterpret_cast<int (*)()>(default_device);
  auto [libraries, change] = all.snapshot();
  devices->change = change;
  devices->has_seen_code = !libraries.empty();
  check_offload_is_enabled(devices->settings, ExitMode::abort);
  if (!libraries.empty() && !devices->settings.offload_is_disabled)
    count(*devices, std::move(libraries));
  // It comes after the drivers' handlers, and so runs before them.
  if (!devices->targets.empty()) {
    std::atexit(begin_exit);
    note_nothing_to_rewrite(devices->settings, "code from Clang or Flang");
  }
  latest_count.store(devices.release(), std::memory_order_release);
  counting_in = 0;
  return *latest_count;
}

/// libomp's destructor follows the libraries' ends, and aborts if another thread asks it anything.
int default_device_at_exit(const Devices &devices) {
  // Each thread has its own default device.
  thread_local constinit std::optional<int> last_answer;
  if (!last_answer || !libraries_are_ending || !shutdown::is_other_thread())
    last_answer = devices.default_device();
  return *last_answer;
}

std::int64_t resolved(const Devices &devices, std::int64_t number) {
  if (number != -1)
    return number;
  if (devices.default_device == nullptr)
    return 0;
  number = shutdown::has_begun() ? default_device_at_exit(devices) : devices.default_device();
  // As the default device's own value, -1 is OpenMP's `omp_initial_device`.
  return number == -1 ? std::ssize(devices.targets) : number;
}

/// Null if the number is not a counted device's.
LlvmDevice *device_of(Devices &devices, std::int64_t number) {
  number = resolved(devices, number);
  return number >= 0 && number < std::ssize(devices.targets) ? &devices.targets[number] : nullptr;
}

/// Each device has its own copy of the program's data, and the host has only one. So the host can
/// take a failed device's place only while no other device, failed or not, is given work.
void admit_work(Devices &devices, LlvmDevice &target) {
  // Of two threads that start on two devices at once, at least one sees the other's mark.
  target.set_work(LlvmDevice::Work::requested);
  for (LlvmDevice &other : devices.targets) {
    if (&other == &target || other.work() == LlvmDevice::Work::none)
      continue;
    if (other.has_fallen_back() || (target.has_fallen_back() && !other.is_out_of_reach()))
      (other.has_fallen_back() ? other : target)
          .refuse_host(fmt::format("the program also uses device {}, and the two need separate "
                                   "copies of its data",
                                   (other.has_fallen_back() ? target : other).number()));
  }
  target.set_work(LlvmDevice::Work::admitted);
}

} // namespace

void unregister_library(const void *descriptor) {
  // The executable is never unmapped, and destructors that come later may have regions.
  const bool is_program = image::is_in_executable(descriptor);
  // A `nowait` construct may be the first, and have yet to start the drivers.
  if (is_program && latest_count == nullptr && !has_fatal_error())
    await_initial_tasks();
  if (shutdown::has_begun())
    libraries_are_ending = true;
  std::shared_ptr<const Library> library;
  {
    const std::scoped_lock lock(registry().mutex);
    Libraries &libraries = registry().libraries;
    const auto found = std::ranges::find_if(
        libraries, [&](const auto &each) { return each->descriptor == descriptor; });
    if (found == libraries.end())
      return;
    library = *found;
    if (!is_program)
      libraries.erase(found);
  }
  if (Devices *devices = latest_count; devices != nullptr && !has_fatal_error())
    for (LlvmDevice &target : devices->targets)
      target.unload(*library, is_program || shutdown::has_begun());
}

int device_count() { return static_cast<int>(counted().targets.size()); }

bool offload_is_disabled() { return counted().settings.offload_is_disabled; }

std::string unique_id(int number) {
  LlvmDevice &target = counted().targets[number];
  if (!target.is_gpu())
    return fmt::format("DEVICE-{}", number);
  const Identity *const identity = target.identity().value_or(nullptr);
  return identity != nullptr && !identity->unique_id.empty() ? identity->unique_id
                                                             : "GPU-" + target.info().pci_address;
}

DeviceUse find_target(std::int64_t number, Purpose purpose) {
  Devices &devices = counted();
  const std::int64_t count = std::ssize(devices.targets);
  if (count == 0) {
    // The cause has been printed.
    if (devices.settings.offload_is_mandatory) {
      print_mandatory_failure();
      fatal_exit(
          ExitMode::abort,
          "a device construct can't run: OMP_TARGET_OFFLOAD is mandatory, and there is no device");
    }
    return nullptr;
  }
  const bool is_default = number == -1;
  number = resolved(devices, number);
  if (number == count) {
    if (purpose == Purpose::region)
      check_device_number(number, is_default, static_cast<int>(count), devices.settings,
                          ExitMode::abort);
    return nullptr;
  }
  if (number < 0 || number > count) {
    // LLVM's form, which users' scripts match.
    fmt::print(
        stderr,
        "omptarget fatal error {0}: Device number '{0}' out of range, only {1} devices available\n",
        number, count);
    fatal_exit(ExitMode::abort);
  }
  LlvmDevice &target = devices.targets[number];
  // The exit sets the phase and then reads the count, so one of the two sees the other.
  DeviceUse use = begin_use(target);
  if (is_forked_child() || shutdown::has_begun()) {
    use.reset();
    target.check_reach();
    use = begin_use(target);
  }
  if (!target.is_up_to(registry().change.load(std::memory_order_acquire)))
    target.catch_up();
  if (purpose >= Purpose::work && target.work() != LlvmDevice::Work::admitted)
    admit_work(devices, target);
  if (target.has_fallen_back())
    return nullptr;
  if (purpose != Purpose::query)
    target.await_streams();
  return use;
}

void require_real_device(std::int64_t number, std::string_view feature) {
  if (LlvmDevice *target = device_of(counted(), number);
      target != nullptr && target->has_fallen_back())
    target->refuse_host(fmt::format("the program uses {}, which needs the GPU", feature));
}

bool is_inherited(std::int64_t number) {
  Devices *const devices = is_forked_child() ? latest_count.load() : nullptr;
  if (devices == nullptr)
    return false;
  const LlvmDevice *const target = device_of(*devices, number);
  return target != nullptr && target->is_inherited();
}

} // namespace gangway::llvm

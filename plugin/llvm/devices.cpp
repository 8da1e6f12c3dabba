#include "plugin/llvm/devices.hpp"

#include "plugin/runtime/bypass.hpp"
#include "plugin/process/shutdown.hpp"
#include "plugin/process/fatal.hpp"
#include "plugin/os/log.hpp"
#include "plugin/runtime/requirements.hpp"
#include "plugin/runtime/select_devices.hpp"
#include "plugin/image/loaded_objects.hpp"
#include "plugin/llvm/entry/entry_point.hpp"
#include "plugin/llvm/libomp/libomp.hpp"
#include "plugin/llvm/offload_device.hpp"
#include "plugin/llvm/libomp/ompt.hpp"
#include "plugin/llvm/mapping/info_log.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>

namespace gangway::llvm {
namespace {

/// What one count found. Never destroyed.
struct Devices {
  const Settings &settings = process_settings(abort_with);
  const ErrorHandler errors{settings.policy};
  std::array<Count, 2> counts;
  std::deque<Slot> slots;
  /// The change to the libraries that it has seen.
  std::uint64_t change = 0;
  bool has_seen_code = false;
  int (*default_device)() = nullptr;
};

/// Never destroyed: libraries are unregistered by exit handlers.
struct Registry {
  /// Guards the libraries and the clauses. It is taken inside `dlopen`, so nothing blocks under it.
  std::mutex mutex;
  Libraries libraries;
  std::atomic<std::int64_t> clauses{0};
  /// Grows when a library is registered.
  std::atomic<std::uint64_t> change{1};

  std::mutex counting_mutex;
  /// The process in which that was last taken, while it is held.
  std::atomic<pid_t> counting_in{0};
  std::atomic<Devices *> devices{nullptr};
  /// One has been unregistered during the exit.
  std::atomic<bool> libraries_are_ending{false};

  std::pair<Libraries, std::uint64_t> snapshot() {
    const std::scoped_lock lock(mutex);
    return {libraries, change};
  }
};

Registry &registry() {
  static Registry *const instance = [] {
    // A child unregisters its libraries when it ends.
    const auto unlock = [] { registry().mutex.unlock(); };
    pthread_atfork([] { registry().mutex.lock(); }, unlock, unlock);
    return std::make_unique<Registry>().release();
  }();
  return *instance;
}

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
  watch_for_forks();
  shutdown::prepare();
  devices.counts = select_devices({.settings = devices.settings,
                              .errors = devices.errors,
                              .may_use = may_use,
                              .suits = suits,
                              .has_other_device = suits_host,
                              .die = abort_with});

  Place place{.count = static_cast<int>(devices.counts[0].devices.size() +
                                        devices.counts[1].devices.size()) +
                       (suits_host ? host_devices : 0)};
  for (Count &vendor : devices.counts)
    for (const DeviceInfo &gpu : vendor.devices) {
      devices.slots.emplace_back(place, gpu, vendor.driver.get(), devices.settings, devices.errors);
      log_device(place.number++, gpu);
    }
  const DeviceInfo host{.name = "the host",
                         .memory_bytes =
                             std::uint64_t(sysconf(_SC_PHYS_PAGES)) * sysconf(_SC_PAGESIZE)};
  for (; place.number < place.count; ++place.number)
    devices.slots.emplace_back(place, host, nullptr, devices.settings, devices.errors);
}

void begin_exit() {
  Devices *const devices = registry().devices;
  if (devices == nullptr || has_fatal_error() || is_forked_child())
    return;
  guarded([&] {
    await_initial_tasks();
    shutdown::begin([&] { return std::ranges::any_of(devices->slots, &Slot::is_busy); });
    std::ranges::for_each(devices->slots, &Slot::begin_exit);
  });
}

/// The count stays once any library has been seen, even at 0: a device that came later would lack
/// the data of the constructs that had run on the host.
Devices &counted() {
  Registry &all = registry();
  const auto is_settled = [&](const Devices *devices) {
    return devices != nullptr && (devices->has_seen_code || devices->change == all.change);
  };
  if (Devices *devices = all.devices.load(std::memory_order_acquire); is_settled(devices))
      [[likely]]
    return *devices;

  void *default_device = find_in_libomp("omp_get_default_device");
  if (const pid_t process = all.counting_in; process != 0 && process != getpid())
    abort_with(explain("a forked child can't use a device",
                       Failure::found(Cause::not_initialized,
                                      "another thread was starting the drivers at the fork",
                                      "fork before the first device construct, or exec")));
  const std::scoped_lock lock(all.counting_mutex);
  if (is_settled(all.devices))
    return *all.devices;
  all.counting_in = getpid();
  auto devices = std::make_unique<Devices>();
  devices->default_device = reinterpret_cast<int (*)()>(default_device);
  auto [libraries, change] = all.snapshot();
  devices->change = change;
  devices->has_seen_code = !libraries.empty();
  check_offload_is_enabled(devices->settings, abort_with);
  if (!libraries.empty() && !devices->settings.offload_is_disabled)
    count(*devices, std::move(libraries));
  // It comes after the drivers' handlers, and so runs before them.
  if (!devices->slots.empty())
    std::atexit(begin_exit);
  all.devices.store(devices.release(), std::memory_order_release);
  all.counting_in = 0;
  return *all.devices;
}

/// libomp's destructor follows the libraries' ends, and aborts if another thread asks it anything.
int default_device_at_exit(const Devices &devices) {
  thread_local constinit std::optional<int> last_answer;
  if (!last_answer || !registry().libraries_are_ending || !shutdown::is_bystander())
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
  return number == -1 ? std::ssize(devices.slots) : number;
}

/// Null if the number is not a counted device's.
Slot *slot_of(Devices &devices, std::int64_t number) {
  number = resolved(devices, number);
  return number >= 0 && number < std::ssize(devices.slots) ? &devices.slots[number] : nullptr;
}

/// Each device has its own copy of the program's data, and the host has only one. So the host can
/// take a retired device's place only while no other device, live or retired, is given work.
void admit_work(Devices &devices, Slot &slot) {
  // Of two threads that start on two devices at once, at least one sees the other's mark.
  slot.set_work(Slot::Work::requested);
  for (Slot &other : devices.slots) {
    if (&other == &slot || other.work() == Slot::Work::none)
      continue;
    if (other.is_retired() || (slot.is_retired() && !other.is_out_of_reach()))
      (other.is_retired() ? other : slot)
          .refuse_host(fmt::format("the program also uses device {}, and the two need separate "
                                   "copies of its data",
                                   (other.is_retired() ? slot : other).number()));
  }
  slot.set_work(Slot::Work::admitted);
}

} // namespace

void register_requirements(std::int64_t flags) {
  if (flags == 0)
    return;
  constexpr std::int64_t must_agree =
      reverse_offload_clause | unified_address_clause | shared_memory_clause;
  const std::int64_t before = registry().clauses.fetch_or(flags);
  if (const std::int64_t differing = (before ^ flags) & must_agree; before != 0 && differing != 0) {
    print_inconsistency(requirement_names(as_requirements(differing & -differing)));
    abort_with(
        explain("the program's parts have different requirements",
                Failure::found(Cause::unmet_requirement,
                               fmt::format("only some of them require {}",
                                           requirement_names(as_requirements(differing))),
                               "give every file with device constructs the same `omp requires`")));
  }
}

bool requires_shared_memory() {
  return (registry().clauses.load(std::memory_order_relaxed) & shared_memory_clause) != 0;
}

void register_library(const void *descriptor) {
  auto library = std::make_shared<const Library>(Library::read(descriptor));
  for (const std::int64_t flags : library->requirements)
    register_requirements(flags);
  const std::scoped_lock lock(registry().mutex);
  registry().libraries.push_back(std::move(library));
  ++registry().change;
}

void unregister_library(const void *descriptor) {
  // The executable is never unmapped, and destructors that come later may have regions.
  const bool is_program = image::is_in_executable(descriptor);
  // A `nowait` construct may be the first, and have yet to start the drivers.
  if (is_program && registry().devices == nullptr && !has_fatal_error())
    await_initial_tasks();
  if (shutdown::has_begun())
    registry().libraries_are_ending = true;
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
  if (Devices *devices = registry().devices; devices != nullptr && !has_fatal_error())
    for (Slot &slot : devices->slots)
      slot.unload(*library, is_program || shutdown::has_begun());
}

bool has_library_from_20_or_later() {
  const std::scoped_lock lock(registry().mutex);
  return std::ranges::any_of(registry().libraries,
                             [](const auto &library) { return library->is_from_20_or_later; });
}

int device_count() { return static_cast<int>(counted().slots.size()); }

bool offload_is_disabled() { return counted().settings.offload_is_disabled; }

std::string unique_id(int number) {
  int next = 0;
  for (const Count &vendor : counted().counts)
    for (const DeviceInfo &gpu : vendor.devices)
      if (next++ == number) {
        const std::string id = vendor.driver->identify(gpu.ordinal).value_or(Identity{}).unique_id;
        return id.empty() ? "GPU-" + gpu.pci_address : id;
      }
  return fmt::format("DEVICE-{}", number);
}

Slot *find_target(std::int64_t number, Purpose purpose) {
  Devices &devices = counted();
  const std::int64_t count = std::ssize(devices.slots);
  if (count == 0) {
    // The cause has been printed.
    if (devices.settings.offload_is_mandatory) {
      print_mandatory_failure();
      abort_with(
          "a device construct can't run: OMP_TARGET_OFFLOAD is mandatory, and there is no device");
    }
    return nullptr;
  }
  const bool is_default = number == -1;
  number = resolved(devices, number);
  if (number == count) {
    if (purpose == Purpose::region)
      check_device_number(number, is_default, static_cast<int>(count), devices.settings,
                          abort_with);
    return nullptr;
  }
  if (number < 0 || number > count) [[unlikely]] {
    // LLVM's form, which users' scripts match.
    fmt::print(
        stderr,
        "omptarget fatal error {0}: Device number '{0}' out of range, only {1} devices available\n",
        number, count);
    abort_with({});
  }
  Slot &slot = devices.slots[number];
  if (is_forked_child() || shutdown::has_begun()) [[unlikely]]
    slot.check_reach();
  if (!slot.is_up_to(registry().change.load(std::memory_order_acquire))) [[unlikely]]
    slot.catch_up([] { return registry().snapshot(); });
  if (purpose >= Purpose::work && slot.work() != Slot::Work::admitted) [[unlikely]]
    admit_work(devices, slot);
  if (slot.is_retired())
    return nullptr;
  if (purpose != Purpose::query)
    slot.await_streams();
  return &slot;
}

bool is_accessible(const Slot &target, DeviceRange range) {
  std::deque<Slot> &slots = counted().slots;
  Slot &slot = slots[target.number()];
  // A vendor's pinned memory reaches all of its GPUs.
  const auto shares = [&](Slot &other) {
    return other.is_gpu() == slot.is_gpu() && other.info().vendor == slot.info().vendor &&
           other.shares(range);
  };
  return slot.info().reaches_host_memory || slot.owns(range) || std::ranges::any_of(slots, shares);
}

void require_real_device(std::int64_t number, std::string_view feature) {
  if (Slot *slot = slot_of(counted(), number); slot != nullptr && slot->is_retired())
    slot->refuse_host(fmt::format("the program uses {}, which needs the GPU", feature));
}

bool is_inherited(std::int64_t number) {
  Devices *const devices = is_forked_child() ? registry().devices.load() : nullptr;
  if (devices == nullptr) [[likely]]
    return false;
  const Slot *const slot = slot_of(*devices, number);
  return slot != nullptr && slot->is_inherited();
}

void abort_with(std::string_view report) {
  if (report.empty())
    report_device_exit(1);
  else
    report_fatal(report);
  abort_process();
}

} // namespace gangway::llvm

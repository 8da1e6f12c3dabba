// The functions that libgomp 11 to 16 look up in a plugin for OpenMP.
#include "plugin/gcc/acc_prof.hpp"
#include "plugin/gcc/entry/entry_point.hpp"
#include "plugin/gcc/libgomp/construct.hpp"
#include "plugin/os/log.hpp"

#include <cstdlib>

namespace gangway::gcc {
namespace {

/// An entry of the table that `load_image` returns.
using AddressPair = std::array<std::uintptr_t, 2>;

/// A copy that libgomp frees.
template <class T>
T *for_libgomp(const std::vector<T> &items) {
  auto *const copy = static_cast<T *>(std::calloc(items.size(), sizeof(T)));
  if (copy == nullptr)
    throw std::bad_alloc();
  std::ranges::copy(items, copy);
  return copy;
}

void send_event(const GccDevice &target, AccProfiler::Event event, DevicePointer start,
                std::size_t bytes) {
  if (devices().uses_openacc.load(std::memory_order_relaxed))
    AccProfiler(target).data(event, start, bytes);
}

Region *region_on(const OffloadDevice &target) {
  return Construct::current_region(target.device());
}

void run_in_background(int device, void *outlined, void *variables, void **arguments,
                       void *task) noexcept {
  devices().defer(
      device, {static_cast<OutlinedRegion *>(outlined), variables, Request::read(arguments), task});
}

} // namespace

GANGWAY_GCC_ENTRY(unsigned, version)() noexcept {
  return devices().meet(__builtin_return_address(0));
}
GANGWAY_GCC_ENTRY(const char *, get_name)() noexcept {
  return devices().vendor == Vendor::cuda ? "nvptx" : "gcn";
}
GANGWAY_GCC_ENTRY(int, get_type)() noexcept { return devices().vendor == Vendor::cuda ? 5 : 8; }
/// The bits are for OpenMP and OpenACC.
GANGWAY_GCC_ENTRY(unsigned, get_caps)() noexcept { return 4 | 8; }
GANGWAY_GCC_ENTRY(int, get_num_devices)(unsigned requirements) noexcept {
  return devices().count(requirements);
}

GANGWAY_GCC_ENTRY(bool, init_device)(int device) noexcept {
  watch_exit(false);
  return devices().perform(devices()[device], [](GccDevice &target) { return target.open(); });
}

GANGWAY_GCC_ENTRY(bool, fini_device)(int device) noexcept {
  if (devices()[device].is_inherited())
    return true;
  devices().drain(device);
  if (has_fatal_error())
    Devices::exit_if_others_run();
  // False would add libgomp's complaint, and a second exit, to a process that is already ending.
  return has_fatal_error() || devices().perform(devices()[device], [&](GccDevice &target) {
    return target.close(devices().uses_openacc);
  });
}

GANGWAY_GCC_ENTRY(int, load_image)(int device, unsigned version, const void *image,
                                   AddressPair **table, std::uint64_t **callers,
                                   const std::uint64_t *indirect_functions) noexcept {
  // What an older libgomp does not pass holds garbage.
  const LoadedImage::Needs needs{devices().libgomp.release >= 13 && callers != nullptr,
                                 devices().libgomp.release >= 14 ? indirect_functions : nullptr};
  int entries = -1;
  devices().perform(devices()[device], [&](GccDevice &target) -> Result<> {
    const LoadedImage &loaded = *GANGWAY_TRY(target.load(version, image, needs));
    std::vector<AddressPair> pairs;
    const auto add = [&](std::uintptr_t start, std::size_t size) {
      pairs.push_back({start, start + size});
    };
    for (const OutlinedRegion &outlined : loaded.regions)
      add(reinterpret_cast<std::uintptr_t>(&outlined), 1);
    for (const DeviceRange &variable : loaded.variables)
      add(address_of(variable.start), variable.size);
    // libgomp 11 refuses a table with this entry, and 12 is never given those variables.
    if (devices().libgomp.release >= 13)
      add(address_of(loaded.control_variables.start), loaded.control_variables.size);
    *table = for_libgomp(pairs);
    if (needs.reverse_offload)
      *callers = loaded.callers.empty() ? nullptr : for_libgomp(loaded.callers);
    entries = static_cast<int>(pairs.size());
    return {};
  });
  return entries;
}

GANGWAY_GCC_ENTRY(bool, unload_image)(int device, unsigned, const void *image) noexcept {
  // Never false: libgomp would exit holding a lock that the program's destructors need. After a
  // failure the process ends at its next use of a device, or at exit.
  devices().drain(device);
  if (!has_fatal_error() && !devices()[device].is_inherited())
    devices().perform(devices()[device], [&](GccDevice &target) { return target.unload(image); });
  return true;
}

GANGWAY_GCC_ENTRY(void *, alloc)(int device, std::size_t bytes) noexcept {
  void *pointer = nullptr;
  devices().perform_with_batch(devices()[device], [&](GccDevice &target) -> Result<> {
    GANGWAY_TRY(target.batch.flush_for_allocation());
    const Construct *const construct = Construct::current();
    const bool is_for_program = construct != nullptr && construct->kind == Kind::allocate;
    const bool is_for_mapping = construct != nullptr && !is_for_program;
    // libgomp adds at least this much to align the block, which is aligned already.
    constexpr std::size_t slack = alignof(void *) - 1;
    const bool is_trimmed = target.device().is_checked() && bytes > slack && is_for_mapping;
    const Result<DevicePointer> start = target.device_for_data().allocator.allocate(
        is_trimmed ? bytes - slack : bytes, region_on(target));
    if (start) {
      send_event(target, AccProfiler::Event::allocation, *start, bytes);
      pointer = reinterpret_cast<void *>(address_of(*start));
      return {};
    }
    // The program may find out for itself that this much is not to be had. Where the purpose is
    // not known, libgomp ends the process if it is a mapping.
    if (!returns_null(start.error()) || is_for_mapping)
      return std::unexpected(start.error());
    log(is_for_program ? LogLevel::info : LogLevel::warn,
        explain("the allocation returns NULL", start.error()));
    return {};
  });
  return pointer;
}

GANGWAY_GCC_ENTRY(bool, free)(int device, void *pointer) noexcept {
  if (devices()[device].is_inherited())
    return true;
  return devices().perform_with_batch(devices()[device], [&](GccDevice &target) -> Result<> {
    GANGWAY_TRY(target.device().user_queues.drain());
    send_event(target, AccProfiler::Event::release, on_device(pointer), 0);
    return target.batch.release(on_device(pointer));
  });
}

GANGWAY_GCC_ENTRY(bool, host2dev)(int device, void *to, const void *from,
                                  std::size_t bytes) noexcept {
  return devices().perform_with_batch(devices()[device], [&](GccDevice &target) -> Result<> {
    GANGWAY_TRY(target.abi().check_write(on_device(to), from));
    GANGWAY_TRY(target.check_addresses(to, from, bytes));
    GANGWAY_TRY(target.device_for_data().user_queues.drain());
    return target.batch.upload(on_device(to), from, bytes);
  });
}

GANGWAY_GCC_ENTRY(bool, dev2host)(int device, void *to, const void *from,
                                  std::size_t bytes) noexcept {
  return devices().perform_with_batch(devices()[device], [&](GccDevice &target) -> Result<> {
    GANGWAY_TRY(target.check_addresses(from, to, bytes));
    GANGWAY_TRY(target.device_for_data().user_queues.drain());
    return target.batch.download(to, on_device(from), bytes);
  });
}

GANGWAY_GCC_ENTRY(bool, dev2dev)(int device, void *to, const void *from,
                                 std::size_t bytes) noexcept {
  return devices().perform(devices()[device], [&](GccDevice &target) -> Result<> {
    GANGWAY_TRY(target.abi().check_write(on_device(to), nullptr));
    GANGWAY_TRY(target.device().user_queues.drain());
    const Attachment attachment =
        devices().libgomp.device_copy_selects_gpu ? Attachment::lasting : Attachment::temporary;
    return target.device_for_data().transfers.copy(on_device(to), on_device(from), bytes,
                                                   attachment);
  });
}

GANGWAY_GCC_ENTRY(bool, memset)(int device, void *to, int value, std::size_t bytes) noexcept {
  return devices().perform(devices()[device], [&](GccDevice &target) -> Result<> {
    GANGWAY_TRY(target.abi().check_write(on_device(to), nullptr));
    GANGWAY_TRY(target.device().user_queues.drain());
    return target.device_for_data().transfers.fill(on_device(to), static_cast<unsigned char>(value),
                                                   bytes);
  });
}

/// Never false: libgomp would run the host version on stale data, and then copy over its results.
GANGWAY_GCC_ENTRY(bool, can_run)(void *outlined) noexcept {
  GccDevice &target = GccDevice::of(*static_cast<OutlinedRegion *>(outlined));
  Construct *const construct = Construct::current();
  // A deferred region's task asks before its kernel and again after it, and so has no bounds.
  if (devices().runs_in_background && presence() == Presence::absent) {
    set_in_task(true);
    Devices::yield_to_exit(target);
  } else if (presence() != Presence::absent && construct->kind == Kind::region &&
             !(devices().runs_in_background &&
               (construct->is_nowait || construct->has_dependences))) {
    set_presence(Presence::inside);
    construct->region.emplace();
    construct->region_device = &target.device();
  }
  region_calls_due -= devices().runs_in_background ? 1 : 0;
  return true;
}

GANGWAY_GCC_ENTRY(void, run)(int, void *outlined, void *variables, void **arguments) noexcept {
  if (Construct *const construct = Construct::current())
    construct->has_run = true;
  region_calls_due -= devices().runs_in_background ? 1 : 0;
  auto *const own = static_cast<OutlinedRegion *>(outlined);
  devices().run({own, variables, Request::read(arguments), nullptr, region_on(*own->target)});
}

/// The resolver that `dlsym` runs. With null, libgomp runs `nowait` regions as ordinary ones.
GANGWAY_GCC_ENTRY(decltype(&run_in_background), async_run)() noexcept {
  // A bad setting is reported when the devices are counted.
  const Settings settings = Settings::from_environment().value_or(Settings{});
  const Libgomp &libgomp = devices().libgomp;
  devices().runs_in_background = settings.overlap_nowait && !settings.plain &&
                                 libgomp.complete_task != nullptr &&
                                 libgomp.target_ext != nullptr && libgomp.nesting_level != nullptr;
  return devices().runs_in_background ? run_in_background : nullptr;
}

} // namespace gangway::gcc

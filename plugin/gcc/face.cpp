// Translates libgomp's calls, and carries out fatal verdicts in the way that its locks allow.
#include "plugin/gcc/face.hpp"

#include "plugin/core/background.hpp"
#include "plugin/core/ending.hpp"
#include "plugin/core/report.hpp"
#include "plugin/gcc/call_stack.hpp"
#include "plugin/gcc/counting.hpp"
#include "plugin/gcc/lookout.hpp"
#include "plugin/gcc/parts.hpp"
#include "plugin/gcc/profiling.hpp"
#include "plugin/image/loaded_objects.hpp"
#include "plugin/record/recorder.hpp"

#include <cstdlib>
#include <utility>

namespace gangway::gcc {
namespace {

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

/// A copy that libgomp frees.
template <class T>
T *for_libgomp(const std::vector<T> &items) {
  auto *const copy = static_cast<T *>(std::calloc(items.size(), sizeof(T)));
  if (copy == nullptr)
    throw std::bad_alloc();
  std::ranges::copy(items, copy);
  return copy;
}

/// A region that is to be run.
struct Job {
  void *region = nullptr;
  void *variables = nullptr;
  Request request;
  /// For a `nowait` region: libgomp's, to be reported complete.
  void *task = nullptr;
};

/// What the two faces share.
struct Runtime {
  std::once_flag counted;
  std::unique_ptr<const Process> process;
  std::array<Count, 2> counts;
  /// libgomp numbers devices in the order in which its plugins count them.
  std::atomic<int> devices_so_far{0};
};

class GccFace final : public Face {
public:
  GccFace(Runtime &runtime, Count &count) : runtime_(runtime), count_(count) {}

  unsigned version(Caller caller) noexcept override {
    devices_.libgomp = Libgomp::holding(caller.return_address);
    // A newer libgomp may give up on the plugin before it asks for the count.
    if (devices_.libgomp.release > Libgomp::newest_release)
      count_devices(0);
    return devices_.libgomp.interface_version();
  }

  int count_devices(unsigned requirements) noexcept override {
    if (!devices_.libgomp.is_in_static_program)
      return count_once(requirements);
    turn_away_static_program();
    return 0;
  }

  /// It is not inlined, since a static program must not get to its thread-local variables.
  [[gnu::noinline]] int count_once(unsigned requirements) noexcept try {
    std::call_once(runtime_.counted, [&] {
      const Settings &settings = process_settings(die);
      // libgomp 12 passes no argument.
      runtime_.process =
          std::make_unique<Process>(devices_.libgomp, settings, Judge(settings.policy),
                                    devices_.libgomp.release >= 13 ? requirements : 0);
      watch_for_forks();
      closing::prepare();
      runtime_.counts = gcc::count_devices(*runtime_.process);
    });
    // libgomp indexes its devices by the answer, so it must never change.
    std::call_once(counted_, [&] {
      devices_.process = runtime_.process.get();
      for (const DeviceFacts &device : count_.devices) {
        const int number = runtime_.devices_so_far++;
        devices_.slots.push_back(
            std::make_unique<Slot>(number, device, *count_.driver, *runtime_.process));
        backgrounds_.emplace_back([this](const Job &job) { run_job(job); });
        log_device(number, device);
      }
      post_lookout(devices_);
    });
    return count_.unmet ? -1 : static_cast<int>(devices_.slots.size());
  } catch (const std::bad_alloc &) {
    die(out_of_host_memory);
  }

  bool open(int device) noexcept override {
    watch_exit_and_forks();
    devices_.registrations.note_opening(devices_.libgomp);
    return devices_.perform(devices_[device], [](Slot &slot) { return slot.open(); });
  }

  bool close(int device) noexcept override {
    if (devices_[device].is_inherited())
      return true;
    note_close();
    drain(device);
    if (is_doomed())
      end_now_if_others_run();
    // False would add libgomp's complaint, and a second exit, to a process that is already ending.
    return is_doomed() || devices_.perform(devices_[device], [&](Slot &slot) {
      return slot.close(devices_.uses_openacc);
    });
  }

  int load(int device, unsigned version, const void *image, AddressPair **table,
           std::uint64_t **callers, const std::uint64_t *indirect_functions) noexcept override {
    // What an older libgomp does not pass holds garbage.
    const LoadedImage::Needs needs{devices_.libgomp.release >= 13 && callers != nullptr,
                                   devices_.libgomp.release >= 14 ? indirect_functions : nullptr};
    int entries = -1;
    devices_.perform(devices_[device], [&](Slot &slot) -> Result<> {
      const LoadedImage &loaded = *GANGWAY_TRY(slot.load(version, image, needs));
      GANGWAY_TRY(devices_.registrations.note_loaded(image, slot.facts(), *runtime_.process));
      std::vector<AddressPair> pairs;
      const auto add = [&](std::uintptr_t start, std::size_t size) {
        pairs.push_back({start, start + size});
      };
      for (const Region &region : loaded.regions)
        add(reinterpret_cast<std::uintptr_t>(&region), 1);
      for (const DeviceRange &variable : loaded.variables)
        add(address_of(variable.start), variable.size);
      // libgomp 11 refuses a table with this entry, and 12 is never given those variables.
      if (devices_.libgomp.release >= 13)
        add(address_of(loaded.control_variables.start), loaded.control_variables.size);
      *table = for_libgomp(pairs);
      if (needs.reverse_offload)
        *callers = loaded.callers.empty() ? nullptr : for_libgomp(loaded.callers);
      entries = static_cast<int>(pairs.size());
      return {};
    });
    return entries;
  }

  bool unload(int device, const void *image) noexcept override {
    // Never false: libgomp would exit holding a lock that the program's destructors need. After a
    // failure the process is doomed, and ends at its next use of a device or at exit.
    drain(device);
    if (!is_doomed() && !devices_[device].is_inherited())
      devices_.perform(devices_[device], [&](Slot &slot) {
        devices_.registrations.note_unloaded(image);
        return slot.unload(image);
      });
    return true;
  }

  [[gnu::flatten]] void *allocate(int device, std::size_t bytes, Caller caller) noexcept override {
    void *pointer = nullptr;
    devices_.perform(devices_[device], [&](Slot &slot) -> Result<> {
      if (!slot.device().is_preparing_region()) {
        ++this_thread().lasting_allocations;
        devices_.late_libraries.note_lasting_data(1);
        GANGWAY_TRY(devices_.late_libraries.check(slot.facts(), *runtime_.process));
      }
      // libgomp adds at least this much to align the block, which is aligned already.
      constexpr std::size_t slack = alignof(void *) - 1;
      const bool is_trimmed = slot.device().is_checked() && bytes > slack && is_for_mapping(caller);
      const Result<DevicePointer> start = slot.allocate(is_trimmed ? bytes - slack : bytes);
      if (start) [[likely]] {
        profile(slot, Profiler::Event::allocation, *start, bytes);
        pointer = reinterpret_cast<void *>(address_of(*start));
        return {};
      }
      // The program may find out for itself that this much is not to be had.
      if (!lacks_memory(start.error()) || is_for_mapping(caller))
        return std::unexpected(start.error());
      log(LogLevel::info, explain("the allocation returns NULL", start.error()));
      return {};
    });
    return pointer;
  }

  [[gnu::flatten]] bool release(int device, void *pointer) noexcept override {
    if (devices_[device].is_inherited()) [[unlikely]]
      return true;
    return devices_.perform(devices_[device], [&](Slot &slot) -> Result<> {
      GANGWAY_TRY(slot.queues().drain());
      profile(slot, Profiler::Event::release, on_device(pointer), 0);
      return slot.device().release(on_device(pointer));
    });
  }

  [[gnu::flatten]] bool upload(int device, void *to, const void *from,
                               std::size_t bytes) noexcept override {
    return devices_.perform(devices_[device], [&](Slot &slot) -> Result<> {
      GANGWAY_TRY(slot.check_write(on_device(to), from));
      GANGWAY_TRY(slot.check_addresses(to, from, bytes));
      GANGWAY_TRY(slot.queues().drain());
      record::note_item(slot.number(), record::Direction::up, from, bytes);
      return slot.device_for_data().upload(on_device(to), from, bytes);
    });
  }

  [[gnu::flatten]] bool download(int device, void *to, const void *from, std::size_t bytes,
                                 Caller caller) noexcept override {
    return devices_.perform(devices_[device], [&](Slot &slot) -> Result<> {
      if (slot.device().is_finishing_region() &&
          !is_within_same_construct(this_thread().last_run, caller))
        Device::end_region();
      if (!slot.device().is_finishing_region())
        GANGWAY_TRY(devices_.late_libraries.check(slot.facts(), *runtime_.process));
      GANGWAY_TRY(slot.check_addresses(from, to, bytes));
      GANGWAY_TRY(slot.queues().drain());
      Result<> copied = slot.device_for_data().download(to, on_device(from), bytes);
      if (record::Recorder::get() != nullptr && copied) [[unlikely]]
        record::note_item(slot.number(), record::Direction::down, to, bytes);
      return copied;
    });
  }

  bool copy(int device, void *to, const void *from, std::size_t bytes) noexcept override {
    return devices_.perform(devices_[device], [&](Slot &slot) -> Result<> {
      GANGWAY_TRY(slot.check_write(on_device(to), nullptr));
      GANGWAY_TRY(slot.queues().drain());
      const Attachment attachment =
          devices_.libgomp.device_copy_selects_gpu ? Attachment::lasting : Attachment::temporary;
      return slot.device_for_data().copy(on_device(to), on_device(from), bytes, attachment);
    });
  }

  bool fill(int device, void *to, int value, std::size_t bytes) noexcept override {
    return devices_.perform(devices_[device], [&](Slot &slot) -> Result<> {
      GANGWAY_TRY(slot.check_write(on_device(to), nullptr));
      GANGWAY_TRY(slot.queues().drain());
      return slot.device_for_data().fill(on_device(to), static_cast<unsigned char>(value), bytes);
    });
  }

  [[gnu::flatten]] void begin_region(void *region, Caller caller) noexcept override {
    // A `nowait` region's task asks before its kernel and again after it, and the calls look alike.
    // The second would leave this thread's next uploads in flight, so neither begins a region.
    this_thread().lasting_allocations = 0;
    if (caller.return_address != this_thread().last_begun && runs_in_background_ &&
        !is_called_by(caller, reinterpret_cast<const void *>(devices_.libgomp.target_ext))) {
      Device::end_region();
      Devices::yield_to_exit(*static_cast<Region *>(region)->slot);
      return;
    }
    this_thread().last_begun = caller.return_address;
    static_cast<Region *>(region)->slot->device().begin_region();
  }

  [[gnu::flatten]] void run(void *region, void *variables, void **arguments,
                            Caller caller) noexcept override {
    this_thread().last_run = caller;
    run_job({region, variables, Request::read(arguments)});
  }

  bool can_run_in_background() noexcept override {
    // A bad setting is reported when the devices are counted.
    const Settings settings = Settings::from_environment().value_or(Settings{});
    runs_in_background_ =
        settings.overlap_nowait && !settings.plain && devices_.libgomp.complete_task != nullptr &&
        devices_.libgomp.target_ext != nullptr && devices_.libgomp.nesting_level != nullptr;
    return runs_in_background_;
  }

  void run_in_background(int device, void *region, void *variables, void **arguments,
                         void *task) noexcept override try {
    devices_.late_libraries.note_lasting_data(-std::exchange(this_thread().lasting_allocations, 0));
    if (devices_.libgomp.nesting_level() == 0)
      warn_of_makeshift_team();
    const Job job{region, variables, Request::read(arguments), task};
    Job deferred = job;
    deferred.request.words = nullptr;
    deferred.request.in_background = true;
    // A host version needs the stack of one of the program's threads, and a child has none of ours.
    if (is_doomed() || static_cast<Region *>(region)->host_version != nullptr ||
        runtime_.process->judge.in_forked_child() || !backgrounds_[device].submit(deferred))
      run_job(job);
  } catch (const std::bad_alloc &) {
    die(out_of_host_memory);
  }

  OpenAccFace &openacc() noexcept override { return *openacc_; }
  MemoryFace &memory() noexcept override { return *memory_; }
  InteropFace &interop() noexcept override { return *interop_; }

private:
  /// Unless a tool watches, `acc_malloc` jumps to the plugin, and so seems to call from outside.
  [[gnu::cold, gnu::noinline]] bool is_for_mapping(Caller caller) const {
    const Libgomp &libgomp = devices_.libgomp;
    return !is_called_by(caller, libgomp.entry(Libgomp::Entry::allocate)) &&
           !is_called_by(caller, libgomp.openacc_alloc) &&
           image::are_in_one_segment(caller.return_address, libgomp.own_code);
  }

  void profile(const Slot &slot, Profiler::Event event, DevicePointer start,
               std::size_t bytes) const {
    if (devices_.uses_openacc.load(std::memory_order_relaxed)) [[unlikely]]
      Profiler(devices_.libgomp, slot.facts().vendor).data(event, start, bytes);
  }

  void run_job(const Job &job) noexcept {
    Region &region = *static_cast<Region *>(job.region);
    // The exit waits for the regions of our own threads.
    const bool is_programs_thread = !job.request.in_background;
    if (is_programs_thread)
      Devices::yield_to_exit(*region.slot);
    devices_.perform_or_end(*region.slot, [&](Slot &slot) -> Result<> {
      GANGWAY_TRY(devices_.late_libraries.check(slot.facts(), *runtime_.process));
      GANGWAY_TRY(slot.queues().drain());
      return Devices::blame(slot, region,
                            slot.convention().run(region, job.variables, job.request));
    });
    if (is_programs_thread)
      Devices::yield_to_exit(*region.slot);
    if (job.task != nullptr)
      devices_.libgomp.complete_task(job.task);
  }

  /// Lets the `nowait` regions end that the program has not waited for.
  void drain(int device) {
    if (!runtime_.process->judge.in_forked_child())
      backgrounds_[device].drain();
  }

  Runtime &runtime_;
  Count &count_;
  Devices devices_;
  std::once_flag counted_;
  bool runs_in_background_ = false;
  std::deque<Background<Job>> backgrounds_;
  const std::unique_ptr<OpenAccFace> openacc_ = make_openacc_face(devices_);
  const std::unique_ptr<MemoryFace> memory_ = make_memory_face(devices_);
  const std::unique_ptr<InteropFace> interop_ = make_interop_face(devices_);
};

} // namespace

Face *gangway_private_gcc_face(Target target) noexcept {
  static Runtime &runtime = *std::make_unique<Runtime>().release();
  static const std::array faces{std::make_unique<GccFace>(runtime, runtime.counts[0]).release(),
                                std::make_unique<GccFace>(runtime, runtime.counts[1]).release()};
  return faces[target == Target::nvptx ? 0 : 1];
}

} // namespace gangway::gcc

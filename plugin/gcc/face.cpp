// Translates libgomp's calls, and carries out fatal verdicts in the way that its locks allow.
#include "plugin/gcc/face.hpp"

#include "plugin/core/ending.hpp"
#include "plugin/core/report.hpp"
#include "plugin/gcc/background.hpp"
#include "plugin/gcc/bystanders.hpp"
#include "plugin/gcc/call_stack.hpp"
#include "plugin/gcc/counting.hpp"
#include "plugin/gcc/late_libraries.hpp"
#include "plugin/gcc/slot.hpp"

#include <unistd.h>

#include <cstdlib>
#include <utility>

namespace gangway::gcc {
namespace {

/// In one variable, since finding each costs a call.
struct ThreadState {
  bool is_noted = false;
  /// Where its last region was begun from, and run from.
  const void *last_begun = nullptr;
  Caller last_run{};
  /// Its allocations outside a region since `can_run`. They may prove to be a task's.
  std::int64_t lasting_allocations = 0;
};
thread_local constinit ThreadState this_thread;

DevicePointer on_device(const void *pointer) {
  return DevicePointer{reinterpret_cast<std::uint64_t>(pointer)};
}

constexpr std::string_view out_of_host_memory =
    "the host has no memory left\n  cause: an allocation failed\n  cure:  ask the scheduler for "
    "more memory";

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
    libgomp_ = Libgomp::holding(caller.return_address);
    return libgomp_.interface_version();
  }

  int count_devices(unsigned requirements) noexcept override try {
    std::call_once(runtime_.counted, [&] {
      const Settings &settings = process_settings(die);
      // libgomp 12 passes no argument.
      runtime_.process = std::make_unique<Process>(libgomp_, settings, Judge(settings.policy),
                                                   libgomp_.release >= 13 ? requirements : 0);
      runtime_.counts = gcc::count_devices(*runtime_.process);
    });
    // libgomp indexes its devices by the answer, so it must never change.
    std::call_once(counted_, [&] {
      for (const DeviceFacts &device : count_.devices) {
        const int number = runtime_.devices_so_far++;
        slots_.push_back(
            &all_slots_.emplace_back(number, device, *count_.driver, *runtime_.process));
        backgrounds_.emplace_back([this](const Job &job) { run_job(job); });
        log_device(number, device);
      }
    });
    return count_.unmet ? -1 : static_cast<int>(slots_.size());
  } catch (const std::bad_alloc &) {
    die(out_of_host_memory);
  }

  bool open(int device) noexcept override {
    return perform(*slots_[device], [](Slot &slot) { return slot.open(); });
  }

  bool close(int device) noexcept override {
    drain(device);
    if (is_doomed())
      end_now_if_others_run();
    // False would add libgomp's complaint, and a second exit, to a process that is already ending.
    return is_doomed() || perform(*slots_[device], [](Slot &slot) { return slot.close(); });
  }

  int load(int device, unsigned version, const void *image, AddressPair **table) noexcept override {
    int entries = -1;
    perform(*slots_[device], [&](Slot &slot) -> Result<> {
      const LoadedImage &loaded = *GANGWAY_TRY(slot.load(version, image));
      std::vector<AddressPair> pairs;
      const auto add = [&](std::uintptr_t start, std::size_t size) {
        pairs.push_back({start, start + size});
      };
      for (const Region &region : loaded.regions)
        add(reinterpret_cast<std::uintptr_t>(&region), 1);
      for (const DeviceRange &variable : loaded.variables)
        add(address_of(variable.start), variable.size);
      add(address_of(loaded.control_variables.start), loaded.control_variables.size);
      // libgomp frees it.
      *table = static_cast<AddressPair *>(std::calloc(pairs.size(), sizeof(AddressPair)));
      if (*table == nullptr)
        throw std::bad_alloc();
      std::ranges::copy(pairs, *table);
      entries = static_cast<int>(pairs.size());
      return {};
    });
    return entries;
  }

  bool unload(int device, const void *image) noexcept override {
    // Never false: libgomp would exit holding a lock that the program's destructors need. After a
    // failure the process is doomed, and ends at its next use of a device or at exit.
    drain(device);
    if (!is_doomed())
      perform(*slots_[device], [&](Slot &slot) { return slot.unload(image); });
    return true;
  }

  [[gnu::flatten]] void *allocate(int device, std::size_t bytes, Caller caller) noexcept override {
    void *pointer = nullptr;
    perform(*slots_[device], [&](Slot &slot) -> Result<> {
      if (!slot.device().is_preparing_region()) {
        ++this_thread.lasting_allocations;
        late_libraries_.note_lasting_data(1);
        GANGWAY_TRY(late_libraries_.check(slot.facts(), *runtime_.process));
      }
      const Result<DevicePointer> start = slot.device_for_data().allocate(bytes);
      if (start) [[likely]] {
        pointer = reinterpret_cast<void *>(address_of(*start));
        return {};
      }
      // OpenMP lets the program find out for itself that this much is not to be had.
      const Cause cause = start.error().cause;
      if ((cause != Cause::out_of_memory && cause != Cause::too_large) ||
          !is_called_by(caller, libgomp_.target_alloc))
        return std::unexpected(start.error());
      log(LogLevel::info, explain("omp_target_alloc returns NULL", start.error()));
      return {};
    });
    return pointer;
  }

  [[gnu::flatten]] bool release(int device, void *pointer) noexcept override {
    return perform(*slots_[device],
                   [&](Slot &slot) { return slot.device().release(on_device(pointer)); });
  }

  [[gnu::flatten]] bool upload(int device, void *to, const void *from,
                               std::size_t bytes) noexcept override {
    return perform(*slots_[device], [&](Slot &slot) -> Result<> {
      GANGWAY_TRY(slot.convention().check_write(on_device(to), from));
      return slot.device_for_data().upload(on_device(to), from, bytes);
    });
  }

  [[gnu::flatten]] bool download(int device, void *to, const void *from, std::size_t bytes,
                                 Caller caller) noexcept override {
    return perform(*slots_[device], [&](Slot &slot) -> Result<> {
      if (slot.device().is_finishing_region() &&
          !is_within_same_construct(this_thread.last_run, caller))
        Device::end_region();
      if (!slot.device().is_finishing_region())
        GANGWAY_TRY(late_libraries_.check(slot.facts(), *runtime_.process));
      return slot.device_for_data().download(to, on_device(from), bytes);
    });
  }

  bool copy(int device, void *to, const void *from, std::size_t bytes) noexcept override {
    return perform(*slots_[device], [&](Slot &slot) -> Result<> {
      GANGWAY_TRY(slot.convention().check_write(on_device(to), nullptr));
      return slot.device_for_data().copy(on_device(to), on_device(from), bytes);
    });
  }

  bool fill(int device, void *to, int value, std::size_t bytes) noexcept override {
    return perform(*slots_[device], [&](Slot &slot) -> Result<> {
      GANGWAY_TRY(slot.convention().check_write(on_device(to), nullptr));
      return slot.device_for_data().fill(on_device(to), static_cast<unsigned char>(value), bytes);
    });
  }

  [[gnu::flatten]] void begin_region(void *region, Caller caller) noexcept override {
    // A `nowait` region's task asks before its kernel and again after it, and the calls look alike.
    // The second would leave this thread's next uploads in flight, so neither begins a region.
    this_thread.lasting_allocations = 0;
    if (caller.return_address != this_thread.last_begun && runs_in_background_ &&
        !is_called_by(caller, reinterpret_cast<const void *>(libgomp_.target_ext))) {
      Device::end_region();
      return;
    }
    this_thread.last_begun = caller.return_address;
    static_cast<Region *>(region)->slot->device().begin_region();
  }

  [[gnu::flatten]] void run(void *region, void *variables, void **arguments,
                            Caller caller) noexcept override {
    this_thread.last_run = caller;
    run_job({region, variables, Request::read(arguments)});
  }

  bool can_run_in_background() noexcept override {
    // A bad setting is reported when the devices are counted.
    const Settings settings = Settings::from_environment().value_or(Settings{});
    runs_in_background_ = settings.overlap_nowait && !settings.plain &&
                          libgomp_.complete_task != nullptr && libgomp_.target_ext != nullptr &&
                          libgomp_.nesting_level != nullptr;
    return runs_in_background_;
  }

  void run_in_background(int device, void *region, void *variables, void **arguments,
                         void *task) noexcept override try {
    late_libraries_.note_lasting_data(-std::exchange(this_thread.lasting_allocations, 0));
    if (libgomp_.nesting_level() == 0)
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

private:
  void run_job(const Job &job) noexcept {
    Region &region = *static_cast<Region *>(job.region);
    const bool ran = perform(*region.slot, [&](Slot &slot) -> Result<> {
      GANGWAY_TRY(late_libraries_.check(slot.facts(), *runtime_.process));
      Result<> result = slot.convention().run(region, job.variables, job.request);
      // Another thread is ending the process, and this one must not go on without its results.
      while (!result && slot.device().is_closed())
        pause();
      if (!result && result.error().cause != Cause::kernel_fault)
        result.error().kernel = region.kernel.name;
      return result;
    });
    if (!ran) [[unlikely]] {
      // AMD's runtime may never end a copy that a fault has overtaken, and that thread holds the
      // lock that libgomp's exit handler needs.
      if (region.slot->facts().vendor == Vendor::hsa && region.slot->device().is_copying())
        end_now_if_others_run();
      end_process();
    }
    if (job.task != nullptr)
      libgomp_.complete_task(job.task);
  }

  /// Lets the `nowait` regions end that the program has not waited for.
  void drain(int device) {
    if (!runtime_.process->judge.in_forked_child())
      backgrounds_[device].drain();
  }

  [[gnu::cold, gnu::noinline]] void give_up(const Slot &slot, const Failure &failure) const {
    if (libgomp_.in_parallel != nullptr && libgomp_.in_parallel() != 0)
      note_other_threads();
    if (failure.exit_status)
      doom_with_status(*failure.exit_status);
    else
      doom(slot.explain_fatal(failure));
  }

  /// False, with the process doomed, if the operation fails or an earlier one has.
  template <class Operation>
  bool perform(Slot &slot, Operation operation) const noexcept try {
    if (!this_thread.is_noted) [[unlikely]] {
      this_thread.is_noted = true;
      note_thread();
    }
    if (is_doomed()) [[unlikely]] {
      doom({});
      return false;
    }
    const Result<> result = operation(slot);
    if (result) [[likely]]
      return true;
    give_up(slot, result.error());
    return false;
  } catch (const std::bad_alloc &) {
    doom(out_of_host_memory);
    return false;
  }

  Runtime &runtime_;
  Count &count_;
  Libgomp libgomp_;
  std::once_flag counted_;
  bool runs_in_background_ = false;
  std::deque<Slot> all_slots_;
  /// Quicker to index.
  std::vector<Slot *> slots_;
  std::deque<Background> backgrounds_;
  LateLibraries late_libraries_;
};

} // namespace

Face *gangway_private_gcc_face(Target target) noexcept {
  static Runtime &runtime = *std::make_unique<Runtime>().release();
  static const std::array faces{std::make_unique<GccFace>(runtime, runtime.counts[0]).release(),
                                std::make_unique<GccFace>(runtime, runtime.counts[1]).release()};
  return faces[target == Target::nvptx ? 0 : 1];
}

} // namespace gangway::gcc

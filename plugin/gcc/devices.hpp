#pragma once

#include "plugin/os/thread_pool.hpp"
#include "plugin/process/shutdown.hpp"
#include "plugin/process/fatal.hpp"
#include "plugin/gcc/bystanders.hpp"
#include "plugin/gcc/offload_device.hpp"

namespace gangway::gcc {

inline DevicePointer on_device(const void *pointer) {
  return DevicePointer{reinterpret_cast<std::uint64_t>(pointer)};
}

/// A region that is to be run.
struct Job {
  void *region = nullptr;
  void *variables = nullptr;
  Request request;
  /// For a `nowait` region: libgomp's, to be reported complete.
  void *task = nullptr;
};

/// One plugin's devices, and how a failure on them ends the process. Never destroyed. Thread-safe
/// once the devices are counted.
struct Devices {
  static Devices &of(Vendor vendor);

  const Vendor vendor;
  Libgomp libgomp;
  const Process *process = nullptr;
  std::vector<std::unique_ptr<Slot>> slots;
  /// libgomp defers `nowait` regions.
  bool runs_in_background = false;
  std::atomic<bool> uses_openacc{false};
  /// For each device, the threads that run its deferred regions.
  std::deque<ThreadPool<Job>> nowait_pools;

  /// Takes some address in the libgomp that has loaded the plugin, and gives its interface's
  /// version.
  unsigned meet(const void *caller) noexcept;
  int count(unsigned requirements) noexcept;
  void run(const Job &job) const noexcept;
  void defer(int device, const Job &job) noexcept;
  /// Lets the `nowait` regions end that the program has not waited for.
  void drain(int device);

  Slot &operator[](int device) const { return *slots[device]; }

  /// False, with the process doomed, if the operation fails or an earlier one has.
  template <class Operation>
  bool perform(Slot &slot, Operation operation) const noexcept try {
    note_thread();
    if (has_fatal_error()) [[unlikely]] {
      report_fatal({});
      return false;
    }
    if (slot.is_inherited()) [[unlikely]] {
      give_up(slot, refusal_for_child(process->errors));
      return false;
    }
    const Result<> result = operation(slot);
    if (result) [[likely]]
      return true;
    give_up(slot, result.error());
    return false;
  } catch (const std::bad_alloc &) {
    report_fatal(out_of_host_memory);
    return false;
  }

  /// For a call that can't report failure, and comes with no lock of libgomp's held.
  template <class Operation>
  void perform_or_end(Slot &slot, Operation operation) const noexcept {
    if (!perform(slot, operation)) [[unlikely]]
      end(slot);
  }

  /// Call before and after a region's kernel. Once libgomp has closed the device it copies nothing
  /// back, and the thread must not go on without its results.
  static void yield_to_exit(const Slot &slot) {
    if (slot.is_closed_for_exit() && shutdown::is_bystander()) [[unlikely]]
      shutdown::hold(die_now);
  }

  /// Completes the outcome of a region's launch.
  static Result<> blame(Slot &slot, const Region &region, Result<> result);

private:
  /// It is not inlined, since a static program must not get to its thread-local variables.
  [[gnu::noinline]] int count_once(unsigned requirements) noexcept;
  void give_up(Slot &slot, const Failure &failure) const;
  [[noreturn]] static void end(Slot &slot);
};

/// In the order in which libgomp has had them count, which is that of its device numbers.
inline std::array<std::atomic<Devices *>, 2> counted_plugins;

template <class Predicate>
Slot *find_slot(Predicate predicate) {
  for (const Devices *devices : counted_plugins)
    if (devices != nullptr)
      for (const std::unique_ptr<Slot> &slot : devices->slots)
        if (predicate(*slot))
          return slot.get();
  return nullptr;
}

int count_slots();

} // namespace gangway::gcc

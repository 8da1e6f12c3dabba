#pragma once

#include "plugin/gcc/gcc_device.hpp"
#include "plugin/gcc/libgomp/libgomp.hpp"
#include "plugin/os/thread_pool.hpp"
#include "plugin/process/fatal.hpp"
#include "plugin/process/shutdown.hpp"
#include "plugin/runtime/select_devices.hpp"

namespace gangway::gcc {

/// A region that is to be run.
struct Job {
  OutlinedRegion *outlined = nullptr;
  void *variables = nullptr;
  Request request;
  /// libgomp's task for a `nowait` region, which must be reported complete.
  void *task = nullptr;
  /// Null without the interposer, and for a region that libgomp has deferred.
  Region *region = nullptr;
};

/// One plugin's devices, and how a failure on them ends the process. Never destroyed. Thread-safe
/// once the devices are counted.
struct Devices {
  static Devices &of(Vendor vendor);

  const Vendor vendor;
  Libgomp libgomp;
  const Process *process = nullptr;
  std::vector<std::unique_ptr<GccDevice>> targets;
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

  GccDevice &operator[](int device) const { return *targets[device]; }

  /// False, with a fatal error reported, if the operation fails or an earlier one has.
  template <class Operation>
  bool perform(GccDevice &target, Operation operation) const noexcept {
    return perform_with_batch(target, [&](GccDevice &) -> Result<> {
      GANGWAY_TRY(target.batch.flush());
      return operation(target);
    });
  }

  /// `perform` for an operation that sees to the device's CopyBatch itself.
  template <class Operation>
  bool perform_with_batch(GccDevice &target, Operation operation) const noexcept try {
    note_thread();
    if (has_fatal_error()) {
      report_fatal({});
      return false;
    }
    if (target.is_inherited()) {
      give_up(target, refusal_for_child(process->errors));
      return false;
    }
    const Result<> result = operation(target);
    if (result) [[likely]]
      return true;
    give_up(target, result.error());
    return false;
  } catch (const std::bad_alloc &) {
    report_fatal(out_of_host_memory);
    return false;
  }

  /// `perform` for a call that can't report failure, and comes with no lock of libgomp's held.
  template <class Operation>
  void perform_or_end(GccDevice &target, Operation operation) const noexcept {
    if (!perform(target, operation))
      end(target);
  }

  /// Call before and after a region's kernel. Once libgomp has closed the device it copies nothing
  /// back, and the thread must not go on without its results.
  static void yield_to_exit(const GccDevice &target) {
    if (target.is_closed_for_exit() && shutdown::is_other_thread())
      shutdown::hold(ExitMode::without_handlers);
  }

  /// Runs `launch` for a region, unless the process's end has overtaken it.
  template <class Launch>
  static Result<> run_region(const OutlinedRegion &outlined, Launch launch) {
    GccDevice &target = GccDevice::of(outlined);
    Result<> result = target.run_region(outlined.kernel, launch);
    if (!result) {
      yield_to_exit(target);
      // Another thread is ending the process, and this one must not go on without its results.
      while (target.device().is_closed() && has_fatal_error())
        pause();
    }
    return result;
  }

  /// For a process that has had a fatal error. Once libgomp's exit handler has closed a device,
  /// libgomp runs that device's regions on the host, which lacks the device's data, and another
  /// thread could print such a result. So where there are other threads, this ends the process at
  /// once, and exit handlers from before the first device construct don't run.
  static void exit_if_others_run();

private:
  /// Not inlined, since a static program must not get to thread-local variables.
  [[gnu::noinline]] int count_once(unsigned requirements) noexcept;
  /// Notes a call of the plugin, and learns whether more than one thread makes them.
  static void note_thread();
  void give_up(GccDevice &target, const Failure &failure) const;
  [[noreturn]] static void end(GccDevice &target);
};

/// The plugins, in the order in which libgomp has had them count and numbers their devices.
inline std::array<std::atomic<Devices *>, 2> counted_plugins;

template <class Predicate>
GccDevice *find_device(Predicate predicate) {
  for (const Devices *devices : counted_plugins)
    if (devices != nullptr)
      for (const std::unique_ptr<GccDevice> &target : devices->targets)
        if (predicate(*target))
          return target.get();
  return nullptr;
}

int count_all_devices();

/// Call before a construct returns. It flushes the construct's own CopyBatch, and any on the device
/// that it names, where it may have seen that another thread's data has come or gone. A failure is
/// only reported.
void finish_batches(const Construct &construct, const GccDevice *named);

/// Selects the devices for the objects that the process has loaded. Ends the process where the
/// verdict is fatal, so no lock may be held. Called once.
std::array<Count, 2> count_devices(const Process &process);

/// Says once why a program that is linked with `-static` gets no device, and ends it if the host is
/// forbidden. No driver can be started there, and no thread-local variable be used.
void turn_away_static_program();

/// Registers, once, the exit handler that waits for the threads that are in a construct.
/// `follows_libgomps` says that libgomp has only just registered its own. Otherwise a handler of
/// the program's may run between the two and wait for other threads, so none is shut out.
void watch_exit(bool follows_libgomps);

/// In a forked child: another thread was inside libgomp at the fork, so a lock may be held for
/// ever.
bool may_have_stuck_lock();

} // namespace gangway::gcc

#pragma once

#include "plugin/core/closing.hpp"
#include "plugin/core/ending.hpp"
#include "plugin/gcc/bystanders.hpp"
#include "plugin/gcc/face.hpp"
#include "plugin/gcc/late_libraries.hpp"
#include "plugin/gcc/slot.hpp"

namespace gangway::gcc {

/// In one variable, since finding each costs a call.
struct ThreadState {
  bool is_noted = false;
  /// Where its last region was begun from, and run from.
  const void *last_begun = nullptr;
  Caller last_run{};
  /// Its allocations outside a region since `can_run`. They may prove to be a task's.
  std::int64_t lasting_allocations = 0;
};
inline ThreadState &this_thread() {
  thread_local constinit ThreadState state;
  return state;
}

inline DevicePointer on_device(const void *pointer) {
  return DevicePointer{reinterpret_cast<std::uint64_t>(pointer)};
}

/// One plugin's devices, and how a failure on them ends the process. What the parts of a face
/// share; never destroyed. Thread-safe once the devices are counted.
struct Devices {
  Libgomp libgomp;
  const Process *process = nullptr;
  std::vector<std::unique_ptr<Slot>> slots;
  Registrations registrations;
  LateLibraries late_libraries{registrations};
  std::atomic<bool> uses_openacc{false};

  Slot &operator[](int device) const { return *slots[device]; }

  /// False, with the process doomed, if the operation fails or an earlier one has.
  template <class Operation>
  bool perform(Slot &slot, Operation operation) const noexcept try {
    if (!this_thread().is_noted) [[unlikely]] {
      this_thread().is_noted = true;
      note_thread();
    }
    if (is_doomed()) [[unlikely]] {
      doom({});
      return false;
    }
    if (slot.is_inherited()) [[unlikely]] {
      refuse_child(slot);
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

  /// For a call that can't report failure, and comes with no lock of libgomp's held.
  template <class Operation>
  void perform_or_end(Slot &slot, Operation operation) const noexcept {
    if (!perform(slot, operation)) [[unlikely]]
      end(slot);
  }

  /// Call before and after a region's kernel. Once libgomp has closed the device it copies nothing
  /// back, and the thread must not go on without its results.
  static void yield_to_exit(const Slot &slot) {
    if (closing::has_begun()) [[unlikely]]
      hold_if_closed(slot);
  }

  /// Completes the outcome of a region's launch.
  static Result<> blame(Slot &slot, const Region &region, Result<> result) {
    if (!result) [[unlikely]]
      blame(slot, region, result.error());
    return result;
  }

private:
  [[gnu::cold]] static void hold_if_closed(const Slot &slot);
  [[gnu::cold]] void refuse_child(Slot &slot) const;
  [[gnu::cold]] static void blame(Slot &slot, const Region &region, Failure &failure);
  [[gnu::cold]] void give_up(Slot &slot, const Failure &failure) const;
  [[gnu::cold, noreturn]] static void end(Slot &slot);
};

} // namespace gangway::gcc

#pragma once

#include "plugin/policy/error_handler.hpp"
#include "plugin/runtime/settings.hpp"
#include <cstddef>
#include <cstdint>
#include <functional>
#include <vector>

namespace gangway::gcc {

/// The libgomp that loaded the plugin, which may be newer than the program's compiler. It is not
/// linked against, and may not be in the global scope, so all that is needed of it is looked up
/// once, at start: later calls come under libgomp's lock, where `dlsym` could deadlock with a
/// `dlopen` on another thread. Immutable.
struct Libgomp {
  using TargetExt = void (*)(int device, void *function, std::size_t count, void *addresses,
                             std::size_t *sizes, unsigned short *kinds, unsigned flags,
                             void **depend, void **arguments);

  /// The releases that Gangway serves.
  static constexpr int oldest_release = 11;
  static constexpr int newest_release = 16;
  /// libgomp's successors of 16 look this up in a plugin, and pass other arguments to its launches.
  static constexpr const char *newer_interface = "GOMP_OFFLOAD_session_start";

  /// Tells the release of a libgomp by the names that it exports, and by `newer_interface`.
  static int release_of(const std::function<bool(const char *)> &exports, bool has_newer_interface);

  /// Any release before `oldest_release` counts as 10, and any after `newest_release` as 17.
  int release = 12;
  /// The program is linked with `-static`.
  bool is_in_static_program = false;
  /// GCC's own plugin makes a GPU current for a copy within it. That came with `acc_memcpy_device`.
  bool device_copy_selects_gpu = false;
  /// Some address in it.
  const void *own_code = nullptr;
  TargetExt target_ext = nullptr;
  int (*count_devices)() = nullptr;
  int (*is_present)(const void *address, int device) = nullptr;
  /// Prints if GOMP_DEBUG is 1.
  void (*debug)(int kind, const char *format, ...) = nullptr;
  int (*default_device)() = nullptr;
  int (*in_parallel)() = nullptr;
  int (*nesting_level)() = nullptr;
  int (*count_places)() = nullptr;
  int (*count_cores_of_place)(int place) = nullptr;
  void (*list_cores_of_place)(int place, int *cores) = nullptr;
  void (*start_task)(void (*function)(void *), void *data, void *copier, long bytes, long alignment,
                     bool may_defer, unsigned flags, void *dependences, int priority,
                     void *event) = nullptr;
  void (*complete_task)(void *task) = nullptr;
  /// Serves a reverse-offload request. Nulls at the end suit both forms of this function.
  void (*run_on_host)(std::uint64_t function, std::uint64_t count, std::uint64_t addresses,
                      std::uint64_t sizes, std::uint64_t kinds, int device, void *, void *,
                      void *) = nullptr;
  /// The calling thread's OpenACC device. It and the rest serve only OpenACC.
  void *(*attached_device)() = nullptr;
  void *(*openacc_thread)() = nullptr;
  int (*default_dimension)(unsigned index) = nullptr;
  void (*send_event)(void *construct, void *event, void *interface) = nullptr;

  static Libgomp holding(const void *address);

  /// The cores of OpenMP's places. Empty unless threads are bound.
  std::vector<int> cores_of_places() const;
  /// The number that it wants from GOMP_OFFLOAD_version.
  unsigned interface_version() const { return release >= 14 ? 3 : release == 13 ? 2 : 1; }
};

/// What is settled when the devices are counted, and is the same for all of them. Never destroyed.
/// Immutable.
struct Process {
  Libgomp libgomp;
  Settings settings;
  ErrorHandler errors;
  /// The program's `omp requires` clauses.
  unsigned requirements;
};

} // namespace gangway::gcc

/// The registered images and the devices that they can use. Thread-safe.
#pragma once

#include "plugin/llvm/offload_device.hpp"

namespace gangway::llvm {

/// These take the compiler's descriptor. They start no driver, since they run in constructors.
void register_library(const void *descriptor);
void unregister_library(const void *descriptor);
/// LLVM's bits for `omp requires`.
void register_requirements(std::int64_t flags);
bool requires_shared_memory();
/// Whether a registered library was built by LLVM 20 or later. It takes a lock.
bool has_library_from_20_or_later();

/// The first call starts the drivers. The host's device number equals the count.
int device_count();
bool offload_is_disabled();
/// For a GPU, one that no other has, whatever its number in this process.
std::string unique_id(int number);

/// What a construct or a routine wants of a device.
enum class Purpose {
  /// It only asks about the device.
  query,
  /// It only unmaps or frees.
  release,
  /// It allocates or copies.
  work,
  region,
};

/// The device for a construct or a routine, where -1 is the default device. Null if the work
/// belongs on the host: offloading is disabled, the number is the host's, there is no device, or
/// this one is retired. Aborts where the policy forbids that, or the number is out of range.
/// Except for a query, it first waits for the device's `interop` streams.
Slot *find_target(std::int64_t number, Purpose purpose = Purpose::work);
/// Whether kernels on a device that `find_target` has given can follow these addresses.
bool is_accessible(const Slot &target, DeviceRange range);
/// Aborts if the device is retired, for a feature that the host can't give in its place.
void require_real_device(std::int64_t number, std::string_view feature);

/// Whether this is a forked child, and the device is a GPU of its parent's. Its data is then not
/// present, and need not be given back. It starts no driver.
bool is_inherited(std::int64_t number);

/// Flushes the program's output, prints the report unless it is empty or there has been one, and
/// aborts, which is the end that Clang's users and LLVM's tests expect.
[[noreturn]] void abort_with(std::string_view report);

} // namespace gangway::llvm

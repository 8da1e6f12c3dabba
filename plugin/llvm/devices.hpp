/// Counts the devices that the registered images can use, and finds the one for each construct.
/// Thread-safe.
#pragma once

#include "plugin/llvm/llvm_device.hpp"

namespace gangway::llvm {

/// Takes the compiler's descriptor, and unloads its images.
void unregister_library(const void *descriptor);
/// The first call starts the drivers. The host's device number equals the count.
int device_count();
bool offload_is_disabled();
/// A name for the device. A GPU's is one that no other has, whatever its number in this process.
std::string unique_id(int number);

/// What a construct or a routine wants of a device.
enum class Purpose {
  /// The call only asks about the device.
  query,
  /// The call only unmaps or frees.
  release,
  /// The call allocates or copies.
  work,
  region,
};

/// The device for a construct or a routine, where -1 is the default device. Null if the work
/// belongs on the host: offloading is disabled, the number is the host's, there is no device, or
/// this one has fallen back. Aborts where the policy forbids that, or the number is out of range.
/// Except for a query, it first waits for the device's `interop` streams.
DeviceUse find_target(std::int64_t number, Purpose purpose = Purpose::work);
/// Aborts if the device has fallen back, for a feature that the host can't give in its place.
void require_real_device(std::int64_t number, std::string_view feature);

/// Whether this is a forked child, and the device is a GPU of its parent's. Its data is then not
/// present, and need not be given back. It starts no driver.
bool is_inherited(std::int64_t number);

/// Keeps the one exception that our code can throw from reaching the program.
template <class Body>
auto guarded(Body body) noexcept {
  try {
    return body();
  } catch (const std::bad_alloc &) {
    fatal_exit(ExitMode::abort, out_of_host_memory);
  }
}

} // namespace gangway::llvm

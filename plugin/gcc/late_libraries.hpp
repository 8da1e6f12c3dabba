#pragma once

#include "plugin/core/backend.hpp"
#include "plugin/gcc/process.hpp"
#include "plugin/gcc/registrations.hpp"
#include "plugin/image/loaded_objects.hpp"

#include <atomic>
#include <mutex>

namespace gangway::gcc {

/// Watches for libraries that are opened after the count and have regions but no image. libgomp
/// runs their regions on the host without a word to the plugin, while data constructs use the
/// device and copy stale data over the results. Thread-safe.
class LateLibraries {
public:
  /// It is told of each new object that does have an image.
  explicit LateLibraries(Registrations &registrations) : registrations_(registrations) {}

  /// Counts the allocations with which the program keeps data on a device between regions.
  void note_lasting_data(std::int64_t allocations) { lasting_allocations_ += allocations; }

  /// Fails if there is such a library, and the program keeps data on a device or forbids the host.
  /// Otherwise it warns of the library once.
  Result<> check(const DeviceFacts &device, const Process &process);

private:
  [[gnu::noinline]] Result<> inspect(const DeviceFacts &device, const Process &process);

  Registrations &registrations_;
  std::atomic<std::int64_t> lasting_allocations_{0};
  /// The number of objects that had been loaded when all were last found sound.
  std::atomic<std::uint64_t> sound_at_{0};
  /// While this holds null, none has been loaded since.
  std::atomic<link_map *const *> next_object_{nullptr};
  std::mutex mutex_;
  std::uint64_t objects_seen_ = 0;
  std::optional<Failure> missing_image_;
  bool has_warned_ = false;
};

} // namespace gangway::gcc

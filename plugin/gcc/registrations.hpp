#pragma once

#include "plugin/core/backend.hpp"
#include "plugin/gcc/process.hpp"
#include "plugin/image/loaded_objects.hpp"

#include <mutex>
#include <set>

namespace gangway::gcc {

/// Knows which objects' images libgomp has. GCC registers one in its object's last constructor, and
/// withdraws it in the first destructor. Outside that time libgomp runs the object's regions on the
/// host, and skips updates of its variables, without a word to the plugin. One for each vendor.
/// Thread-safe.
class Registrations {
public:
  /// The construct that opens a device may be one of those.
  void note_opening(const Libgomp &libgomp);
  /// Call for each device that gets or loses an image. It fails as `check` does, for that
  /// construct.
  Result<> note_loaded(const void *descriptor, const DeviceFacts &device, const Process &process);
  void note_unloaded(const void *descriptor);

  /// Has the lookout watch the object, unless its image is registered.
  void watch(const image::OffloadingObject &object);
  /// For a region's host version, or an item of an update. If that is of such an object, this fails
  /// unless the host has all data that may be meant, and otherwise warns once.
  Result<> check(const void *address, bool is_region, bool device_holds_data,
                 const DeviceFacts &device, const Process &process);

private:
  // These need the lock.
  const image::OffloadingObject *find_unregistered(const void *address, Vendor vendor);
  bool is_registered(const image::OffloadingObject &object) const;
  Result<> rule(const image::OffloadingObject &object, bool device_holds_data,
                const DeviceFacts &device, const Process &process);

  std::mutex mutex_;
  std::multiset<std::uintptr_t> descriptors_;
  std::uint64_t objects_seen_ = 0;
  std::vector<image::OffloadingObject> objects_;
  /// Where the construct that last opened a device was called from, if it was a region or an
  /// update.
  const void *opener_ = nullptr;
  bool opener_is_region_ = false;
  bool is_watching_ = false;
  bool has_warned_ = false;
};

} // namespace gangway::gcc

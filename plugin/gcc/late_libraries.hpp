#pragma once

#include "plugin/core/backend.hpp"
#include "plugin/core/judge.hpp"
#include "plugin/image/loaded_objects.hpp"

#include <mutex>

namespace gangway::gcc {

/// Watches for libraries that are opened after the count and have regions but no image. libgomp
/// runs their regions on the host without a word to the plugin, while their data constructs use the
/// device and copy stale data over the results. Thread-safe.
class LateLibraries {
public:
  /// Call when a data construct allocates. Fails if such a library made the call, and otherwise
  /// warns of it once.
  Result<> check(const DeviceFacts &device, const Judge &judge);

private:
  std::mutex mutex_;
  std::uint64_t objects_seen_ = 0;
  std::vector<image::OffloadingObject> without_image_;
};

} // namespace gangway::gcc

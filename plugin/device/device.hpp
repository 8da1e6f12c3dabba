#pragma once

#include "plugin/device/pinned_ranges.hpp"
#include "plugin/device/user_queues.hpp"
#include "plugin/image/image_cache.hpp"

namespace gangway {

/// An open device, and the parts that make the fast path over it; docs/internals/fast-path.md has
/// the rules. An OffloadDevice owns it. Thread-safe. Every failure has its verdict.
class Device : public DeviceContext {
  QueuePool queues_{*this};

public:
  Device(std::unique_ptr<Backend> backend, DeviceInfo info, const DeviceOptions &options,
         const ErrorHandler &errors)
      : DeviceContext(std::move(backend), std::move(info), options, errors),
        image_cache(options.plain ? "" : options.cache_folder) {}

  /// Callbacks free what queued work has used.
  Allocator allocator{*this, queues_, [this] {
                        return user_queues.holds_callbacks() ? user_queues.wait_for_all()
                                                             : Result<>{};
                      }};
  TransferEngine transfers{*this, queues_, allocator};
  Launcher launcher{*this, queues_, allocator, transfers};
  UserQueues user_queues{*this, transfers, launcher};
  PinnedRanges pinned{*this};
  const ImageCache image_cache;

  /// Runs an allocation on the back end that only overlap needs. Null if it can't be had.
  template <class Allocation>
  auto allocate_for_overlap(Allocation allocation) -> decltype(allocation(backend())) {
    if (is_plain())
      return {};
    return unless_ignored(attached({.step = Step::allocate, .optional = true},
                                   [&] { return allocation(backend()); }));
  }

  /// Whether some thread is inside the driver for a copy.
  bool is_copying();
  /// False after a reset, and while a kernel runs that may use the objects and may never end.
  bool can_run_destructors();
};

} // namespace gangway

#pragma once

#include "plugin/runtime/offload_device.hpp"
#include "plugin/runtime/rectangles.hpp"

namespace gangway {

/// Copies from one open device to another: from GPU to GPU where one driver has both and can, and
/// otherwise, and under `--plain`, through the host. It lives on the stack of a routine.
class PeerCopy {
public:
  struct End {
    OffloadDevice &target;
    /// Whether it becomes the thread's current GPU.
    Attachment attachment = Attachment::temporary;
  };

  PeerCopy(End to, End from) : to_(to), from_(from) {}

  /// The copy is finished on return.
  Result<> run(const RectCopy &rect);
  /// The device that a failure of `run` belongs to.
  OffloadDevice &failed_device() const { return *last_used_; }

private:
  template <class Operation>
  auto on(const End &end, Operation operation);
  bool may_be_direct() const;
  Result<> await_destination(DeviceRange range);
  Result<bool> copy_directly(const RectCopy &rect);
  Result<> copy_through_host(const RectCopy &rect);

  const End to_;
  const End from_;
  OffloadDevice *last_used_ = &from_.target;
};

} // namespace gangway

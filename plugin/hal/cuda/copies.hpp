/// Rectangular copies, and copies between GPUs. Each needs the calling thread attached.
#pragma once

#include "plugin/hal/backend.hpp"
#include "plugin/hal/cuda/library.hpp"

#include <mutex>
#include <set>

namespace gangway::cuda {

/// As `Backend::copy_rect`.
Result<bool> copy_rect(const Library &library, const RectCopy &rect);

/// Copies from one GPU to others. The driver makes them for any pair, but through buffers of its
/// own on the host unless peer access is enabled. Thread-safe.
class PeerLinks {
public:
  PeerLinks(const Library &library, CUdevice device, CUcontext context)
      : library_(library), device_(device), context_(context) {}

  Result<> queue_copy(CUstream stream, NativeHandles peer, DevicePointer to, DevicePointer from,
                      std::size_t bytes);
  /// As `Backend::copy_rect_to_peer`.
  Result<bool> copy_rect(NativeHandles peer, const RectCopy &rect);

private:
  /// Enables peer access at the first copy to a GPU, if the two can have it. Gives its context.
  Result<CUcontext> connect(NativeHandles peer);

  const Library &library_;
  const CUdevice device_;
  CUcontext context_;
  std::mutex mutex_;
  std::set<CUcontext> known_peers_;
};

} // namespace gangway::cuda

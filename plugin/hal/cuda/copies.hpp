#pragma once

#include "plugin/hal/backend.hpp"
#include "plugin/hal/cuda/library.hpp"

#include <mutex>
#include <set>

namespace gangway::cuda {

/// One GPU's rectangular copies, and its copies to other GPUs. The driver makes those for any pair,
/// but through buffers of its own on the host unless peer access is enabled. Each function is as
/// `Backend`'s, and needs the calling thread attached. Thread-safe.
class Copies {
public:
  Copies(const Library &library, CUdevice device, CUcontext context, bool uses_default_stream)
      : library_(library), device_(device), context_(context),
        uses_default_stream_(uses_default_stream) {}

  Result<bool> queue_to_peer(CUstream stream, NativeHandles peer, DevicePointer to,
                             DevicePointer from, std::size_t bytes);
  Result<bool> copy_rect(const RectCopy &rect) { return copy_3d(rect, nullptr); }
  Result<bool> copy_rect_to_peer(NativeHandles peer, const RectCopy &rect);

private:
  /// Enables peer access at the first copy to a GPU, if the two can have it. Gives its context.
  Result<CUcontext> connect(NativeHandles peer);
  Result<CUstream> rect_stream();
  /// `peer` is null for a copy on one GPU.
  Result<bool> copy_3d(const RectCopy &rect, CUcontext peer);

  const Library &library_;
  const CUdevice device_;
  CUcontext context_;
  const bool uses_default_stream_;
  std::mutex mutex_;
  std::set<CUcontext> known_peers_;
  CUstream rect_stream_ = nullptr;
};

} // namespace gangway::cuda

#include "plugin/hal/cuda/copies.hpp"

#include <algorithm>

namespace gangway::cuda {
namespace {

/// The driver may refuse a pitch that it did not choose itself, or an end that is not its GPU's own
/// memory, and may lack room for its buffers. Plain copies then do the work, or say what is wrong.
Result<bool> unless_declined(Result<> call) {
  if (!call && (call.error().code == CUDA_ERROR_INVALID_VALUE ||
                call.error().code == CUDA_ERROR_OUT_OF_MEMORY))
    return false;
  GANGWAY_TRY(std::move(call));
  return true;
}

CUDA_MEMCPY3D::End end_of(const RectCopy::End &end, CUcontext context) {
  return {.memory_type = end.is_on_device ? CU_MEMORYTYPE_DEVICE : CU_MEMORYTYPE_HOST,
          .host = reinterpret_cast<void *>(end.start),
          .device = end.start,
          .context = context,
          .pitch = end.pitch,
          .height = end.rows_per_plane};
}

} // namespace

Result<CUcontext> Copies::connect(NativeHandles peer) {
  auto *const context = static_cast<CUcontext>(peer.context);
  const std::scoped_lock lock(mutex_);
  if (known_peers_.contains(context))
    return context;
  int can_access = 0;
  GANGWAY_TRY(
      library_.cuDeviceCanAccessPeer(&can_access, device_, *static_cast<CUdevice *>(peer.device)));
  if (can_access != 0) {
    // The program or its MPI may have come first. Without room for the link, copies still work.
    constexpr int harmless[] = {CUDA_ERROR_PEER_ACCESS_ALREADY_ENABLED, CUDA_ERROR_TOO_MANY_PEERS,
                                CUDA_ERROR_PEER_ACCESS_UNSUPPORTED, CUDA_ERROR_OUT_OF_MEMORY};
    Result<> enabled = library_.cuCtxEnablePeerAccess(context, 0);
    if (!enabled &&
        std::ranges::none_of(harmless, [&](int code) { return enabled.error().code == code; }))
      return std::unexpected(std::move(enabled.error()));
  }
  known_peers_.insert(context);
  return context;
}

Result<bool> Copies::queue_to_peer(CUstream stream, NativeHandles peer, DevicePointer to,
                                   DevicePointer from, std::size_t bytes) {
  CUcontext context = GANGWAY_TRY(connect(peer));
  return unless_declined(library_.cuMemcpyPeerAsync(address_of(to), context, address_of(from),
                                                    context_, bytes, stream));
}

/// The default stream waits for every blocking stream's kernel, which LLVM's copies don't. Null if
/// there is no room for another stream.
Result<CUstream> Copies::rect_stream() {
  const std::scoped_lock lock(mutex_);
  if (CUstream made = nullptr;
      rect_stream_ == nullptr &&
      GANGWAY_TRY(unless_declined(library_.cuStreamCreate(&made, CU_STREAM_DEFAULT))))
    rect_stream_ = made;
  return rect_stream_;
}

Result<bool> Copies::copy_3d(const RectCopy &rect, CUcontext peer) {
  // CU_DEVICE_ATTRIBUTE_MAX_PITCH is this on every GPU.
  if (std::max(rect.to.pitch, rect.from.pitch) > INT32_MAX)
    return false;
  const CUDA_MEMCPY3D copy{end_of(rect.from, peer != nullptr ? context_ : nullptr),
                           end_of(rect.to, peer), rect.row_bytes, rect.rows, rect.planes};
  // Of the calls that take no stream, only a download has arrived on return.
  if (uses_default_stream_ && !rect.to.is_on_device)
    return unless_declined(library_.cuMemcpy3D_v2(&copy));
  CUstream stream = nullptr;
  if (!uses_default_stream_) {
    stream = GANGWAY_TRY(rect_stream());
    if (stream == nullptr)
      return false;
  }
  if (!GANGWAY_TRY(unless_declined(peer != nullptr ? library_.cuMemcpy3DPeerAsync(&copy, stream)
                                                   : library_.cuMemcpy3DAsync_v2(&copy, stream))))
    return false;
  GANGWAY_TRY(library_.cuStreamSynchronize(stream));
  return true;
}

Result<bool> Copies::copy_rect_to_peer(NativeHandles peer, const RectCopy &rect) {
  return copy_3d(rect, GANGWAY_TRY(connect(peer)));
}

} // namespace gangway::cuda

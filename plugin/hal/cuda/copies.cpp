#include "plugin/hal/cuda/copies.hpp"

#include <algorithm>

namespace gangway::cuda {
namespace {

/// The ends' contexts are null for a copy on one GPU.
template <class Call>
Result<bool> copy_3d(const Library &library, const Call &call, const RectCopy &rect, CUcontext to,
                     CUcontext from) {
  // CU_DEVICE_ATTRIBUTE_MAX_PITCH is this on every GPU.
  if (std::max(rect.to.pitch, rect.from.pitch) > INT32_MAX)
    return false;
  const auto end_of = [](const RectCopy::End &end, CUcontext context) {
    return CUDA_MEMCPY3D::End{.memory_type =
                                  end.is_on_device ? CU_MEMORYTYPE_DEVICE : CU_MEMORYTYPE_HOST,
                              .host = reinterpret_cast<void *>(end.start),
                              .device = end.start,
                              .context = context,
                              .pitch = end.pitch,
                              .height = end.rows_per_plane};
  };
  const CUDA_MEMCPY3D copy{end_of(rect.from, from), end_of(rect.to, to), rect.row_bytes, rect.rows,
                           rect.planes};
  Result<> copied = call(&copy);
  // The driver may refuse a pitch that it did not choose itself. If it is the memory that is
  // wrong, a row will say so.
  if (!copied && copied.error().code == CUDA_ERROR_INVALID_VALUE)
    return false;
  GANGWAY_TRY(std::move(copied));
  // Only a copy to the host has arrived by now.
  if (rect.to.is_on_device)
    GANGWAY_TRY(library.cuStreamSynchronize(nullptr));
  return true;
}

} // namespace

Result<bool> copy_rect(const Library &library, const RectCopy &rect) {
  return copy_3d(library, library.cuMemcpy3D_v2, rect, nullptr, nullptr);
}

Result<CUcontext> PeerLinks::connect(NativeHandles peer) {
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

Result<> PeerLinks::queue_copy(CUstream stream, NativeHandles peer, DevicePointer to,
                               DevicePointer from, std::size_t bytes) {
  CUcontext context = GANGWAY_TRY(connect(peer));
  return library_.cuMemcpyPeerAsync(address_of(to), context, address_of(from), context_, bytes,
                                    stream);
}

Result<bool> PeerLinks::copy_rect(NativeHandles peer, const RectCopy &rect) {
  CUcontext context = GANGWAY_TRY(connect(peer));
  return copy_3d(library_, library_.cuMemcpy3DPeer, rect, context, context_);
}

} // namespace gangway::cuda

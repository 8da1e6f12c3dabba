#pragma once

#include "plugin/hal/hsa/queue.hpp"
#include "plugin/hal/hsa/staging_buffers.hpp"

namespace gangway::hsa {

/// The bytes from the start of an end's first row to the end of its last.
std::size_t extent(const RectCopy &rect, const RectCopy::End &end);

/// Chooses how each of one GPU's copies and fills reaches the runtime. A copy of pinned or locked
/// memory is queued. Any other is finished on return: a small one goes through a staging buffer,
/// and a large one has its pages pinned meanwhile. Thread-safe.
class Copies {
public:
  Copies(const Library &library, PinnedMemory &pinned, HostPools host, StockRuntime stock)
      : library_(library), pinned_(pinned), stock_(stock), staging_(pinned, host.for_data) {}

  Result<> upload(Queue &queue, DevicePointer to, const void *from, std::size_t bytes);
  Result<> download(Queue &queue, void *to, DevicePointer from, std::size_t bytes);
  Result<> copy(Queue &queue, DevicePointer to, DevicePointer from, std::size_t bytes);
  Result<> fill(Queue &queue, DevicePointer to, unsigned char value, std::size_t bytes);
  /// Finished on return. False, with nothing done, if the copy engine can't take it.
  Result<bool> copy_rect(Queue &queue, const RectCopy &rect);
  /// Blocking copies, for which the runtime finds out whose memory each end is.
  Result<> copy_now(Queue &queue, void *to, const void *from, std::size_t bytes);
  Result<> upload_now(Queue &queue, DevicePointer to, const std::byte *from, std::size_t bytes);

  /// Whether the runtime knows nothing of the address.
  Result<bool> is_pageable(const void *memory);
  Result<> close() { return staging_.close(); }

private:
  void *queueable_address(const void *memory, std::size_t bytes);
  Result<hsa_amd_pointer_type_t> type_of(const void *memory);
  Result<StagingBuffers::Buffer> buffer_for(Queue &queue, const void *memory, std::size_t bytes);

  Result<bool> run_rect(Queue &queue, const RectCopy &rect);
  Result<bool> stage_rect(Queue &queue, const RectCopy &rect);
  Result<bool> lock_and_run_rect(Queue &queue, RectCopy rect);

  const Library &library_;
  PinnedMemory &pinned_;
  const StockRuntime stock_;
  StagingBuffers staging_;
  /// False once the runtime has said that this GPU has no engine for rectangles.
  std::atomic<bool> copies_rects_{true};
};

} // namespace gangway::hsa

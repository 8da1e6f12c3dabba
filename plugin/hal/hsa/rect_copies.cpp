// The part of `Copies` that gives a rectangle to the copy engine in one call.
#include "plugin/hal/hsa/copies.hpp"

#include <algorithm>
#include <bit>
#include <cstdlib>
#include <cstring>

namespace gangway::hsa {
namespace {

/// Bases and pitches must be multiples of this.
constexpr std::size_t word_bytes = 4;

RectCopy::End &host_end(RectCopy &rect) { return rect.to.is_on_device ? rect.from : rect.to; }

std::size_t plane_pitch(const RectCopy &rect, const RectCopy::End &end) {
  return rect.planes > 1 ? end.pitch * end.rows_per_plane : 0;
}

bool is_dense(const RectCopy &rect, const RectCopy::End &end) {
  return extent(rect, end) == rect.row_bytes * rect.rows * rect.planes;
}

/// ROCr's rules. A packet counts its pitches in elements of up to 16 bytes, which must divide every
/// size and offset. It has 28 bits for a plane's pitch, and from gfx12 on 16 for a row's. The
/// runtime passes the wide rows of a single plane as planes.
bool suits_engine(const RectCopy &rect) {
  const auto ends = {rect.to, rect.from};
  std::size_t sizes = 16 | rect.row_bytes;
  for (const RectCopy::End &end : ends)
    sizes |= end.pitch | end.start % word_bytes;
  const int element = std::countr_zero(sizes);
  return std::max({rect.row_bytes, rect.rows, rect.planes}) <= UINT32_MAX &&
         std::ranges::all_of(ends, [&](const RectCopy::End &end) {
           return end.pitch % word_bytes == 0 &&
                  end.start % word_bytes + rect.row_bytes <= end.pitch &&
                  end.pitch >> element <= (rect.planes > 1 ? 1U << 16 : 1U << 28) &&
                  plane_pitch(rect, end) >> element <= 1U << 28 &&
                  (rect.planes == 1 || rect.rows <= end.rows_per_plane);
         });
}

void copy_on_host(const RectCopy &rect, const RectCopy::End &to, const RectCopy::End &from) {
  for (std::size_t plane = 0; plane < rect.planes; ++plane)
    for (std::size_t row = 0; row < rect.rows; ++row) {
      const auto start_of_row = [&](const RectCopy::End &end) {
        return reinterpret_cast<void *>(end.start + plane * plane_pitch(rect, end) +
                                        row * end.pitch);
      };
      std::memcpy(start_of_row(to), start_of_row(from), rect.row_bytes);
    }
}

/// The copy with its host's rows side by side from address 0. They are padded to whole words,
/// unless the device's rows are side by side too, which makes it a linear copy.
RectCopy packed(RectCopy rect) {
  const bool is_linear = is_dense(rect, rect.to.is_on_device ? rect.to : rect.from);
  const std::size_t padding = is_linear ? 0 : -rect.row_bytes % word_bytes;
  host_end(rect) = {0, false, rect.row_bytes + padding, rect.rows};
  return rect;
}

/// Whether the GPU may use a block that the runtime has allocated.
Result<bool> is_open_to(const Library &library, hsa_agent_t gpu, const void *memory) {
  hsa_amd_pointer_info_t info{.size = sizeof info};
  std::uint32_t count = 0;
  hsa_agent_t *agents = nullptr;
  GANGWAY_TRY(library.hsa_amd_pointer_info(memory, &info, std::malloc, &count, &agents));
  const std::unique_ptr<hsa_agent_t, void (*)(void *)> owned(agents, std::free);
  return std::ranges::count(std::span(agents, count), gpu.handle, &hsa_agent_t::handle) != 0;
}

} // namespace

std::size_t extent(const RectCopy &rect, const RectCopy::End &end) {
  return (rect.planes - 1) * plane_pitch(rect, end) + (rect.rows - 1) * end.pitch + rect.row_bytes;
}

/// The GPU must reach both ends.
Result<bool> Copies::run_rect(Queue &queue, const RectCopy &rect) {
  if (!copies_rects_ || !suits_engine(rect))
    return false;
  const auto side = [&](const RectCopy::End &end) {
    const auto offset = static_cast<std::uint32_t>(end.start % word_bytes);
    return Queue::Rect::Side{
        {reinterpret_cast<void *>(end.start - offset), end.pitch, plane_pitch(rect, end)},
        {offset, 0, 0}};
  };
  const hsa_amd_copy_direction_t to_device =
      rect.from.is_on_device ? hsaDeviceToDevice : hsaHostToDevice;
  Result<> queued = queue.copy_rect(
      {side(rect.to),
       side(rect.from),
       {static_cast<std::uint32_t>(rect.row_bytes), static_cast<std::uint32_t>(rect.rows),
        static_cast<std::uint32_t>(rect.planes)},
       rect.to.is_on_device ? to_device : hsaDeviceToHost});
  // These are the answers with SDMA switched off, and before gfx9.
  if (!queued && (queued.error().code == HSA_STATUS_ERROR_OUT_OF_RESOURCES ||
                  queued.error().code == HSA_STATUS_ERROR_INVALID_AGENT))
    return copies_rects_ = false;
  GANGWAY_TRY(std::move(queued));
  GANGWAY_TRY(queue.wait());
  return true;
}

Result<bool> Copies::stage_rect(Queue &queue, const RectCopy &rect) {
  const StagingBuffers::Buffer buffer = GANGWAY_TRY(staging_.take());
  if (buffer == nullptr)
    return false;
  RectCopy staged = packed(rect);
  host_end(staged).start = reinterpret_cast<std::uint64_t>(buffer.get());
  if (rect.to.is_on_device)
    copy_on_host(rect, staged.from, rect.from);
  if (is_dense(staged, staged.to) && is_dense(staged, staged.from)) {
    const std::size_t bytes = extent(staged, staged.to);
    GANGWAY_TRY(rect.to.is_on_device
                    ? upload(queue, DevicePointer{rect.to.start}, buffer.get(), bytes)
                    : download(queue, buffer.get(), DevicePointer{rect.from.start}, bytes));
    GANGWAY_TRY(queue.wait());
  } else if (!GANGWAY_TRY(run_rect(queue, staged))) {
    return false;
  }
  if (!rect.to.is_on_device)
    copy_on_host(rect, rect.to, staged.to);
  return true;
}

Result<bool> Copies::lock_and_run_rect(Queue &queue, RectCopy rect) {
  if (!copies_rects_ || !suits_engine(rect))
    return false;
  RectCopy::End &host = host_end(rect);
  void *const memory = reinterpret_cast<void *>(host.start);
  void *for_gpu = nullptr;
  Result<> locked = library_.hsa_amd_memory_lock(memory, extent(rect, host), nullptr, 0, &for_gpu);
  if (!locked && may_be_unpinnable(locked.error()))
    return false;
  GANGWAY_TRY(std::move(locked));
  host.start = reinterpret_cast<std::uint64_t>(for_gpu);
  Result<bool> copied = run_rect(queue, rect);
  Result<> unlocked = library_.hsa_amd_memory_unlock(memory);
  if (copied)
    GANGWAY_TRY(std::move(unlocked));
  return copied;
}

Result<bool> Copies::copy_rect(Queue &queue, const RectCopy &rect) {
  if (may_have_lost_statics() || (!rect.to.is_on_device && !rect.from.is_on_device))
    return false;
  if (rect.to.is_on_device && rect.from.is_on_device)
    return rect.to.start != rect.from.start ? run_rect(queue, rect) : false;

  RectCopy direct = rect;
  RectCopy::End &host = host_end(direct);
  const void *const memory = reinterpret_cast<const void *>(host.start);
  if (const void *const for_gpu = pinned_.address_for_gpu(memory, extent(rect, host))) {
    host.start = reinterpret_cast<std::uint64_t>(for_gpu);
    if (GANGWAY_TRY(run_rect(queue, direct)))
      return true;
  } else if (const hsa_amd_pointer_type_t type = GANGWAY_TRY(type_of(memory));
             type != HSA_EXT_POINTER_TYPE_UNKNOWN && type != HSA_EXT_POINTER_TYPE_LOCKED) {
    // It is another library's block, which the host may be unable to read.
    return GANGWAY_TRY(is_open_to(library_, queue.agent(), memory)) ? run_rect(queue, rect) : false;
  }
  RectCopy staged = packed(rect);
  return extent(staged, host_end(staged)) <= StagingBuffers::buffer_bytes
             ? stage_rect(queue, rect)
             : lock_and_run_rect(queue, rect);
}

} // namespace gangway::hsa

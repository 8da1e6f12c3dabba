// Copies and fills. Each returns with the weakest promise that NVIDIA documents for it.
#include "simulator/cuda/call.hpp"

#include <fmt/format.h>

#include <cstring>

namespace gangway::simulator::cuda {
namespace {

enum class Side { host, device, either };

/// One end of a copy, checked when the call is made.
struct End {
  std::uint64_t address;
  std::optional<Range> range; ///< empty for pageable memory
  /// The distances between the rows, and between the planes, of a rectangular copy.
  std::uint64_t pitch = 0;
  std::uint64_t slice = 0;

  bool on_device() const { return range && !range->on_host(); }
};

/// How much a copy moves.
struct Shape {
  std::size_t width;
  std::size_t height = 1;
  std::size_t depth = 1;

  std::size_t bytes() const { return width * height * depth; }
  /// The distance from an end's first byte to past its last.
  std::size_t extent(const End &end) const {
    return (depth - 1) * end.slice + (height - 1) * end.pitch + width;
  }
};

End end_at(Call &call, std::uint64_t address, std::size_t bytes, Side side) {
  const Driver &driver = call.driver;
  const End end{address, driver.memory.find(address)};
  if (end.range)
    require(end.range->holds(address, bytes) && end.range->kind != MemoryKind::heap &&
            (side != Side::host || !end.on_device()));
  else
    require(address != 0 && !driver.memory.is_device_address(address) &&
            (side != Side::device || driver.settings.shared_memory));
  return end;
}

End host_end(Call &call, const void *pointer, std::size_t bytes) {
  return end_at(call, reinterpret_cast<std::uint64_t>(pointer), bytes, Side::host);
}

/// Null, with the context failed, if the memory was released while the work was queued.
std::byte *bytes_when_run(AddressSpace &memory, Context &context, const End &end,
                          std::size_t bytes) {
  if (!end.range)
    return reinterpret_cast<std::byte *>(end.address);
  const std::optional<Range> range = memory.find(end.address);
  if (range && range->holds(end.address, bytes))
    return range->backing(end.address);
  context.fail(
      CUDA_ERROR_ILLEGAL_ADDRESS,
      fmt::format("a copy of {} bytes at {:#x} was still queued when that memory was freed", bytes,
                  end.address));
  return nullptr;
}

void copy_rows(std::byte *target, const End &to, const std::byte *origin, const End &from,
               const Shape &shape) {
  for (std::size_t plane = 0; plane < shape.depth; ++plane)
    for (std::size_t row = 0; row < shape.height; ++row)
      std::memmove(target + plane * to.slice + row * to.pitch,
                   origin + plane * from.slice + row * from.pitch, shape.width);
}

/// Null for an end in host memory.
std::shared_ptr<Context> context_of(const Driver &driver, const End &end) {
  return end.range ? driver.device_context_of(*end.range) : nullptr;
}

/// Between two devices, the driver stages a copy in host memory unless one has access to the other.
Route route_of(const Driver &driver, const End &to, const End &from) {
  const std::shared_ptr<Context> target = context_of(driver, to);
  const std::shared_ptr<Context> origin = context_of(driver, from);
  return {.from = origin ? std::optional(origin->device) : std::nullopt,
          .to = target ? std::optional(target->device) : std::nullopt,
          .pageable = !to.range || !from.range,
          .through_host = origin && target && origin->device != target->device &&
                          !origin->peers.contains(target->id) &&
                          !target->peers.contains(origin->id)};
}

/// `source` keeps alive what `from` points to, if the driver has staged it.
Ticket enqueue_copy(Call &call, const Stream &stream, const End &to, const End &from,
                    const Shape &shape, std::shared_ptr<const void> source = nullptr) {
  Driver &driver = call.driver;
  Context &context = *stream.context;
  require(context.error() == CUDA_SUCCESS, context.error());
  const Route route = route_of(driver, to, from);
  driver.report_copy(route, shape.bytes());
  const Ticket ticket =
      context.enqueue(*stream.queue, [&driver, &context, to, from, shape, route,
                                      delay = LinkDelay(), source = std::move(source)]() mutable {
        if (!delay.has_passed(driver.device_links, driver.scheduler, route, shape.bytes()))
          return false;
        std::byte *target = bytes_when_run(driver.memory, context, to, shape.extent(to));
        const std::byte *origin = bytes_when_run(driver.memory, context, from, shape.extent(from));
        if (target != nullptr && origin != nullptr)
          copy_rows(target, to, origin, from, shape);
        return true;
      });
  if (driver.device_links.is_modelled(route))
    driver.scheduler.query(ticket);
  return ticket;
}

/// The pageable source is read now.
void enqueue_staged(Call &call, const Stream &stream, const End &to, const End &from,
                    const Shape &shape) {
  const auto staged = std::make_shared_for_overwrite<std::byte[]>(shape.bytes());
  const End packed{reinterpret_cast<std::uint64_t>(staged.get()), std::nullopt, shape.width,
                   shape.width * shape.height};
  copy_rows(staged.get(), packed, reinterpret_cast<const std::byte *>(from.address), from, shape);
  enqueue_copy(call, stream, to, packed, shape, staged);
}

/// On a modelled link, the caller of a pageable copy waits for all of it.
bool holds_caller(const Driver &driver, const End &to, const End &from) {
  return driver.settings.link && (to.on_device() ? !from.range : from.on_device() && !to.range);
}

/// A copy without a stream argument.
void copy_in_order(Call &call, const End &to, const End &from, const Shape &shape) {
  const Stream stream = call.stream(nullptr);
  Context &context = *stream.context;
  if (to.on_device() && !from.range && !holds_caller(call.driver, to, from)) {
    // The source may be reused on return, but the bytes need not have arrived.
    call.wait(context, context.predecessors(*stream.queue));
    enqueue_staged(call, stream, to, from, shape);
    return;
  }
  if (!to.on_device() || !from.on_device()) {
    call.wait(context, {enqueue_copy(call, stream, to, from, shape)});
    return;
  }
  // A copy between devices takes its place in the legacy streams of both.
  std::set others{context_of(call.driver, to), context_of(call.driver, from)};
  others.erase(stream.context);
  for (const std::shared_ptr<Context> &other : others)
    context.enqueue(*stream.queue, nullptr, other->enqueue(*other->legacy_queue(), nullptr));
  const Ticket ticket = enqueue_copy(call, stream, to, from, shape);
  for (const std::shared_ptr<Context> &other : others)
    other->enqueue(*other->legacy_queue(), nullptr, ticket);
}

/// A pageable buffer is read or written only when the copy runs, since nothing else is promised.
/// The exception is a small source, which real drivers take along with the command: GCC's OpenACC
/// code passes temporaries that way.
void copy_in_stream(Call &call, CUstream handle, const End &to, const End &from,
                    const Shape &shape) {
  constexpr std::size_t staged_by_real_drivers = 64 << 10;
  const bool is_small = shape.bytes() <= staged_by_real_drivers;
  if (!to.range || (!from.range && !is_small))
    call.count_as_wait();
  const Stream stream = call.stream(handle);
  // A real driver would have finished these by now, and the source may be what they write.
  std::vector<Ticket> &downloads = stream.context->pageable_downloads;
  if (!from.range || !to.range)
    std::erase_if(downloads,
                  [&](const Ticket &one) { return call.driver.scheduler.finished(one); });
  if (!from.range && is_small && downloads.empty()) {
    enqueue_staged(call, stream, to, from, shape);
    return;
  }
  const Ticket ticket = enqueue_copy(call, stream, to, from, shape);
  if (holds_caller(call.driver, to, from))
    call.wait_quietly(*stream.context, {ticket});
  else if (!to.range)
    downloads.push_back(ticket);
}

/// Checks the context, and makes a copy of nothing succeed whatever its addresses. A stream brings
/// its own context.
template <class Body>
CUresult serve_copy(Entry entry, CUstream stream, std::size_t bytes, const Body &body) {
  return serve(entry, [&](Call &call) {
    call.healthy_stream(stream);
    if (bytes != 0)
      body(call);
  });
}

void fill(Call &call, CUstream handle, CUdeviceptr address, unsigned char value, std::size_t bytes,
          bool is_plain) {
  const End to = end_at(call, address, bytes, Side::device);
  const Stream stream = call.stream(handle);
  Context &context = *stream.context;
  const Ticket ticket =
      context.enqueue(*stream.queue, [&memory = call.driver.memory, &context, to, value, bytes] {
        if (std::byte *target = bytes_when_run(memory, context, to, bytes))
          std::memset(target, value, bytes);
        return true;
      });
  if (is_plain && !to.on_device())
    call.wait(context, {ticket});
}

/// False for pageable memory, and for another context's device memory.
bool is_in_context(Call &call, const End &end, CUcontext handle) {
  const Context *owner = call.driver.contexts.at(handle, CUDA_ERROR_INVALID_CONTEXT).get();
  return end.range && (end.range->on_host() || end.range->owner == owner);
}

enum class Rect { any_pitch, aligned_pitch, with_contexts };

End rect_end(Call &call, const CopyEnd3D &end, const Shape &shape, Rect kind) {
  const bool on_host = end.memory_type == CU_MEMORYTYPE_HOST;
  require(on_host || end.memory_type == CU_MEMORYTYPE_DEVICE ||
          end.memory_type == CU_MEMORYTYPE_UNIFIED);
  End found{on_host ? reinterpret_cast<std::uint64_t>(end.host) : end.device, std::nullopt,
            end.pitch, end.height * end.pitch};
  found.address += end.z * found.slice + end.y * found.pitch + end.x_bytes;
  const Side side = on_host                                   ? Side::host
                    : end.memory_type == CU_MEMORYTYPE_DEVICE ? Side::device
                                                              : Side::either;
  found.range = end_at(call, found.address, shape.extent(found), side).range;
  require(kind != Rect::with_contexts || side != Side::device ||
          is_in_context(call, found, end.context));
  return found;
}

void copy_3d(Call &call, const CUDA_MEMCPY3D &copy, Rect kind,
             std::optional<CUstream> stream = std::nullopt) {
  call.healthy_stream(stream.value_or(nullptr));
  const Shape shape{copy.width_bytes, copy.height, copy.depth};
  if (shape.bytes() == 0)
    return;
  require(copy.height * copy.depth == 1 ||
          (shape.width <= copy.from.pitch && shape.width <= copy.to.pitch));
  // cuda.h says that a copy within the device may fail for pitches that cuMemAllocPitch would not
  // have chosen.
  constexpr std::size_t pitch_alignment = 4;
  require(kind != Rect::aligned_pitch || copy.from.memory_type != CU_MEMORYTYPE_DEVICE ||
          copy.to.memory_type != CU_MEMORYTYPE_DEVICE ||
          (copy.from.pitch | copy.to.pitch) % pitch_alignment == 0);
  const End to = rect_end(call, copy.to, shape, kind);
  const End from = rect_end(call, copy.from, shape, kind);
  if (stream)
    copy_in_stream(call, *stream, to, from, shape);
  else
    copy_in_order(call, to, from, shape);
}

void copy_2d(Call &call, const CUDA_MEMCPY2D *copy, Rect kind) {
  require(copy != nullptr);
  const auto widen = [](const CopyEnd2D &end) {
    return CopyEnd3D{.x_bytes = end.x_bytes,
                     .y = end.y,
                     .memory_type = end.memory_type,
                     .host = end.host,
                     .device = end.device,
                     .pitch = end.pitch};
  };
  copy_3d(call, {widen(copy->from), widen(copy->to), copy->width_bytes, copy->height, 1}, kind);
}

} // namespace

CUresult cuMemcpy(CUdeviceptr to, CUdeviceptr from, std::size_t bytes) {
  return serve_copy(Entry::cuMemcpy, nullptr, bytes, [&](Call &call) {
    copy_in_order(call, end_at(call, to, bytes, Side::either),
                  end_at(call, from, bytes, Side::either), {bytes});
  });
}

CUresult cuMemcpyHtoD_v2(CUdeviceptr to, const void *from, std::size_t bytes) {
  return serve_copy(Entry::cuMemcpyHtoD_v2, nullptr, bytes, [&](Call &call) {
    copy_in_order(call, end_at(call, to, bytes, Side::device), host_end(call, from, bytes),
                  {bytes});
  });
}

CUresult cuMemcpyDtoH_v2(void *to, CUdeviceptr from, std::size_t bytes) {
  return serve_copy(Entry::cuMemcpyDtoH_v2, nullptr, bytes, [&](Call &call) {
    copy_in_order(call, host_end(call, to, bytes), end_at(call, from, bytes, Side::device),
                  {bytes});
  });
}

CUresult cuMemcpyDtoD_v2(CUdeviceptr to, CUdeviceptr from, std::size_t bytes) {
  return serve_copy(Entry::cuMemcpyDtoD_v2, nullptr, bytes, [&](Call &call) {
    copy_in_order(call, end_at(call, to, bytes, Side::device),
                  end_at(call, from, bytes, Side::device), {bytes});
  });
}

CUresult cuMemcpyHtoDAsync_v2(CUdeviceptr to, const void *from, std::size_t bytes,
                              CUstream stream) {
  return serve_copy(Entry::cuMemcpyHtoDAsync_v2, stream, bytes, [&](Call &call) {
    copy_in_stream(call, stream, end_at(call, to, bytes, Side::device), host_end(call, from, bytes),
                   {bytes});
  });
}

CUresult cuMemcpyDtoHAsync_v2(void *to, CUdeviceptr from, std::size_t bytes, CUstream stream) {
  return serve_copy(Entry::cuMemcpyDtoHAsync_v2, stream, bytes, [&](Call &call) {
    copy_in_stream(call, stream, host_end(call, to, bytes), end_at(call, from, bytes, Side::device),
                   {bytes});
  });
}

CUresult cuMemcpyDtoDAsync_v2(CUdeviceptr to, CUdeviceptr from, std::size_t bytes,
                              CUstream stream) {
  return serve_copy(Entry::cuMemcpyDtoDAsync_v2, stream, bytes, [&](Call &call) {
    copy_in_stream(call, stream, end_at(call, to, bytes, Side::device),
                   end_at(call, from, bytes, Side::device), {bytes});
  });
}

CUresult cuMemcpyPeerAsync(CUdeviceptr to, CUcontext to_context, CUdeviceptr from,
                           CUcontext from_context, std::size_t bytes, CUstream stream) {
  return serve_copy(Entry::cuMemcpyPeerAsync, stream, bytes, [&](Call &call) {
    const End target = end_at(call, to, bytes, Side::device);
    const End origin = end_at(call, from, bytes, Side::device);
    const auto are_in = [&](CUcontext of_target, CUcontext of_origin) {
      return is_in_context(call, target, of_target) && is_in_context(call, origin, of_origin);
    };
    // LLVM's runtime passes the two contexts the wrong way round, and relies on that working.
    require(are_in(to_context, from_context) || are_in(from_context, to_context));
    copy_in_stream(call, stream, target, origin, {bytes});
  });
}

CUresult cuMemcpy2D_v2(const CUDA_MEMCPY2D *copy) {
  return serve(Entry::cuMemcpy2D_v2, [&](Call &call) { copy_2d(call, copy, Rect::aligned_pitch); });
}

CUresult cuMemcpy2DUnaligned_v2(const CUDA_MEMCPY2D *copy) {
  return serve(Entry::cuMemcpy2DUnaligned_v2,
               [&](Call &call) { copy_2d(call, copy, Rect::any_pitch); });
}

CUresult cuMemcpy3D_v2(const CUDA_MEMCPY3D *copy) {
  return serve(Entry::cuMemcpy3D_v2,
               [&](Call &call) { copy_3d(call, out(copy), Rect::any_pitch); });
}

CUresult cuMemcpy3DAsync_v2(const CUDA_MEMCPY3D *copy, CUstream stream) {
  return serve(Entry::cuMemcpy3DAsync_v2,
               [&](Call &call) { copy_3d(call, out(copy), Rect::any_pitch, stream); });
}

CUresult cuMemcpy3DPeer(const CUDA_MEMCPY3D_PEER *copy) {
  return serve(Entry::cuMemcpy3DPeer,
               [&](Call &call) { copy_3d(call, out(copy), Rect::with_contexts); });
}

CUresult cuMemcpy3DPeerAsync(const CUDA_MEMCPY3D_PEER *copy, CUstream stream) {
  return serve(Entry::cuMemcpy3DPeerAsync,
               [&](Call &call) { copy_3d(call, out(copy), Rect::with_contexts, stream); });
}

CUresult cuMemsetD8_v2(CUdeviceptr to, unsigned char value, std::size_t bytes) {
  return serve_copy(Entry::cuMemsetD8_v2, nullptr, bytes,
                    [&](Call &call) { fill(call, nullptr, to, value, bytes, true); });
}

CUresult cuMemsetD8Async(CUdeviceptr to, unsigned char value, std::size_t bytes, CUstream stream) {
  return serve_copy(Entry::cuMemsetD8Async, stream, bytes,
                    [&](Call &call) { fill(call, stream, to, value, bytes, false); });
}

} // namespace gangway::simulator::cuda

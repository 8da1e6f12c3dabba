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

  bool on_device() const { return range && !range->on_host(); }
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

/// `source` keeps alive what `from` points to, if the driver has staged it.
Ticket enqueue_copy(Call &call, const Stream &stream, const End &to, const End &from,
                    std::size_t bytes, std::shared_ptr<const void> source = nullptr) {
  Context &context = *stream.context;
  require(context.error() == CUDA_SUCCESS, context.error());
  call.driver.report_copy({from.on_device(), to.on_device(), bytes});
  return context.enqueue(*stream.queue, [&memory = call.driver.memory, &context, to, from, bytes,
                                         source = std::move(source)] {
    std::byte *target = bytes_when_run(memory, context, to, bytes);
    const std::byte *origin = bytes_when_run(memory, context, from, bytes);
    if (target != nullptr && origin != nullptr)
      std::memmove(target, origin, bytes);
    return true;
  });
}

/// The pageable source is read now.
void enqueue_staged(Call &call, const Stream &stream, const End &to, const End &from,
                    std::size_t bytes) {
  const auto *source = reinterpret_cast<const std::byte *>(from.address);
  const auto staged = std::make_shared<std::vector<std::byte>>(source, source + bytes);
  enqueue_copy(call, stream, to, {reinterpret_cast<std::uint64_t>(staged->data())}, bytes, staged);
}

/// A copy without a stream argument.
void copy_in_order(Call &call, const End &to, const End &from, std::size_t bytes) {
  const Stream stream = call.stream(nullptr);
  Context &context = *stream.context;
  if (to.on_device() && !from.range) {
    // The source may be reused on return, but the bytes need not have arrived.
    call.wait(context, context.predecessors(*stream.queue));
    enqueue_staged(call, stream, to, from, bytes);
    return;
  }
  const Ticket ticket = enqueue_copy(call, stream, to, from, bytes);
  if (!to.on_device() || !from.on_device())
    call.wait(context, {ticket});
}

/// A pageable buffer is read or written only when the copy runs, since nothing else is promised.
/// The exception is a small source, which real drivers take along with the command: GCC's OpenACC
/// code passes temporaries that way.
void copy_in_stream(Call &call, CUstream handle, const End &to, const End &from,
                    std::size_t bytes) {
  constexpr std::size_t staged_by_real_drivers = 64 << 10;
  if (!to.range || (!from.range && bytes > staged_by_real_drivers))
    call.count_as_wait();
  const Stream stream = call.stream(handle);
  // A real driver would have finished these by now, and the source may be what they write.
  std::vector<Ticket> &downloads = stream.context->pageable_downloads;
  if (!from.range || !to.range)
    std::erase_if(downloads,
                  [&](const Ticket &one) { return call.driver.scheduler.finished(one); });
  if (!from.range && bytes <= staged_by_real_drivers && downloads.empty())
    enqueue_staged(call, stream, to, from, bytes);
  else if (const Ticket ticket = enqueue_copy(call, stream, to, from, bytes); !to.range)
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

End row_of(Call &call, const CopyEnd3D &end, std::size_t row, std::size_t plane,
           std::size_t bytes) {
  const std::uint64_t offset =
      ((end.z + plane) * end.height + end.y + row) * end.pitch + end.x_bytes;
  if (end.memory_type == CU_MEMORYTYPE_HOST)
    return end_at(call, reinterpret_cast<std::uint64_t>(end.host) + offset, bytes, Side::host);
  require(end.memory_type == CU_MEMORYTYPE_DEVICE || end.memory_type == CU_MEMORYTYPE_UNIFIED);
  return end_at(call, end.device + offset, bytes,
                end.memory_type == CU_MEMORYTYPE_DEVICE ? Side::device : Side::either);
}

void copy_3d(Call &call, const CUDA_MEMCPY3D &copy, bool takes_any_pitch) {
  call.context();
  const std::size_t bytes = copy.width_bytes;
  if (bytes == 0)
    return;
  require(copy.height * copy.depth <= 1 || (bytes <= copy.from.pitch && bytes <= copy.to.pitch));
  // cuda.h says that a copy within the device may fail for pitches that cuMemAllocPitch would not
  // have chosen.
  constexpr std::size_t pitch_alignment = 4;
  require(takes_any_pitch || copy.from.memory_type != CU_MEMORYTYPE_DEVICE ||
          copy.to.memory_type != CU_MEMORYTYPE_DEVICE ||
          (copy.from.pitch | copy.to.pitch) % pitch_alignment == 0);
  // Every row is checked before any is copied.
  std::vector<std::pair<End, End>> rows;
  for (std::size_t plane = 0; plane < copy.depth; ++plane)
    for (std::size_t row = 0; row < copy.height; ++row)
      rows.emplace_back(row_of(call, copy.to, row, plane, bytes),
                        row_of(call, copy.from, row, plane, bytes));
  for (const auto &[to, from] : rows)
    copy_in_order(call, to, from, bytes);
}

void copy_2d(Call &call, const CUDA_MEMCPY2D *copy, bool takes_any_pitch) {
  require(copy != nullptr);
  const auto widen = [](const CopyEnd2D &end) {
    return CopyEnd3D{.x_bytes = end.x_bytes,
                     .y = end.y,
                     .memory_type = end.memory_type,
                     .host = end.host,
                     .device = end.device,
                     .pitch = end.pitch};
  };
  copy_3d(call, {widen(copy->from), widen(copy->to), copy->width_bytes, copy->height, 1},
          takes_any_pitch);
}

} // namespace

CUresult cuMemcpy(CUdeviceptr to, CUdeviceptr from, std::size_t bytes) {
  return serve_copy(Entry::cuMemcpy, nullptr, bytes, [&](Call &call) {
    copy_in_order(call, end_at(call, to, bytes, Side::either),
                  end_at(call, from, bytes, Side::either), bytes);
  });
}

CUresult cuMemcpyHtoD_v2(CUdeviceptr to, const void *from, std::size_t bytes) {
  return serve_copy(Entry::cuMemcpyHtoD_v2, nullptr, bytes, [&](Call &call) {
    copy_in_order(call, end_at(call, to, bytes, Side::device), host_end(call, from, bytes), bytes);
  });
}

CUresult cuMemcpyDtoH_v2(void *to, CUdeviceptr from, std::size_t bytes) {
  return serve_copy(Entry::cuMemcpyDtoH_v2, nullptr, bytes, [&](Call &call) {
    copy_in_order(call, host_end(call, to, bytes), end_at(call, from, bytes, Side::device), bytes);
  });
}

CUresult cuMemcpyDtoD_v2(CUdeviceptr to, CUdeviceptr from, std::size_t bytes) {
  return serve_copy(Entry::cuMemcpyDtoD_v2, nullptr, bytes, [&](Call &call) {
    copy_in_order(call, end_at(call, to, bytes, Side::device),
                  end_at(call, from, bytes, Side::device), bytes);
  });
}

CUresult cuMemcpyHtoDAsync_v2(CUdeviceptr to, const void *from, std::size_t bytes,
                              CUstream stream) {
  return serve_copy(Entry::cuMemcpyHtoDAsync_v2, stream, bytes, [&](Call &call) {
    copy_in_stream(call, stream, end_at(call, to, bytes, Side::device), host_end(call, from, bytes),
                   bytes);
  });
}

CUresult cuMemcpyDtoHAsync_v2(void *to, CUdeviceptr from, std::size_t bytes, CUstream stream) {
  return serve_copy(Entry::cuMemcpyDtoHAsync_v2, stream, bytes, [&](Call &call) {
    copy_in_stream(call, stream, host_end(call, to, bytes), end_at(call, from, bytes, Side::device),
                   bytes);
  });
}

CUresult cuMemcpyDtoDAsync_v2(CUdeviceptr to, CUdeviceptr from, std::size_t bytes,
                              CUstream stream) {
  return serve_copy(Entry::cuMemcpyDtoDAsync_v2, stream, bytes, [&](Call &call) {
    copy_in_stream(call, stream, end_at(call, to, bytes, Side::device),
                   end_at(call, from, bytes, Side::device), bytes);
  });
}

CUresult cuMemcpyPeerAsync(CUdeviceptr to, CUcontext to_context, CUdeviceptr from,
                           CUcontext from_context, std::size_t bytes, CUstream stream) {
  return serve_copy(Entry::cuMemcpyPeerAsync, stream, bytes, [&](Call &call) {
    const auto end_in = [&](CUcontext handle, CUdeviceptr address) {
      const Context *owner = call.driver.contexts.at(handle, CUDA_ERROR_INVALID_CONTEXT).get();
      const End end = end_at(call, address, bytes, Side::device);
      require(end.range && (end.range->on_host() || end.range->owner == owner));
      return end;
    };
    copy_in_stream(call, stream, end_in(to_context, to), end_in(from_context, from), bytes);
  });
}

CUresult cuMemcpy2D_v2(const CUDA_MEMCPY2D *copy) {
  return serve(Entry::cuMemcpy2D_v2, [&](Call &call) { copy_2d(call, copy, false); });
}

CUresult cuMemcpy2DUnaligned_v2(const CUDA_MEMCPY2D *copy) {
  return serve(Entry::cuMemcpy2DUnaligned_v2, [&](Call &call) { copy_2d(call, copy, true); });
}

CUresult cuMemcpy3D_v2(const CUDA_MEMCPY3D *copy) {
  return serve(Entry::cuMemcpy3D_v2, [&](Call &call) { copy_3d(call, out(copy), true); });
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

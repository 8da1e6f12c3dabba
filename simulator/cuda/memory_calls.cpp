// Device, pinned and managed memory.
#include "simulator/cuda/call.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace gangway::simulator::cuda {
namespace {

std::uint64_t address_of(const void *pointer) { return reinterpret_cast<std::uint64_t>(pointer); }

std::uint64_t allocate(Call &call, MemoryKind kind, std::size_t bytes,
                       std::shared_ptr<Context> context = nullptr) {
  if (context == nullptr)
    context = call.context();
  require(bytes != 0);
  const bool on_device = kind == MemoryKind::device;
  const std::uint64_t taken = ptx::round_up(bytes, allocation_granule);
  require(!on_device || std::max(bytes, taken) <= call.driver.bytes_free(context->device),
          CUDA_ERROR_OUT_OF_MEMORY);
  const std::optional<Range> range = call.driver.memory.allocate(kind, context.get(), bytes);
  if (!range)
    throw Refusal{CUDA_ERROR_OUT_OF_MEMORY};
  context->allocated_bytes += on_device ? taken : 0;
  return range->start;
}

Range known_range(const Driver &driver, std::uint64_t address, CUresult refusal) {
  const std::optional<Range> range = driver.memory.find(address);
  if (!range || range->kind == MemoryKind::heap)
    throw Refusal{refusal};
  return *range;
}

/// Finds the range at an address, for a call that needs a current context.
Range range_at(Call &call, std::uint64_t address, CUresult refusal = CUDA_ERROR_INVALID_VALUE) {
  call.context();
  return known_range(call.driver, address, refusal);
}

CUcontext owner_of(const Driver &driver, const Range &range) {
  for (const auto &[handle, context] : driver.contexts)
    if (context.get() == range.owner)
      return handle;
  throw Refusal{CUDA_ERROR_NOT_SUPPORTED};
}

void give_back(Driver &driver, const Range &range) {
  for (const auto &[handle, context] : driver.contexts)
    if (context.get() == range.owner && range.kind == MemoryKind::device)
      context->allocated_bytes -= ptx::round_up(range.size, allocation_granule);
  driver.memory.release(range.start);
}

void release(Call &call, const Range &range) {
  call.count_as_wait();
  give_back(call.driver, range);
}

/// cuMemFree waits for all streams of the context that has the memory, and programs rely on that.
void finish_owners_work(Call &call, std::uint64_t address) {
  const std::shared_ptr<Context> owner =
      call.driver.contexts.at(owner_of(call.driver, range_at(call, address)));
  call.wait(*owner, owner->all_work());
}

int memory_type_of(const Range &range) {
  return range.on_host() && range.kind != MemoryKind::managed ? CU_MEMORYTYPE_HOST
                                                              : CU_MEMORYTYPE_DEVICE;
}

/// Whether the current context's kernels may touch the range.
bool is_reachable(Call &call, const Range &range) {
  const std::shared_ptr<Context> owner = call.driver.device_context_of(range);
  return owner == nullptr || owner == call.context() || call.context()->peers.contains(owner->id);
}

void allocate_pinned(Call &call, void **pointer, std::size_t bytes) {
  require(pointer != nullptr);
  *pointer =
      bytes == 0 ? nullptr : reinterpret_cast<void *>(allocate(call, MemoryKind::pinned, bytes));
}

} // namespace

CUresult cuMemAlloc_v2(CUdeviceptr *address, std::size_t bytes) {
  return serve(Entry::cuMemAlloc_v2, [&](Call &call) {
    require(address != nullptr);
    *address = allocate(call, MemoryKind::device, bytes);
  });
}

CUresult cuMemAllocManaged(CUdeviceptr *address, std::size_t bytes, unsigned flags) {
  return serve(Entry::cuMemAllocManaged, [&](Call &call) {
    require(address != nullptr && (flags == 1 || flags == 2));
    *address = allocate(call, MemoryKind::managed, bytes);
  });
}

CUresult cuMemFree_v2(CUdeviceptr address) {
  return serve(Entry::cuMemFree_v2, [&](Call &call) {
    if (address == 0)
      return;
    finish_owners_work(call, address);
    const Range range = range_at(call, address);
    require(range.start == address &&
            (range.kind == MemoryKind::device || range.kind == MemoryKind::managed));
    release(call, range);
  });
}

CUresult cuMemAllocAsync(CUdeviceptr *address, std::size_t bytes, CUstream stream) {
  return serve(Entry::cuMemAllocAsync, [&](Call &call) {
    const std::shared_ptr<Context> context = call.healthy_stream(stream).context;
    require(address != nullptr);
    *address = bytes == 0 ? 0 : allocate(call, MemoryKind::device, bytes, context);
  });
}

CUresult cuMemFreeAsync(CUdeviceptr address, CUstream stream) {
  return serve(Entry::cuMemFreeAsync, [&](Call &call) {
    const Stream chosen = call.stream(stream);
    if (address == 0)
      return;
    const Range range = range_at(call, address);
    require(range.start == address && range.kind == MemoryKind::device);
    Context &context = *chosen.context;
    context.enqueue(*chosen.queue, [&driver = call.driver, &context, range] {
      const std::scoped_lock lock(driver.mutex);
      if (driver.memory.find(range.start))
        give_back(driver, range);
      else
        context.fail(CUDA_ERROR_ILLEGAL_ADDRESS,
                     fmt::format("the memory at {:#x} was freed twice", range.start));
      return true;
    });
  });
}

CUresult cuMemAllocHost_v2(void **pointer, std::size_t bytes) {
  return serve(Entry::cuMemAllocHost_v2,
               [&](Call &call) { allocate_pinned(call, pointer, bytes); });
}

/// LLVM 16 and 18 bind the older name, whose sizes have 32 bits.
extern "C" [[gnu::visibility("default")]] CUresult cuMemAllocHost(void **pointer, unsigned bytes) {
  return cuMemAllocHost_v2(pointer, bytes);
}

CUresult cuMemHostAlloc(void **pointer, std::size_t bytes, unsigned flags) {
  return serve(Entry::cuMemHostAlloc, [&](Call &call) {
    require(flags <= 7);
    allocate_pinned(call, pointer, bytes);
    // Nothing promises it, but GCC's plugin polls such memory for reverse offload without clearing
    // it.
    std::fill_n(static_cast<std::byte *>(*pointer), bytes, std::byte{});
  });
}

CUresult cuMemFreeHost(void *pointer) {
  return serve(Entry::cuMemFreeHost, [&](Call &call) {
    if (pointer == nullptr)
      return;
    const Range range = range_at(call, address_of(pointer));
    require(range.start == address_of(pointer) && range.kind == MemoryKind::pinned);
    release(call, range);
  });
}

CUresult cuMemHostRegister_v2(void *pointer, std::size_t bytes, unsigned flags) {
  return serve(Entry::cuMemHostRegister_v2, [&](Call &call) {
    const std::shared_ptr<Context> context = call.context();
    const std::uint64_t start = address_of(pointer);
    require(bytes != 0 && flags <= 15 && is_host_memory(start, bytes, true));
    require(call.driver.memory.register_host_memory(context.get(), start, bytes),
            CUDA_ERROR_HOST_MEMORY_ALREADY_REGISTERED);
    call.driver.counts.count_host_pin();
  });
}

CUresult cuMemHostUnregister(void *pointer) {
  return serve(Entry::cuMemHostUnregister, [&](Call &call) {
    // The program may unmap the memory next, and a running kernel must not crash the host.
    const std::shared_ptr<Context> context = call.context();
    call.wait(*context, context->all_work());
    const Range range = range_at(call, address_of(pointer), CUDA_ERROR_HOST_MEMORY_NOT_REGISTERED);
    require(range.start == address_of(pointer) && range.kind == MemoryKind::registered);
    release(call, range);
  });
}

CUresult cuMemHostGetDevicePointer_v2(CUdeviceptr *address, void *pointer, unsigned flags) {
  return serve(Entry::cuMemHostGetDevicePointer_v2, [&](Call &call) {
    require(flags == 0 && range_at(call, address_of(pointer)).on_host());
    out(address) = address_of(pointer);
  });
}

CUresult cuMemGetAddressRange_v2(CUdeviceptr *base, std::size_t *bytes, CUdeviceptr address) {
  return serve(Entry::cuMemGetAddressRange_v2, [&](Call &call) {
    const Range range = range_at(call, address, CUDA_ERROR_NOT_FOUND);
    if (base != nullptr)
      *base = range.start;
    if (bytes != nullptr)
      *bytes = range.size;
  });
}

CUresult cuPointerGetAttribute(void *value, CUenum attribute, CUdeviceptr address) {
  return serve(Entry::cuPointerGetAttribute, [&](Call &call) {
    // Libraries ask this to learn which context to make current.
    const Range range = known_range(call.driver, address, CUDA_ERROR_INVALID_VALUE);
    if (attribute == CU_POINTER_ATTRIBUTE_MEMORY_TYPE)
      out(static_cast<int *>(value)) = memory_type_of(range);
    else if (attribute == CU_POINTER_ATTRIBUTE_ACCESS_FLAGS)
      out(static_cast<int *>(value)) =
          is_reachable(call, range) ? CU_POINTER_ATTRIBUTE_ACCESS_FLAG_READWRITE : 0;
    else if (attribute == CU_POINTER_ATTRIBUTE_IS_MANAGED)
      out(static_cast<int *>(value)) = range.kind == MemoryKind::managed ? 1 : 0;
    else if (attribute == CU_POINTER_ATTRIBUTE_CONTEXT)
      out(static_cast<CUcontext *>(value)) = owner_of(call.driver, range);
    else if (attribute == CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL)
      out(static_cast<int *>(value)) =
          call.driver.contexts.at(owner_of(call.driver, range))->device;
    else
      throw Refusal{CUDA_ERROR_NOT_SUPPORTED};
  });
}

CUresult cuPointerGetAttributes(unsigned count, CUenum *attributes, void **values,
                                CUdeviceptr address) {
  return serve(Entry::cuPointerGetAttributes, [&](Call &call) {
    require(attributes != nullptr && values != nullptr);
    const Range range = call.driver.memory.find(address).value_or(Range{});
    for (unsigned index = 0; index < count; ++index) {
      if (attributes[index] == CU_POINTER_ATTRIBUTE_MEMORY_TYPE) {
        out(static_cast<int *>(values[index])) = range.size != 0 ? memory_type_of(range) : 0;
        continue;
      }
      if (attributes[index] == CU_POINTER_ATTRIBUTE_IS_MANAGED) {
        out(static_cast<int *>(values[index])) = range.kind == MemoryKind::managed ? 1 : 0;
        continue;
      }
      const bool is_start = attributes[index] == CU_POINTER_ATTRIBUTE_RANGE_START_ADDR;
      require(is_start || attributes[index] == CU_POINTER_ATTRIBUTE_RANGE_SIZE,
              CUDA_ERROR_NOT_SUPPORTED);
      out(static_cast<std::uint64_t *>(values[index])) = is_start ? range.start : range.size;
    }
  });
}

CUresult cuMemGetInfo_v2(std::size_t *free_bytes, std::size_t *total_bytes) {
  return serve(Entry::cuMemGetInfo_v2, [&](Call &call) {
    out(free_bytes) = call.driver.bytes_free(call.context()->device);
    out(total_bytes) = call.driver.settings.memory;
  });
}

} // namespace gangway::simulator::cuda

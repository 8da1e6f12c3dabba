#include "plugin/hal/hsa/copies.hpp"

#include <algorithm>
#include <cstring>

namespace gangway::hsa {
namespace {

constexpr std::size_t largest_piece = 4 << 20;

} // namespace

/// Null if an asynchronous copy can't be used. It would fault on pageable memory, and up to ROCm
/// 6.2 it reads one of the runtime's static tables.
void *Copies::queueable_address(const void *memory, std::size_t bytes) {
  return may_have_lost_statics() ? nullptr : pinned_.address_for_gpu(memory, bytes);
}

Result<hsa_amd_pointer_type_t> Copies::type_of(const void *memory) {
  hsa_amd_pointer_info_t info{.size = sizeof info};
  GANGWAY_TRY(library_.hsa_amd_pointer_info(memory, &info, nullptr, nullptr, nullptr));
  return info.type;
}

Result<bool> Copies::is_pageable(const void *memory) {
  if (pinned_.address_for_gpu(memory, 1) != nullptr)
    return false;
  return GANGWAY_TRY(type_of(memory)) == HSA_EXT_POINTER_TYPE_UNKNOWN;
}

/// Null if the copy is not to be staged.
Result<StagingBuffers::Buffer> Copies::buffer_for(Queue &queue, const void *memory,
                                                  std::size_t bytes) {
  if (bytes > StagingBuffers::buffer_bytes || may_have_lost_statics())
    return StagingBuffers::Buffer();
  // GCC's plugin lets the runtime find out what each address is, so a program may give a GPU's for
  // the host's side. LLVM's runtime reads it on the host.
  if (stock_ == StockRuntime::libgomp) {
    const hsa_amd_pointer_type_t type = GANGWAY_TRY(type_of(memory));
    if (type != HSA_EXT_POINTER_TYPE_UNKNOWN && type != HSA_EXT_POINTER_TYPE_LOCKED)
      return StagingBuffers::Buffer();
  }
  GANGWAY_TRY(queue.wait_for_kernel());
  return staging_.take();
}

Result<> Copies::upload(Queue &queue, DevicePointer to, const void *from, std::size_t bytes) {
  if (bytes == 0)
    return {};
  if (const void *const for_gpu = queueable_address(from, bytes))
    return queue.upload(native_pointer(to), for_gpu, bytes);
  const StagingBuffers::Buffer buffer = GANGWAY_TRY(buffer_for(queue, from, bytes));
  if (buffer == nullptr)
    return upload_now(queue, to, static_cast<const std::byte *>(from), bytes);
  GANGWAY_TRY(queue.upload(native_pointer(to), std::memcpy(buffer.get(), from, bytes), bytes));
  return queue.wait();
}

Result<> Copies::download(Queue &queue, void *to, DevicePointer from, std::size_t bytes) {
  if (bytes == 0)
    return {};
  if (void *const for_gpu = queueable_address(to, bytes))
    return queue.download(for_gpu, native_pointer(from), bytes);
  const StagingBuffers::Buffer buffer = GANGWAY_TRY(buffer_for(queue, to, bytes));
  if (buffer == nullptr)
    return copy_now(queue, to, native_pointer(from), bytes);
  GANGWAY_TRY(queue.download(buffer.get(), native_pointer(from), bytes));
  GANGWAY_TRY(queue.wait());
  std::memcpy(to, buffer.get(), bytes);
  return {};
}

Result<> Copies::copy(Queue &queue, DevicePointer to, DevicePointer from, std::size_t bytes) {
  return copy_now(queue, native_pointer(to), native_pointer(from), bytes);
}

/// The runtime fills only whole, aligned words. The bytes at either end are copied.
Result<> Copies::fill(Queue &queue, DevicePointer to, unsigned char value, std::size_t bytes) {
  const std::uint32_t word = value * 0x01010101U;
  const std::size_t head = std::min<std::size_t>(-address_of(to) % sizeof word, bytes);
  const std::size_t words = (bytes - head) / sizeof word;
  const std::size_t tail = (bytes - head) % sizeof word;
  if (words != 0)
    GANGWAY_TRY(queue.in_order(
        [&] { return library_.hsa_amd_memory_fill(native_pointer(to + head), word, words); }));
  if (head + tail == 0)
    return {};
  GANGWAY_TRY(queue.wait_for_kernel());
  const StagingBuffers::Buffer buffer = GANGWAY_TRY(staging_.take());
  const void *const from =
      buffer != nullptr ? std::memcpy(buffer.get(), &word, sizeof word) : &word;
  GANGWAY_TRY(copy_now(queue, native_pointer(to), from, head));
  return copy_now(queue, native_pointer(to + (bytes - tail)), from, tail);
}

Result<> Copies::copy_now(Queue &queue, void *to, const void *from, std::size_t bytes) {
  if (bytes == 0)
    return {};
  return queue.in_order([&] { return library_.hsa_memory_copy(to, from, bytes); });
}

/// The runtime pins the source, and can't do that to read-only pages, such as those of a `const`
/// array. There is no cheap way to tell beforehand, and a second copy does no harm.
Result<> Copies::upload_now(Queue &queue, DevicePointer to, const std::byte *from,
                            std::size_t bytes) {
  return queue.in_order([&]() -> Result<> {
    Result<> direct = library_.hsa_memory_copy(native_pointer(to), from, bytes);
    if (direct || !may_be_unpinnable(direct.error()))
      return direct;
    std::vector<std::byte> piece;
    for (std::size_t done = 0; done < bytes; done += piece.size()) {
      piece.assign(from + done, from + std::min(done + largest_piece, bytes));
      GANGWAY_TRY(library_.hsa_memory_copy(native_pointer(to + done), piece.data(), piece.size()));
    }
    return {};
  });
}

} // namespace gangway::hsa

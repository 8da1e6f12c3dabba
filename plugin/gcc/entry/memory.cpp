// What libgomp 14 and later ask of memory besides mapping.
#include "plugin/gcc/entry/entry_point.hpp"

namespace gangway::gcc {
namespace {

using std::size_t;
/// Device -1 is the host. Gives 1 if it is done, 0 if it has failed, and -1 if it was not tried.
int copy_rect(int to_device, int from_device, const RectCopy &rect) {
  int outcome = 0;
  devices().perform(
      devices()[std::max(to_device, from_device)], [&](GccDevice &target) -> Result<> {
        GANGWAY_TRY(target.device().user_queues.drain());
        outcome = GANGWAY_TRY(target.device_for_data().transfers.copy_rect(rect)) ? 1 : -1;
        return {};
      });
  return outcome;
}

RectCopy::End rect_end(int device, const void *base, size_t byte, size_t row, size_t pitch,
                       size_t rows) {
  return {reinterpret_cast<std::uint64_t>(base) + row * pitch + byte, device >= 0, pitch, rows};
}

/// True, with null, if that much is not to be had.
bool allocate(int device, HostMemory kind, std::size_t bytes, void **memory) noexcept {
  *memory = nullptr;
  return bytes == 0 || devices().perform(devices()[device], [&](GccDevice &target) -> Result<> {
    target.device_for_data();
    const Result<void *> block = target.allocate_shared(bytes, kind);
    // The program's allocator has a trait that says what follows.
    if (!block && returns_null(block.error()))
      return {};
    *memory = GANGWAY_TRY(block);
    return {};
  });
}

bool release(int device, HostMemory kind, void *memory) noexcept {
  OffloadDevice::forget_shared(memory);
  // A destructor may run after libgomp's exit handler.
  if (memory == nullptr || has_fatal_error() || devices()[device].is_inherited() ||
      devices()[device].device().is_closed())
    return true;
  return devices().perform(devices()[device], [&](GccDevice &target) -> Result<> {
    GANGWAY_TRY(target.device().user_queues.drain());
    return target.release_shared(memory, kind);
  });
}

} // namespace

GANGWAY_GCC_ENTRY(int, memcpy2d)(int to_device, int from_device, size_t row_bytes, size_t rows,
                                 void *to, size_t to_byte, size_t to_row, size_t to_pitch,
                                 const void *from, size_t from_byte, size_t from_row,
                                 size_t from_pitch) noexcept {
  return copy_rect(to_device, from_device,
                   {row_bytes, rows, 1, rect_end(to_device, to, to_byte, to_row, to_pitch, rows),
                    rect_end(from_device, from, from_byte, from_row, from_pitch, rows)});
}

GANGWAY_GCC_ENTRY(int, memcpy3d)(int to_device, int from_device, size_t row_bytes, size_t rows,
                                 size_t planes, void *to, size_t to_byte, size_t to_row,
                                 size_t to_plane, size_t to_pitch, size_t to_rows, const void *from,
                                 size_t from_byte, size_t from_row, size_t from_plane,
                                 size_t from_pitch, size_t from_rows) noexcept {
  return copy_rect(
      to_device, from_device,
      {row_bytes, rows, planes,
       rect_end(to_device, to, to_byte, to_plane * to_rows + to_row, to_pitch, to_rows),
       rect_end(from_device, from, from_byte, from_plane * from_rows + from_row, from_pitch,
                from_rows)});
}

GANGWAY_GCC_ENTRY(void *, managed_alloc)(int device, size_t bytes) noexcept {
  void *memory = nullptr;
  allocate(device, HostMemory::managed, bytes, &memory);
  return memory;
}
GANGWAY_GCC_ENTRY(bool, managed_free)(int device, void *memory) noexcept {
  return release(device, HostMemory::managed, memory);
}
GANGWAY_GCC_ENTRY(bool, page_locked_host_alloc)(void **memory, size_t bytes) noexcept {
  return allocate(0, HostMemory::pinned, bytes, memory);
}
GANGWAY_GCC_ENTRY(bool, page_locked_host_free)(void *memory) noexcept {
  return release(0, HostMemory::pinned, memory);
}

GANGWAY_GCC_ENTRY(int, is_accessible_ptr)(int device, const void *memory,
                                          std::size_t bytes) noexcept {
  GccDevice &target = devices()[device];
  bool is_reached = target.info().reaches_host_memory;
  if (!is_reached && target.is_open())
    devices().perform_or_end(target, [&](GccDevice &own) -> Result<> {
      is_reached = GANGWAY_TRY(own.device().allocator.reaches({on_device(memory), bytes}));
      return {};
    });
  return is_reached || target.shares({on_device(memory), bytes}) ? 1 : 0;
}

} // namespace gangway::gcc

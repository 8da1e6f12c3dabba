// The functions for OpenACC, `interop` and special memory. Compiled once for each target.
#include "plugin/gcc/entry_points.hpp"

using namespace gangway::gcc;

#pragma GCC visibility push(default)
extern "C" {

void GOMP_OFFLOAD_openacc_exec(void *region, std::size_t count, void **host_addresses,
                               void **device_addresses, unsigned *dimensions, void *) noexcept {
  face().openacc().run(region, count, host_addresses, device_addresses, dimensions, nullptr);
}

void GOMP_OFFLOAD_openacc_async_exec(void *region, std::size_t count, void **host_addresses,
                                     void **device_addresses, unsigned *dimensions, void *,
                                     AsyncQueue *queue) noexcept {
  face().openacc().run(region, count, host_addresses, device_addresses, dimensions, queue);
}

void *GOMP_OFFLOAD_openacc_create_thread_data(int device) noexcept {
  return face().openacc().attach_thread(device);
}

// A thread's data is its device, which stays.
void GOMP_OFFLOAD_openacc_destroy_thread_data(void *) noexcept {}

AsyncQueue *GOMP_OFFLOAD_openacc_async_construct(int device) noexcept {
  return face().openacc().open_queue(device);
}

bool GOMP_OFFLOAD_openacc_async_destruct(AsyncQueue *queue) noexcept {
  return face().openacc().close_queue(queue);
}

int GOMP_OFFLOAD_openacc_async_test(AsyncQueue *queue) noexcept {
  return face().openacc().is_idle(queue) ? 1 : 0;
}

bool GOMP_OFFLOAD_openacc_async_synchronize(AsyncQueue *queue) noexcept {
  return face().openacc().wait(queue);
}

bool GOMP_OFFLOAD_openacc_async_serialize(AsyncQueue *first, AsyncQueue *second) noexcept {
  return face().openacc().order(first, second);
}

void GOMP_OFFLOAD_openacc_async_queue_callback(AsyncQueue *queue, void (*function)(void *),
                                               void *argument) noexcept {
  face().openacc().call_after(queue, function, argument);
}

bool GOMP_OFFLOAD_openacc_async_host2dev(int, void *to, const void *from, std::size_t bytes,
                                         AsyncQueue *queue) noexcept {
  return face().openacc().upload(queue, to, from, bytes);
}

bool GOMP_OFFLOAD_openacc_async_dev2host(int, void *to, const void *from, std::size_t bytes,
                                         AsyncQueue *queue) noexcept {
  return face().openacc().download(queue, to, from, bytes);
}

bool GOMP_OFFLOAD_openacc_async_dev2dev(int, void *to, const void *from, std::size_t bytes,
                                        AsyncQueue *queue) noexcept {
  return face().openacc().copy(queue, to, from, bytes);
}

// libgomp's union of a number and a text is returned as one word is.
std::uintptr_t GOMP_OFFLOAD_openacc_get_property(int device, int which) noexcept {
  return face().openacc().property(device, which);
}

int GOMP_OFFLOAD_memcpy2d(int to_device, int from_device, std::size_t row_bytes, std::size_t rows,
                          void *to, std::size_t to_byte, std::size_t to_row, std::size_t to_pitch,
                          const void *from, std::size_t from_byte, std::size_t from_row,
                          std::size_t from_pitch) noexcept {
  return static_cast<int>(face().memory().copy_box(
      row_bytes, rows, 1, {to_device, to, to_byte, to_row, 0, to_pitch, rows},
      {from_device, from, from_byte, from_row, 0, from_pitch, rows}));
}

int GOMP_OFFLOAD_memcpy3d(int to_device, int from_device, std::size_t row_bytes, std::size_t rows,
                          std::size_t planes, void *to, std::size_t to_byte, std::size_t to_row,
                          std::size_t to_plane, std::size_t to_pitch, std::size_t to_rows,
                          const void *from, std::size_t from_byte, std::size_t from_row,
                          std::size_t from_plane, std::size_t from_pitch,
                          std::size_t from_rows) noexcept {
  return static_cast<int>(face().memory().copy_box(
      row_bytes, rows, planes, {to_device, to, to_byte, to_row, to_plane, to_pitch, to_rows},
      {from_device, from, from_byte, from_row, from_plane, from_pitch, from_rows}));
}

void *GOMP_OFFLOAD_managed_alloc(int device, std::size_t bytes) noexcept {
  void *memory = nullptr;
  face().memory().allocate(device, MemoryFace::Kind::managed, bytes, &memory);
  return memory;
}

bool GOMP_OFFLOAD_managed_free(int device, void *memory) noexcept {
  return face().memory().release(device, MemoryFace::Kind::managed, memory);
}

int GOMP_OFFLOAD_is_accessible_ptr(int device, const void *memory, std::size_t bytes) noexcept {
  return face().memory().is_accessible(device, memory, bytes) ? 1 : 0;
}

const char *GOMP_OFFLOAD_get_uid(int device) noexcept { return face().interop().unique_id(device); }

void GOMP_OFFLOAD_interop(InteropObject *object, int device, int action, bool with_queue,
                          const char *preferred) noexcept {
  enum { init, use };
  if (action == init)
    face().interop().create(*object, device, with_queue, preferred);
  else if (action == use)
    face().interop().wait(*object);
  else
    face().interop().destroy(*object);
}

std::intptr_t GOMP_OFFLOAD_get_interop_int(InteropObject *object, int property,
                                           int *answer) noexcept {
  return face().interop().integer(*object, property, answer);
}

void *GOMP_OFFLOAD_get_interop_ptr(InteropObject *object, int property, int *answer) noexcept {
  return face().interop().pointer(*object, property, answer);
}

const char *GOMP_OFFLOAD_get_interop_str(InteropObject *object, int property,
                                         int *answer) noexcept {
  return face().interop().string(*object, property, answer);
}

const char *GOMP_OFFLOAD_get_interop_type_desc(InteropObject *object, int property) noexcept {
  return face().interop().type_name(*object, property);
}

#ifdef GANGWAY_GCC_TARGET_nvptx

// libgomp allows these two in only one plugin.
bool GOMP_OFFLOAD_page_locked_host_alloc(void **memory, std::size_t bytes) noexcept {
  return face().memory().allocate(0, MemoryFace::Kind::pinned, bytes, memory);
}

bool GOMP_OFFLOAD_page_locked_host_free(void *memory) noexcept {
  return face().memory().release(0, MemoryFace::Kind::pinned, memory);
}

void *GOMP_OFFLOAD_openacc_cuda_get_current_device() noexcept {
  return face().openacc().native_device();
}

void *GOMP_OFFLOAD_openacc_cuda_get_current_context() noexcept {
  return face().openacc().native_context();
}

void *GOMP_OFFLOAD_openacc_cuda_get_stream(AsyncQueue *queue) noexcept {
  return face().openacc().native_queue(queue);
}

int GOMP_OFFLOAD_openacc_cuda_set_stream(AsyncQueue *queue, void *stream) noexcept {
  return face().openacc().adopt(queue, stream) ? 1 : 0;
}

#endif

} // extern "C"
#pragma GCC visibility pop

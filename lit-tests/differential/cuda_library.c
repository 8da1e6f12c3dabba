// The foreign library on CUDA. It declares no prototypes, so that it builds without the toolkit.
#include "driver_calls.h"
#include "library.h"

#include <stdlib.h>

#define CALL(name, ...) require(#name, ((int (*)())function_in("libcuda.so.1", #name))(__VA_ARGS__))

enum { pointer_attribute_context = 1, non_blocking_flag = 1 };
#define LEGACY_STREAM ((void *)1)
#define PER_THREAD_STREAM ((void *)2)

static void *own_contexts[most_devices];
static _Thread_local struct used_stream {
  void *context, *handle;
} streams[most_devices][stream_kinds];

void *library_allocate_host(size_t bytes) { return malloc(bytes); }

void library_free_host(void *memory) { free(memory); }

void library_make_context(int device, int is_primary) {
  CALL(cuInit, 0);
  if (is_primary) {
    CALL(cuDevicePrimaryCtxRetain, &own_contexts[device], device);
    CALL(cuCtxSetCurrent, own_contexts[device]);
  } else {
    // It replaces the thread's context: GCC's plugin would take one further down for another GPU's.
    CALL(cuCtxSetCurrent, NULL);
    CALL(cuCtxCreate_v2, &own_contexts[device], 0, device);
  }
}

void library_select(int device, const void *pointer) {
  void *context = own_contexts[device];
  if (!context)
    CALL(cuPointerGetAttribute, &context, pointer_attribute_context, pointer);
  CALL(cuCtxSetCurrent, context);
}

int library_current_gpu(void) {
  void *context = NULL;
  int device = 0;
  CALL(cuCtxGetCurrent, &context);
  if (!context)
    return -1;
  CALL(cuCtxGetDevice, &device);
  return device + (context == own_contexts[device] ? 100 : 0);
}

void library_wait_for_default_stream(void) { CALL(cuStreamSynchronize, LEGACY_STREAM); }

void library_copy(int device, enum stream stream, enum direction direction, void *to,
                  const void *from, size_t bytes) {
  struct used_stream *used = &streams[device][stream];
  if (!used->context) {
    CALL(cuCtxGetCurrent, &used->context);
    if (stream == stream_legacy || stream == stream_per_thread)
      used->handle = stream == stream_legacy ? LEGACY_STREAM : PER_THREAD_STREAM;
    else
      CALL(cuStreamCreate, &used->handle, stream == stream_non_blocking ? non_blocking_flag : 0);
  }
  if (direction == to_host)
    CALL(cuMemcpyDtoHAsync_v2, to, from, bytes, used->handle);
  else
    CALL(cuMemcpyHtoDAsync_v2, to, from, bytes, used->handle);
}

void library_wait(void) {
  for (int device = 0; device < most_devices; device++)
    for (int stream = 0; stream < stream_kinds; stream++) {
      struct used_stream *used = &streams[device][stream];
      if (!used->context)
        continue;
      CALL(cuCtxPushCurrent_v2, used->context);
      CALL(cuStreamSynchronize, used->handle);
      if (stream == stream_blocking || stream == stream_non_blocking)
        CALL(cuStreamDestroy_v2, used->handle);
      CALL(cuCtxPopCurrent_v2, &used->context);
      used->context = NULL;
    }
}

size_t library_free_bytes(int device) {
  size_t free_bytes = 0, total = 0;
  require("cuCtxGetDevice", library_current_gpu() % 100 != device);
  CALL(cuMemGetInfo_v2, &free_bytes, &total);
  return free_bytes;
}

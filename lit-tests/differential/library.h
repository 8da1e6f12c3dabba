/// A foreign library, such as cuBLAS or MPI: it calls the vendor's driver on the program's device
/// pointers, and knows nothing of OpenMP. Each host thread has its own work. An error ends the
/// process.
#pragma once

#include <stddef.h>

enum { most_devices = 3 };

/// CUDA's kinds of stream. HSA has none: there a thread's copies are chained by their signals.
enum stream {
  stream_blocking,
  stream_legacy,
  stream_per_thread,
  stream_non_blocking,
  stream_kinds
};
enum direction { to_device, to_host };

/// Host memory that the library's copies can reach.
void *library_allocate_host(size_t bytes);
void library_free_host(void *memory);

/// Queues a copy, on CUDA in the current context, and does not wait.
void library_copy(int device, enum stream stream, enum direction direction, void *to,
                  const void *from, size_t bytes);
/// Waits for the calling thread's copies, and destroys its streams or signals.
void library_wait(void);

size_t library_free_bytes(int device);

// Only the library for CUDA has these.

/// Makes a context current on the GPU, which the library uses from then on.
__attribute__((weak)) void library_make_context(int device, int is_primary);
/// Makes the library's context current, or else that of the pointer, as `cudaSetDevice` would.
__attribute__((weak)) void library_select(int device, const void *pointer);
/// The calling thread's GPU, plus 100 if it is in the library's own context.
__attribute__((weak)) int library_current_gpu(void);
/// Waits for the current context's legacy default stream.
__attribute__((weak)) void library_wait_for_default_stream(void);

// A libcuda.so.1 that stands before the real one, which it links under another name. dlsym finds in
// that dependency every function that this file lacks, so those calls cost nothing more.
//
// LLVM 19's runtime ignores a cubin with CUDA 13's header, so its programs are given CUDA 12's.
// This file hands the driver the compiler's own bytes again. With TIME_KERNELS it also puts two
// events around each launch, and waits for them.

#include <dlfcn.h>
#include <elf.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void *behind(const char *name) {
  void *function = dlsym(dlopen("libcuda-behind.so", RTLD_NOW), name);
  if (!function) {
    fprintf(stderr, "benchmark: %s\n", dlerror());
    abort();
  }
  return function;
}

#define BEHIND(name, parameters, ...) ((int(*) parameters)behind(#name))(__VA_ARGS__)

/// The driver may read a module's image later, so a copy is never freed.
static const void *with_own_header(const void *image) {
  const Elf64_Ehdr *header = image;
  enum { saved_flags = 12 }; // where lit-tests/harness/stock.py has left them
  if (strncmp(image, "\177ELF\2\1\1\63\7", 9) != 0 || header->e_ident[saved_flags + 1] == 0)
    return image;
  // The two tables come last.
  size_t sections_end = header->e_shoff + (size_t)header->e_shnum * header->e_shentsize;
  size_t segments_end = header->e_phoff + (size_t)header->e_phnum * header->e_phentsize;
  size_t bytes = sections_end > segments_end ? sections_end : segments_end;
  Elf64_Ehdr *copy = memcpy(malloc(bytes), image, bytes);
  copy->e_ident[EI_OSABI] = 0x41;
  copy->e_ident[EI_ABIVERSION] = 8;
  memcpy(&copy->e_flags, &header->e_ident[saved_flags], sizeof copy->e_flags);
  memset(&copy->e_ident[saved_flags], 0, sizeof copy->e_flags);
  return copy;
}

int cuModuleLoadDataEx(void **module, const void *image, unsigned count, int *options,
                       void **values) {
  return BEHIND(cuModuleLoadDataEx, (void **, const void *, unsigned, int *, void **), module,
                with_own_header(image), count, options, values);
}

#define LAUNCH_PARAMETERS                                                                          \
  (void *kernel, unsigned grid_x, unsigned grid_y, unsigned grid_z, unsigned x, unsigned y,        \
   unsigned z, unsigned shared_bytes, void *stream, void **parameters, void **extra)
#define LAUNCH_ARGUMENTS                                                                           \
  kernel, grid_x, grid_y, grid_z, x, y, z, shared_bytes, stream, parameters, extra

#ifdef TIME_KERNELS
// For one thread at a time.
static double kernel_seconds;
static unsigned last_blocks, last_threads;

int cuLaunchKernel LAUNCH_PARAMETERS {
  static void *start, *end;
  static int (*record)(void *, void *);
  static int(*launch) LAUNCH_PARAMETERS;
  int code = 0;
  if (!start) {
    record = behind("cuEventRecord");
    launch = behind("cuLaunchKernel");
    code = BEHIND(cuEventCreate, (void **, unsigned), &start, 0);
    code = code ? code : BEHIND(cuEventCreate, (void **, unsigned), &end, 0);
  }
  float milliseconds = 0;
  code = code ? code : record(start, stream);
  code = code ? code : launch(LAUNCH_ARGUMENTS);
  code = code ? code : record(end, stream);
  code = code ? code : BEHIND(cuEventSynchronize, (void *), end);
  code = code ? code
              : BEHIND(cuEventElapsedTime, (float *, void *, void *), &milliseconds, start, end);
  kernel_seconds += 1e-3 * milliseconds;
  last_blocks = grid_x * grid_y * grid_z;
  last_threads = x * y * z;
  return code;
}

const char *bench_notes(void) {
  static char notes[200];
  snprintf(notes, sizeof notes, "\"kernel_seconds\": %.9f, \"blocks\": %u, \"threads\": %u, ",
           kernel_seconds, last_blocks, last_threads);
  kernel_seconds = 0;
  return notes;
}
#endif

// A CUDA driver whose calls only count and return: it runs no kernel and copies nothing. Its one
// device is shaped like an A100. This file has the calls that must answer something, and
// bench/prepare adds every other name that the software driver exports. A function leaves out
// the last of its parameters if it has no use for them, which x86-64's calls allow.

#include <elf.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#ifndef CAPABILITY
#define CAPABILITY 80
#endif

typedef unsigned long long DevicePointer;
enum { success, invalid_value, out_of_memory, not_found = 500 };

// Each thread counts apart, so that the driver adds no contention.
enum { most_threads = 256 };
static struct Counter {
  _Alignas(64) atomic_long calls;
} counters[most_threads];
static atomic_int threads_seen;
static _Thread_local __attribute__((tls_model("initial-exec"))) struct {
  struct Counter *counter;
  void *context, *context_below;
} own;

__attribute__((visibility("hidden"))) int counted(void) {
  if (!own.counter)
    own.counter = &counters[threads_seen++ % most_threads];
  long before = atomic_load_explicit(&own.counter->calls, memory_order_relaxed);
  atomic_store_explicit(&own.counter->calls, before + 1, memory_order_relaxed);
  return success;
}

#define ANSWER(place, value) (*(place) = (value), counted())

// The device and its context

static const size_t memory_bytes = (size_t)40 << 30;
static char the_context;

int cuDriverGetVersion(int *version) { return ANSWER(version, 13000); }
int cuGetErrorName(int code, const char **name) { return ANSWER(name, code ? "error" : "success"); }
int cuGetErrorString(int code, const char **text) { return cuGetErrorName(code, text); }
int cuDeviceGetCount(int *count) { return ANSWER(count, 1); }
int cuDeviceGet(int *device) { return ANSWER(device, 0); }
int cuDeviceTotalMem_v2(size_t *bytes) { return ANSWER(bytes, memory_bytes); }
int cuDeviceCanAccessPeer(int *can) { return ANSWER(can, 0); }
int cuCtxGetDevice(int *device) { return ANSWER(device, 0); }
int cuCtxGetLimit(size_t *value) { return ANSWER(value, 1024); }
int cuDevicePrimaryCtxRetain(void **context) { return ANSWER(context, &the_context); }
int cuCtxCreate_v2(void **context) { return ANSWER(context, own.context = &the_context); }
int cuCtxGetCurrent(void **context) { return ANSWER(context, own.context); }
int cuCtxSetCurrent(void *context) { return ANSWER(&own.context, context); }

int cuCtxGetId(void *context, size_t *id) { return ANSWER(id, context || own.context); }

int cuCtxPushCurrent_v2(void *context) {
  own.context_below = own.context;
  return cuCtxSetCurrent(context);
}

int cuCtxPopCurrent_v2(void **context) {
  if (context)
    *context = own.context;
  return cuCtxSetCurrent(own.context_below);
}

int cuDevicePrimaryCtxGetState(int device, unsigned *flags, int *is_active) {
  (void)device;
  *flags = 0;
  return ANSWER(is_active, 1);
}

int cuDeviceGetName(char *name, int length) {
  snprintf(name, length, "counting driver");
  return counted();
}

/// By the numbers of cuda.h: limits of blocks and grids, 108 multiprocessors, and the architecture.
int cuDeviceGetAttribute(int *value, unsigned attribute) {
  // clang-format off
  static const int values[] = {
      [1] = 1024, 1024, 1024, 64, 2147483647, 65535, 65535, 48 << 10, [10] = 32, [12] = 65536,
      1410000, [15] = 1, 108, [19] = 1, [31] = 1, [39] = 2048, 3, 1,
      [75] = CAPABILITY / 10, CAPABILITY % 10, [82] = 65536};
  // clang-format on
  return ANSWER(value, attribute < sizeof values / sizeof *values ? values[attribute] : 0);
}

// Modules. Only their variables have memory, since the runtimes read what a kernel needs from them.

static _Alignas(16) char variables[1 << 20];
static atomic_size_t variables_used;

static int is_variable(DevicePointer address) {
  return address - (DevicePointer)variables < sizeof variables;
}

int cuLinkCreate_v2(unsigned count, int *options, void **values, void **linker) {
  (void)count, (void)options, (void)values;
  return ANSWER(linker, &the_context);
}

int cuLinkComplete(void *linker, const char **image, size_t *bytes) {
  (void)linker;
  *image = "linked";
  return bytes ? ANSWER(bytes, sizeof "linked") : counted();
}

/// A cubin is part of its program, and so outlives the module.
int cuModuleLoadData(const void **module, const char *image) {
  return ANSWER(module, strncmp(image, ELFMAG, SELFMAG) == 0 ? image : "PTX");
}

int cuModuleLoadDataEx(const void **module, const char *image) {
  return cuModuleLoadData(module, image);
}

int cuModuleGetFunction(void **function) { return ANSWER(function, &the_context); }

int cuFuncGetAttribute(int *value, int attribute) {
  enum { most_block_threads = 0, registers = 4 };
  return ANSWER(value, attribute == most_block_threads ? 1024 : attribute == registers ? 64 : 0);
}

int cuOccupancyMaxActiveBlocksPerMultiprocessor(int *blocks, void *kernel, int threads) {
  (void)kernel;
  return ANSWER(blocks, threads <= 32 ? 32 : 32 / ((threads + 31) / 32));
}

int cuOccupancyMaxPotentialBlockSize(int *blocks, int *threads) {
  *blocks = 108;
  return ANSWER(threads, 1024);
}

static int new_variable(DevicePointer *address, size_t *bytes, size_t size, const void *contents) {
  size_t start = atomic_fetch_add(&variables_used, (size + 15) / 16 * 16);
  if (start + size > sizeof variables)
    return out_of_memory;
  if (contents)
    memcpy(variables + start, contents, size);
  if (bytes)
    *bytes = size;
  return ANSWER(address, (DevicePointer)(variables + start));
}

int cuModuleGetGlobal_v2(DevicePointer *address, size_t *bytes, const char *image,
                         const char *name) {
  // The benchmark has no variables of its own, and of GCC's only this one is not a word.
  if (strcmp(image, "PTX") == 0)
    return new_variable(address, bytes, strcmp(name, "__gomp_additional_icvs") ? 8 : 16, NULL);
  const Elf64_Ehdr *header = (const Elf64_Ehdr *)image;
  const Elf64_Shdr *sections = (const Elf64_Shdr *)(image + header->e_shoff);
  for (const Elf64_Shdr *table = sections; table < sections + header->e_shnum; table++) {
    const Elf64_Sym *symbol = (const Elf64_Sym *)(image + table->sh_offset);
    size_t count = table->sh_type == SHT_SYMTAB ? table->sh_size / sizeof *symbol : 0;
    for (; count > 0; count--, symbol++) {
      if (strcmp(image + sections[table->sh_link].sh_offset + symbol->st_name, name) != 0)
        continue;
      const Elf64_Shdr *home = &sections[symbol->st_shndx];
      const char *contents = image + home->sh_offset + symbol->st_value;
      return new_variable(address, bytes, symbol->st_size,
                          home->sh_type == SHT_NOBITS ? NULL : contents);
    }
  }
  counted();
  return not_found;
}

int cuMemcpyDtoH_v2(void *to, DevicePointer from, size_t bytes) {
  if (is_variable(from))
    memcpy(to, (const void *)from, bytes);
  return counted();
}

int cuMemcpyDtoHAsync_v2(void *to, DevicePointer from, size_t bytes) {
  return cuMemcpyDtoH_v2(to, from, bytes);
}

// Memory. A block's address holds its number, and lies above all of the host's.

enum { most_blocks = 1 << 20, first_block = 1 << 16, block_shift = 32, pinned_header = 4096 };
static pthread_mutex_t memory_lock = PTHREAD_MUTEX_INITIALIZER;
static unsigned block_bytes[most_blocks], free_blocks[most_blocks], free_count, block_count;
static size_t device_bytes;
static atomic_size_t pinned_bytes;

static size_t block_of(DevicePointer address) { return (address >> block_shift) - first_block; }

int cuMemAlloc_v2(DevicePointer *address, size_t bytes) {
  counted();
  pthread_mutex_lock(&memory_lock);
  int fits = bytes >> block_shift == 0 && device_bytes + bytes <= memory_bytes &&
             (free_count > 0 || block_count < most_blocks);
  if (fits) {
    unsigned block = free_count > 0 ? free_blocks[--free_count] : block_count++;
    device_bytes += block_bytes[block] = bytes;
    *address = (DevicePointer)(first_block + block) << block_shift;
  }
  pthread_mutex_unlock(&memory_lock);
  return fits ? success : out_of_memory;
}

int cuMemFree_v2(DevicePointer address) {
  pthread_mutex_lock(&memory_lock);
  device_bytes -= block_bytes[block_of(address)];
  free_blocks[free_count++] = block_of(address);
  pthread_mutex_unlock(&memory_lock);
  return counted();
}

int cuMemAllocAsync(DevicePointer *address, size_t bytes) { return cuMemAlloc_v2(address, bytes); }
int cuMemAllocManaged(void) { return counted() + out_of_memory; }
int cuMemFreeAsync(DevicePointer address) { return cuMemFree_v2(address); }

int cuMemGetAddressRange_v2(DevicePointer *base, size_t *bytes, DevicePointer address) {
  *base = is_variable(address) ? (DevicePointer)variables : address >> block_shift << block_shift;
  return ANSWER(bytes, is_variable(address) ? sizeof variables : block_bytes[block_of(address)]);
}

int cuMemGetInfo_v2(size_t *free_bytes, size_t *total_bytes) {
  *free_bytes = memory_bytes - device_bytes;
  return ANSWER(total_bytes, memory_bytes);
}

/// The benchmark has no pinned memory of its own on this driver.
int cuPointerGetAttribute(unsigned *value, int attribute, DevicePointer address) {
  enum { memory_type = 2, on_device = 2 };
  if (attribute == memory_type && block_of(address) < most_blocks)
    return ANSWER(value, on_device);
  return counted() + invalid_value;
}

int cuMemAllocHost_v2(char **pointer, size_t bytes) {
  void *block = NULL;
  if (posix_memalign(&block, pinned_header, pinned_header + bytes) != 0)
    return counted() + out_of_memory;
  // Pinned pages are resident from the start.
  memset(block, 0, pinned_header + bytes);
  pinned_bytes += *(size_t *)block = bytes;
  return ANSWER(pointer, (char *)block + pinned_header);
}

int cuMemHostAlloc(char **pointer, size_t bytes) { return cuMemAllocHost_v2(pointer, bytes); }
int cuMemHostGetDevicePointer_v2(void **address, void *pointer) { return ANSWER(address, pointer); }

int cuMemFreeHost(char *pointer) {
  pinned_bytes -= *(size_t *)(pointer - pinned_header);
  free(pointer - pinned_header);
  return counted();
}

// Streams and events

static atomic_size_t handles_made, handles_destroyed;

int cuStreamCreate(size_t *handle) { return ANSWER(handle, 16 * ++handles_made); }
int cuEventCreate(size_t *handle) { return cuStreamCreate(handle); }
int cuStreamDestroy_v2(void) { return handles_destroyed++, counted(); }
int cuEventDestroy_v2(void) { return cuStreamDestroy_v2(); }
int cuEventElapsedTime(float *milliseconds) { return ANSWER(milliseconds, 0); }

/// With BENCH_SLOW_WAITS=N the first N waits take a while, so that threads meet as on a GPU.
static atomic_long slow_waits;

int cuStreamSynchronize(void) {
  if (atomic_load_explicit(&slow_waits, memory_order_relaxed) > 0 &&
      atomic_fetch_sub(&slow_waits, 1) > 0)
    usleep(500);
  return counted();
}

int cuCtxSynchronize(void) { return cuStreamSynchronize(); }
int cuEventSynchronize(void) { return cuStreamSynchronize(); }

/// A real driver never calls back on the caller's thread, which may hold a lock.
struct Callback {
  void (*plain)(void *);
  void (*with_status)(void *, int, void *);
  void *stream, *data;
};
static int callbacks[2];

static void *call_back(void *unused) {
  for (struct Callback next; read(callbacks[0], &next, sizeof next) == sizeof next;)
    next.plain ? next.plain(next.data) : next.with_status(next.stream, success, next.data);
  return unused;
}

static void start_calling_back(void) {
  pthread_t thread;
  if (pipe(callbacks) != 0 || pthread_create(&thread, NULL, call_back, NULL) != 0)
    abort();
}

/// The thread starts here, as a real driver's do: until there is one, glibc's locks cost less.
int cuInit(void) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, start_calling_back);
  const char *slow = getenv("BENCH_SLOW_WAITS");
  slow_waits = slow ? atol(slow) : 0;
  return counted();
}

static int queue_callback(struct Callback callback) {
  return write(callbacks[1], &callback, sizeof callback) > 0 ? counted() : out_of_memory;
}

int cuLaunchHostFunc(void *stream, void (*function)(void *), void *data) {
  return queue_callback((struct Callback){function, NULL, stream, data});
}

int cuStreamAddCallback(void *stream, void (*function)(void *, int, void *), void *data) {
  return queue_callback((struct Callback){NULL, function, stream, data});
}

const char *bench_notes(void) {
  static char notes[200];
  static long reported;
  long calls = 0;
  for (int thread = 0; thread < most_threads; thread++)
    calls += counters[thread].calls;
  snprintf(notes, sizeof notes,
           "\"calls\": %ld, \"device_bytes\": %zu, \"pinned_bytes\": %zu, \"handles\": %zu, ",
           calls - reported, device_bytes, (size_t)pinned_bytes, handles_made - handles_destroyed);
  reported = calls;
  return notes;
}

/// How much memory the process holds, on the host and on its devices.
#pragma once

#include "drivers.h"

#include <malloc.h>
#include <unistd.h>

struct Footprint {
  long heap;     ///< bytes in use, from all of malloc's arenas
  long resident; ///< it also has pinned memory, stacks and the software devices' memory
  long device;   ///< bytes that the driver has handed out, less the devices' sizes
};

static inline long free_on_cuda(int devices) {
  long sum = 0;
  for (int device = 0; device < devices; device++) {
    void *context = NULL;
    size_t available = 0, total = 0;
    DRIVER(cuDevicePrimaryCtxRetain, (void **, int), &context, device);
    DRIVER(cuCtxPushCurrent_v2, (void *), context);
    DRIVER(cuMemGetInfo_v2, (size_t *, size_t *), &available, &total);
    DRIVER(cuCtxPopCurrent_v2, (void **), &context);
    DRIVER(cuDevicePrimaryCtxRelease_v2, (int), device);
    sum += (long)available;
  }
  return sum;
}

static inline int add_free_on_agent(uint64_t agent, void *sum) {
  enum { kind_of_agent = 17, gpu = 1, memory_available = 0xa015 };
  int kind = 0;
  long available = 0;
  DRIVER(hsa_agent_get_info, (uint64_t, int, void *), agent, kind_of_agent, &kind);
  if (kind == gpu)
    DRIVER(hsa_agent_get_info, (uint64_t, int, void *), agent, memory_available, &available);
  *(long *)sum += available;
  return 0;
}

static inline long resident_bytes(void) {
  char text[100] = "";
  FILE *file = fopen("/proc/self/statm", "r");
  EXPECT(file != NULL && fgets(text, sizeof text, file) != NULL);
  fclose(file);
  return strtol(strchr(text, ' '), NULL, 10) * sysconf(_SC_PAGESIZE);
}

/// Every device must have been used.
static inline struct Footprint footprint(int devices) {
  long available = 0;
  if (is_cuda())
    available = free_on_cuda(devices);
  else
    DRIVER(hsa_iterate_agents, (int (*)(uint64_t, void *), void *), add_free_on_agent, &available);
  EXPECT(available > 0);
  // A sanitizer has a heap of its own, and keeps freed blocks resident.
  size_t (*const sanitizers_heap)(void) =
      (size_t (*)(void))dlsym(dlopen(NULL, RTLD_LAZY), "__sanitizer_get_current_allocated_bytes");
  if (sanitizers_heap != NULL)
    return (struct Footprint){(long)sanitizers_heap(), 0, -available};
  malloc_trim(0);
  const struct mallinfo2 heap = mallinfo2();
  return (struct Footprint){(long)(heap.uordblks + heap.hblkhd), resident_bytes(), -available};
}

static inline struct Footprint growth_since(struct Footprint start, int devices) {
  const struct Footprint now = footprint(devices);
  return (struct Footprint){now.heap - start.heap, now.resident - start.resident,
                            now.device - start.device};
}

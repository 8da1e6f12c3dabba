// The variables of GCC's plugins set the sizes that device code finds.
// REQUIRES: gcc14-or-later
// VENDORS: cuda, hsa
// RUN: %compile %if cuda %{ -foffload-options=nvptx-none=-march=sm_53 %}
// RUN: says() { env "$1" bash -c '%run -- %t' > output && grep -E "$2" output; }
// RUN: %if cuda %{ \
// RUN:   says NOTHING=1 'low latency 0, heap 1, stack 1024$' && \
// RUN:   says GOMP_NVPTX_LOWLAT_POOL=32768 'low latency 1' && \
// RUN:   says GOMP_NVPTX_NATIVE_GPU_THREAD_STACK_SIZE=4096 'stack 4096$' \
// RUN: %} %else %{ \
// RUN:   says NOTHING=1 'low latency 1, heap 1' && not grep arena output && \
// RUN:   says GOMP_GCN_LOWLAT_POOL=4096 'low latency 0' && \
// RUN:   says GCN_HEAP_SIZE=1048576 'heap 0' && \
// RUN:   says GCN_TEAM_ARENA_SIZE=256 'arena exhausted' %}

#include "check.h"

#include <dlfcn.h>

static size_t native_stack_bytes(void) {
  void *driver = dlopen("libcuda.so.1", RTLD_NOW | RTLD_NOLOAD);
  size_t bytes = 0;
  if (driver != NULL)
    ((int (*)(size_t *, int))dlsym(driver, "cuCtxGetLimit"))(&bytes, 0);
  return bytes;
}

int main(void) {
  int has_low_latency = -1, has_heap = -1;
#pragma omp target map(from : has_low_latency, has_heap)
  {
    require_device();
    const omp_alloctrait_t traits[] = {{omp_atk_access, omp_atv_cgroup},
                                       {omp_atk_fallback, omp_atv_null_fb}};
    has_low_latency =
        omp_alloc(16 << 10, omp_init_allocator(omp_low_lat_mem_space, 2, traits)) != NULL;
    void *volatile block = malloc(2 << 20);
    has_heap = block != NULL;
    free(block);
  }
  printf("low latency %d, heap %d, stack %zu\n", has_low_latency, has_heap, native_stack_bytes());
}

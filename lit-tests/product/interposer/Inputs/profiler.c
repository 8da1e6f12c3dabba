// A profiler of the usual kind: it wraps one function of libgomp's through LD_PRELOAD.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdio.h>

static int regions;

void GOMP_target_ext(int device, void *function, size_t count, void **addresses, size_t *sizes,
                     unsigned short *kinds, unsigned flags, void **depend, void **arguments) {
  ++regions;
  ((__typeof__(&GOMP_target_ext))dlsym(RTLD_NEXT, "GOMP_target_ext"))(
      device, function, count, addresses, sizes, kinds, flags, depend, arguments);
}

__attribute__((destructor)) static void report(void) {
  if (regions != 0)
    fprintf(stderr, "the profiler saw %d regions\n", regions);
}

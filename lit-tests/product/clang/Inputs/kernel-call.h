/// Lets a test change a region's call of the runtime into one that a later Clang would make.
/// Link with -Wl,--wrap=__tgt_target_kernel, and define `rewrite`.
#pragma once

#include <stdint.h>

struct KernelArguments {
  uint32_t version, count;
  void **bases, **begins;
  const int64_t *sizes, *types;
  void **names, **mappers;
  uint64_t trip_count, flags;
  uint32_t teams[3], threads[3], shared_bytes;
};

static void rewrite(struct KernelArguments *call);

int __real___tgt_target_kernel(void *, int64_t, int32_t, int32_t, void *, struct KernelArguments *);

int __wrap___tgt_target_kernel(void *place, int64_t device, int32_t teams, int32_t threads,
                               void *region, struct KernelArguments *call) {
  rewrite(call);
  return __real___tgt_target_kernel(place, device, teams, threads, region, call);
}

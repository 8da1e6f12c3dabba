// Rewritten and untouched kernels share an image's variables. The rewritten text is kept, and the
// old one is loaded where the new can't be.
// RUN: %compile
// RUN: export GANGWAY_CACHE_DIR=$PWD/cache
// RUN: %run --optimize --log info -- %t 2>&1 | FileCheck %s --check-prefix=COLD
// COLD: rewrote the PTX: 1 of 2 kernels are lean
// RUN: %run --optimize --log info -- %t 2>&1 | FileCheck %s --check-prefix=WARM --implicit-check-not=rewrote
// WARM: the rewritten PTX comes from the cache
// RUN: %run --log info -- %t 2>&1 | not grep rewr
//
// RUN: GANGWAY_OPTIMIZE_DUMP=dump %run --optimize -- %t
// RUN: for pass in link lean all-lanes cyclic hoist prune result; do grep -q _omp_fn dump/*/$pass.ptx || exit; done
// RUN: GANGWAY_OPTIMIZE_DUMP=/dev/null %run --optimize -- %t 2>&1 | grep "warning: GANGWAY_OPTIMIZE_DUMP: can't write"
//
// RUN: export GANGWAY_CACHE_DIR=off
// RUN: %run --optimize --fault cuLinkAddData:CUDA_ERROR_INVALID_PTX:1 -- %t 2>&1 | FileCheck %s --check-prefixes=OLD,REFUSED
// RUN: %run --optimize --arch sm_60 -- %t 2>&1 | FileCheck %s --check-prefixes=OLD,PASCAL
// OLD: warning: an image's kernels run as GCC wrote them
// REFUSED-NEXT: cause: the rewritten PTX did not load: {{.*}}CUDA_ERROR_INVALID_PTX
// PASCAL-NEXT: cause: the GPU is an sm_60, and rewritten kernels need sm_70
//
// RUN: not %{run-stock} --optimize -- %t 2>&1 | grep 'knows nothing of .*--optimize'
// RUN: GANGWAY_OPTIMIZE=maybe not %run -- %t 2>&1 | grep GANGWAY_OPTIMIZE

#include "check.h"

enum { n = 100 };
// libgomp has a variable of this name too.
static int atomic_lock[n];
#pragma omp declare target(atomic_lock)

int main(void) {
#pragma omp target teams distribute parallel for
  for (int i = 0; i < n; i++)
    atomic_lock[i] = i;
  int sum = 0, count = 0;
#pragma omp target parallel for schedule(dynamic) reduction(+ : sum, count)
  for (int i = 0; i < n; i++) {
    require_device();
    sum += atomic_lock[i]++, count++;
  }
  EXPECT_EQUAL(sum, n * (n - 1) / 2);
#pragma omp target update from(atomic_lock)
  EXPECT_EQUAL(atomic_lock[n - 1], count);
}

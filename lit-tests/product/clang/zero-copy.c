// On an APU with XNACK, or with OMPX_APU_MAPS, mapped data stays in the host's memory: an array that
// is larger than the device takes none of its memory, and no copy.
// COMPILERS: clang
// VENDORS: hsa
// UNSUPPORTED: clang16
// RUN: global=%if clang18 %{1%} %else %{5%}
// RUN: %compile
// RUN: env HSA_XNACK=1 GANGWAY_SIM_CALL_COUNTS=%t.counts %run --memory 64M --apu -- %t large | FileCheck %s --check-prefix ZERO -DGLOBAL=$global
// RUN: awk '/^bytes_(to|from)_device/ && $2 > 100000 { exit 1 }' %t.counts
// RUN: env HSA_XNACK=1 %run --apu --plain -- %t | FileCheck %s --check-prefix ZERO -DGLOBAL=$global
// RUN: env HSA_XNACK=1 OMPX_APU_MAPS=1 %run -- %t | FileCheck %s --check-prefix ZERO -DGLOBAL=$global
// LLVM 18's runtime leaves a `link` variable null under zero-copy.
// RUN: %if clang18 %{ : %} %else %{ env HSA_XNACK=1 OMPX_APU_MAPS=1 %{run-stock} -- %t | FileCheck %s --check-prefix ZERO -DGLOBAL=$global %}
// RUN: env HSA_XNACK=1 %run -- %t | FileCheck %s --check-prefix COPY
// RUN: env HSA_XNACK=1 %{run-stock} -- %t | FileCheck %s --check-prefix COPY
// RUN: env HSA_XNACK=0 OMPX_APU_MAPS=1 %run --apu -- %t | FileCheck %s --check-prefix COPY
// RUN: env HSA_XNACK=0 OMPX_APU_MAPS=1 %{run-stock} --apu -- %t | FileCheck %s --check-prefix COPY
// ZERO: same address 1, close 1, present 0, global [[GLOBAL]]
// COPY: same address 0, close 0, present 1, global 1

#include "check.h"

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

int global = 1, *behind_global, linked[2];
#pragma omp declare target(global, behind_global)
#pragma omp declare target link(linked)

#pragma omp begin declare target
__attribute__((noinline)) int follow_global(void) { return behind_global[1]; }
#pragma omp end declare target

int main(int count, char **words) {
  (void)words;
  const size_t length = count > 1 ? 32 << 20 : 64;
  int *array = calloc(length, sizeof *array), near[2] = {0}, seen = 0, is_present = 0;
  uintptr_t address = 0, near_address = 0;
  global = 5;
  linked[1] = 8;
#pragma omp target data map(array[0 : length])
  {
    is_present = omp_target_is_present(array, omp_get_default_device());
#pragma omp target map(present, alloc : array[0 : length]) map(close, tofrom : near) map(linked)   \
    map(from : address, near_address, seen)
    {
      require_device();
      address = (uintptr_t)array;
      near_address = (uintptr_t)near;
      array[length - 1] = linked[1];
      seen = global++;
    }
  }
  EXPECT_EQUAL(array[length - 1], 8);
  // A `declare target` variable has a copy on the device even so.
  EXPECT_EQUAL(global, 5);
#pragma omp target update from(global)
  EXPECT_EQUAL(global, seen + 1);
  printf("same address %d, close %d, present %d, global %d\n", address == (uintptr_t)array,
         near_address == (uintptr_t)near, is_present, seen);

  // LLVM's runtime leaves such a pointer on the device as it was when the image was loaded.
  if (count > 1) {
    behind_global = array + length - 2;
#pragma omp target map(to : behind_global[0 : 2]) map(from : seen)
    seen = follow_global();
    EXPECT_EQUAL(seen, 8);
  }
}

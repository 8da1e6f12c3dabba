// A kernel that follows a host pointer ends the program with one report, which names the region,
// and with status 1, also when four threads do it at once. What was printed before is not lost.
// VENDORS: cuda, hsa
// RUN: %compile
// RUN: for threads in 1 $(seq 100 | sed 's/.*/4/'); do \
// RUN:   status=0; timeout 60 %run -- %t $threads >output 2>errors || status=$?; \
// RUN:   test $status = 1 && test "$(cat output)" = started && \
// RUN:     FileCheck %s --check-prefixes=CHECK,%{vendor} --implicit-check-not=gangway: <errors || exit 1; \
// RUN: done
// CHECK: software device: kernel follow{{[$.]}}_omp_fn{{[$.]}}0: read of 4 bytes at 0x{{[0-9a-f]+}},
// CHECK-SAME: in host memory that is not mapped
// CHECK: gangway: error: device 0: the target region follow{{[$.]}}_omp_fn{{[$.]}}0 failed
// cuda-NEXT: cause: cu{{[A-Za-z]+}} returned CUDA_ERROR_ILLEGAL_ADDRESS (700)
// hsa-NEXT: cause: the system event handler got HSA_STATUS_ERROR_MEMORY_FAULT (0x2b)
// hsa-NEXT: at address 0x{{[0-9a-f]+}}: the page is not mapped
// CHECK-NEXT: cure: look for a missing map clause

#include <omp.h>
#include <stdio.h>
#include <stdlib.h>

struct list {
  int *first;
};

__attribute__((noipa)) int follow(struct list list) {
  int value = 0;
#pragma omp target map(to : list) map(from : value)
  value = *list.first;
  return value;
}

int main(int count, char **arguments) {
  int on_host = 42;
  printf("started\n");
#pragma omp parallel num_threads(count > 1 ? atoi(arguments[1]) : 1)
  {
#pragma omp barrier
    printf("read %d\n", follow((struct list){&on_host}));
  }
}

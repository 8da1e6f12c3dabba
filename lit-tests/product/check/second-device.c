// The command that a fault suggests has as many devices as the program had, and as much memory,
// whatever list chose them.
// COMPILERS: gcc, clang
// VENDORS: cuda, hsa
// REQUIRES: gcc12 || clang19
// RUN: %compile
// RUN: export CUDA_VISIBLE_DEVICES=3,2 ROCR_VISIBLE_DEVICES=3,2
// RUN: ! %run --devices 4 --memory 8G -- %t 2>errors
// RUN: FileCheck %s <errors
// RUN: ! PATH=%{build}/bin:$PATH sh -c "$(sed -n 's/^  try: *//p' errors)" 2>errors
// RUN: grep 'check: an access through a pointer that was never mapped' errors
// CHECK: gangway: error: device 1:
// CHECK: try: {{.*}} --devices 2 --memory 8192M --check --

#include <stdlib.h>

int main(void) {
  int *value = calloc(1, sizeof *value);
#pragma omp target is_device_ptr(value) device(1)
  *value = 1;
  free(value);
}

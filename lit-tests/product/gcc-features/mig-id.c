// A MIG instance has an id of its own, not its card's.
// REQUIRES: gcc16-or-later
// RUN: %compile
// RUN: CUDA_VISIBLE_DEVICES=MIG-01,MIG-00 %run --devices 2 -- %t | FileCheck %s
// CHECK: 1 device: GPU-01

#include <omp.h>
#include <stdio.h>

int main(void) {
#pragma omp target
  ;
  printf("%d device: %s\n", omp_get_num_devices(), omp_get_uid_from_device(0));
}

// RUN: %compile $LINK_GANGWAY
// RUN: %run -- %t | FileCheck %s --check-prefix=DEVICE
// DEVICE: before: ''
// DEVICE-NEXT: on host: 0, after: ''

// RUN: %run --log off --fault cuInit:NOT_PERMITTED -- %t | FileCheck %s --check-prefix=COUNT
// COUNT: on host: 1, after: 'running on the host: the NVIDIA driver can't be used
// COUNT-NEXT: cause: cuInit returned CUDA_ERROR_NOT_PERMITTED (800)

// RUN: %run --fault cuLinkComplete:INVALID_PTX -- %t | FileCheck %s --check-prefix=LOAD
// LOAD: on host: 1, after: 'running on the host in place of device 0
// LOAD-NEXT: cause: cuLinkComplete returned CUDA_ERROR_INVALID_PTX (218)

// RUN: GANGWAY_SYSTEM_ROOT=$PWD %run --devices 0 -- %t | FileCheck %s --check-prefix=ABSENT
// ABSENT: on host: 1, after: 'running on the host: there is no NVIDIA GPU

#include <gangway/gangway.h>
#include <omp.h>
#include <stdio.h>

int main(void) {
  printf("before: '%s'\n", gangway_fallback_reason());
  int on_host = -1;
#pragma omp target map(from : on_host)
  on_host = omp_is_initial_device();
  // A device that was given up must not be trimmed.
  gangway_trim();
  printf("on host: %d, after: '%s'\n", on_host, gangway_fallback_reason());
}

// Runs among LLVM's tests, to show that they get the runtime that is meant, and a device.
// RUN: %libomptarget-compile-and-run-generic | %fcheck-generic --check-prefix=%{runtime}
// GANGWAY: Gangway: 1, on the host: 0, offloading: mandatory
// STOCK: Gangway: 0, on the host: 0, offloading: mandatory

#include <dlfcn.h>
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>

int main(void) {
  int on_host = 1;
#pragma omp target map(from : on_host)
  on_host = omp_is_initial_device();
  printf("Gangway: %d, on the host: %d, offloading: %s\n",
         dlsym(RTLD_DEFAULT, "gangway_trim") != NULL, on_host, getenv("OMP_TARGET_OFFLOAD"));
}

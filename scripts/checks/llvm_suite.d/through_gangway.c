// Runs among LLVM's tests, to show that they get Gangway's runtime and a device.
// RUN: %libomptarget-compile-run-and-check-generic
// CHECK: Gangway: 1, on the host: 0

#include <dlfcn.h>
#include <omp.h>
#include <stdio.h>

int main(void) {
  int on_host = 1;
#pragma omp target map(from : on_host)
  on_host = omp_is_initial_device();
  printf("Gangway: %d, on the host: %d\n", dlsym(RTLD_DEFAULT, "gangway_trim") != NULL, on_host);
}

// The report of a kernel's fault starts with the line that GCC's plugin prints, for scripts.
// RUN: %compile -fno-openmp -fopenacc
// RUN: not %{run-stock} -- %t 2>&1 | FileCheck %s
// RUN: not %run -- %t 2>&1 | FileCheck %s
// RUN: not %run --plain -- %t 2>&1 | FileCheck %s
// CHECK: {{^}}libgomp: cuStreamSynchronize error:

#include <openacc.h>

int main(void) {
#pragma acc parallel
  if (acc_on_device(acc_device_nvidia))
    __builtin_abort();
}

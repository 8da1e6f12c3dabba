// Only GCC's code for NVIDIA GPUs is rewritten. Any other runs as it is, Clang's with one warning.
// COMPILERS: gcc, clang
// VENDORS: cuda, hsa
// UNSUPPORTED: gcc && cuda
// RUN: %compile
// RUN: %run --devices 2 --optimize -- %t 2>&1 | %if clang %{ FileCheck %s --implicit-check-not=warning %} %else %{ not grep warning %}
// CHECK: warning: GANGWAY_OPTIMIZE has nothing to rewrite in code from Clang
// RUN: %gangway doctor --simulate %{vendor} --optimize %t >report || true
// RUN: grep -e '--optimize has nothing to rewrite' report

#include "check.h"

int main(void) {
  for (int device = 0; device < 2; device++) {
#pragma omp target device(device)
    require_device();
  }
}

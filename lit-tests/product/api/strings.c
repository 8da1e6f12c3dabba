// Names, texts and cures, from strict C99 and from C++, with no OpenMP and no vendor library.
// RUN: %{cc} -std=c99 -pedantic -Wall -Wextra -Werror %s -o %t $LINK_GANGWAY
// RUN: %t | FileCheck %s --match-full-lines
// RUN: %{cxx} -x c++ -std=c++11 -pedantic -Wall -Wextra -Werror %s -o %t $LINK_GANGWAY
// RUN: %t | FileCheck %s --match-full-lines

#include <gangway/gangway.h>
#include <limits.h>
#include <stdio.h>

static void show(int vendor, int code) {
  printf("%s|%s|%s\n", gangway_code_name(vendor, code), gangway_code_text(vendor, code),
         gangway_code_cure(vendor, code));
}

int main(void) {
  // CHECK: CUDA_SUCCESS|the call did what was asked|
  show(GANGWAY_CUDA, 0);
  // CHECK-NEXT: CUDA_ERROR_NO_DEVICE|the driver sees no GPU|check CUDA_VISIBLE_DEVICES{{.*}}
  show(GANGWAY_CUDA, 100);
  // CHECK-NEXT: HSA_STATUS_ERROR_OUT_OF_RESOURCES|{{.+}}|{{.+}}
  show(GANGWAY_HSA, 0x1008);
  // CHECK-NEXT: NVRTC_ERROR_COMPILATION|the source has errors|{{.*}}nvrtcGetProgramLog
  show(GANGWAY_NVRTC, 6);
  // CHECK-NEXT: JCUDA_INTERNAL_ERROR|{{.+}}|{{.+}}
  show(GANGWAY_NVRTC, INT_MIN + 1);
  // CHECK-NEXT: ncclRemoteError|another rank has exited{{.*}}|{{.+}}
  show(GANGWAY_NCCL, 6);
  // CHECK-NEXT: unknown nccl code -3|unknown nccl code -3|look the number up{{.*}}
  show(GANGWAY_NCCL, -3);
  // CHECK-NEXT: unknown hsa code 0x7777|{{.+}}|{{.+}}
  show(GANGWAY_HSA, 0x7777);
  // CHECK-NEXT: code 1 of the unknown vendor 9|{{.+}}|pass GANGWAY_CUDA{{.*}}
  show(9, 1);

  // A string outlives later calls, and the memory for them is bounded.
  const char *early = gangway_code_name(GANGWAY_CUDA, 12345);
  const char *late = NULL;
  for (int code = 20000; code < 30000; ++code)
    late = gangway_code_name(GANGWAY_CUDA, code);
  // CHECK-NEXT: unknown cuda code 12345|unknown code|unknown cuda code 12345
  printf("%s|%s|%s\n", early, late, gangway_code_name(GANGWAY_CUDA, 12345));

  gangway_trim();
  // CHECK-NEXT: reason: ''
  printf("reason: '%s'\n", gangway_fallback_reason());
  return 0;
}

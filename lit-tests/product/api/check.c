// gangway_check's verdicts. The arguments are the vendor, the code and the call.
// RUN: %compile $LINK_GANGWAY
// RUN: mkdir -p no-gpu gpu/dev && touch gpu/dev/nvidia0 && export GANGWAY_SYSTEM_ROOT=$PWD/gpu
// RUN: unset CUDA_VISIBLE_DEVICES
// RUN: says() { answer=$1; shift; test "$("$@" 2>&1)" = "before $answer $answer"; }
// RUN: ends() { "$@" > output 2>&1; test $? = 1 && FileCheck %s --check-prefix=FATAL < output; }
// FATAL: before
// FATAL-SAME: gangway: error:
// FATAL-NEXT: cause:
// FATAL-NEXT: cure: {{.*}}
// FATAL-NOT: {{.}}

// Codes that are no error print nothing.
// RUN: for vendor in 0 1 2 3; do says proceed %t $vendor 0 call || exit; done
// RUN: says proceed %t 0 600 cuStreamQuery && says proceed %t 1 1 hsa_iterate_agents
// RUN: says poll %t 3 7 ncclCommInitRankConfig

// No GPU is no news, but a GPU that can't be used gets one warning, however often it is checked.
// RUN: says fallback env GANGWAY_SYSTEM_ROOT=$PWD/no-gpu %t 0 100 cuInit
// RUN: %t 0 100 cuDeviceGet 2>&1 | FileCheck %s --check-prefix=WARN -DCODE='DEVICE (100)'
// RUN: %t 0 803 'cuInit(0)' 2>&1 | FileCheck %s --check-prefix=WARN -DCODE='MISMATCH (803)'
// RUN: %t 0 802 cuInit 2>&1 | FileCheck %s --check-prefix=WARN -DCODE='NOT_READY (802)'
// RUN: %t 1 0x1000 hsa_init 2>&1 | FileCheck %s --check-prefix=WARN -DCODE='ERROR (0x1000)'
// RUN: %t 2 5 nvrtcCompileProgram 2>&1 | FileCheck %s --check-prefix=WARN -DCODE='OPTION (5)'
// RUN: %t 2 6 2>&1 | FileCheck %s --check-prefix=WARN -DCODE='COMPILATION (6)'
// WARN: gangway: warning: the program must do without a call of its own
// WARN-NEXT: cause: {{.+}} returned {{.*}}[[CODE]]
// WARN-NEXT: cure:
// WARN-NEXT: before fallback fallback
// RUN: says fallback env GANGWAY_LOG=off %t 2 6

// After the start, the program may have data on the device, even if the code looks harmless.
// RUN: ends %t 0 700 cuCtxSynchronize && grep 'cuCtxSynchronize returned .*ADDRESS (700)' output
// RUN: ends %t 0 209 cuModuleLoadData && ends %t 0 2 cuMemAlloc && ends %t 0 801 cuInitOther
// RUN: ends %t 1 0x1008 hsa_queue_create && ends %t 2 11 nvrtcCompileProgram
// RUN: for code in 1 2 3 4 5 6 8 99; do ends %t 3 $code ncclAllReduce || exit; done
// RUN: ends %t 0 12345 && grep 'the call returned 12345' output
// RUN: ends %t 7 0 call && grep 'there is no vendor 7' output

// So may OpenMP. That forbids leaving its vendor's GPU, but not NVRTC's or another vendor's path.
// RUN: ends %run -- %t 0 803 cuInit offload
// RUN: says fallback %run --log off -- %t 2 6 nvrtcCompileProgram offload
// RUN: says fallback %run --log off -- %t 1 0x1008 hsa_init offload

// RUN: ends env GANGWAY_POLICY=start:SYSTEM_DRIVER_MISMATCH=fatal %t 0 803 cuInit
// RUN: not env GANGWAY_POLICY=nonsense %t 0 803 2>&1 | grep "GANGWAY_POLICY is 'nonsense'"

#include "check.h"
#include <gangway/gangway.h>

int main(int count, char **words) {
  if (count > 4) {
#pragma omp target
    require_device();
  }
  printf("before");
  for (int repeat = 0; repeat < 2; ++repeat) {
    const int verdict = gangway_check(atoi(words[1]), (int)strtol(words[2], NULL, 0), words[3]);
    printf(verdict == GANGWAY_PROCEED    ? " proceed"
           : verdict == GANGWAY_POLL     ? " poll"
           : verdict == GANGWAY_FALLBACK ? " fallback"
                                         : " nonsense");
  }
  puts("");
}

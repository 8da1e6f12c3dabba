// A warm start links nothing, and whatever is wrong with the cache costs only the linking.
// RUN: %compile -DANSWER=42
// RUN: %{cc} -O2 -I%{headers} %s -o other %{flags} -DANSWER=43
// RUN: export GANGWAY_CACHE_DIR="$PWD/a cache" GANGWAY_SIM_CALL_COUNTS=counts
// RUN: entries="$GANGWAY_CACHE_DIR/images-$(id -u)"
// RUN: links() { "$@" >output 2>&1 && test ! -s output && grep -q ^cuLinkComplete counts; }
// RUN: is_warm() { "$@" >output 2>&1 && test ! -s output && grep -q ^cuLaunchKernel counts && ! grep ^cuLink counts; }
// RUN: links %run -- %t
// RUN: is_warm %run -- %t
// RUN: stat -c %%a "$entries" "$entries"/* | xargs | grep -x '700 600'

// The key has the code, the GPU, the options and the driver.
// RUN: links %run -- ./other
// RUN: links %run --arch sm_90 -- %t
// RUN: links env GOMP_NVPTX_JIT=-O1 %run -- %t
// RUN: mkdir driver && cp %{build}/lib/gangway/simulator/cuda/libcuda.so.1 driver
// RUN: touch -d 2001-01-01 driver/libcuda.so.1
// RUN: links env LD_LIBRARY_PATH=$PWD/driver %gangway run -- %t
// RUN: is_warm env LD_LIBRARY_PATH=$PWD/driver %gangway run -- %t
// RUN: is_warm %run -- %t

// A damaged entry is replaced, and so is one that the driver refuses.
// RUN: truncate --size=-1 "$entries"/*
// RUN: links %run -- %t
// RUN: is_warm %run -- %t
// RUN: links %run --fault cuModuleLoadData:CUDA_ERROR_INVALID_IMAGE:1 -- %t

// These keep nothing, and use nothing.
// RUN: links %run --plain -- %t
// RUN: for turn in 1 2; do links env GANGWAY_CACHE_DIR=off %run -- %t || exit 1; done
// RUN: test ! -e off
// RUN: for turn in 1 2; do links env GANGWAY_CACHE_DIR=%s/below %run -- %t || exit 1; done
// RUN: env GANGWAY_CACHE_DIR=%s/below %run --log info -- %t 2>&1 | FileCheck %s
// CHECK: the linked code is not kept in {{.*}}/below/images-{{[0-9]+}}: Not a directory
// RUN: (ulimit -f 8; links env GANGWAY_CACHE_DIR=limited %run -- %t)

// Many ranks may start at once.
// RUN: rm -r "$entries"
// RUN: seq 8 | xargs -P 8 -I{} env -u GANGWAY_SIM_CALL_COUNTS %run -- %t
// RUN: ls "$entries" | wc -l | grep -x 1
// RUN: is_warm %run -- %t

// Its usual place.
// RUN: unset GANGWAY_CACHE_DIR XDG_CACHE_HOME
// RUN: links env HOME=$PWD/home %run -- %t
// RUN: is_warm env XDG_CACHE_HOME=$PWD/home/.cache %run -- %t
// RUN: test -d home/.cache/gangway/images-$(id -u)

// A fault that is meant for the linker finds it at work.
// RUN: env HOME=$PWD/home not %run --require-device --fault cuLinkComplete:218 -- %t 2>&1 | grep 'cuLinkComplete returned'

#include "check.h"

#ifndef ANSWER
#define ANSWER 1
#endif

int main(void) {
  int answer = 0;
#pragma omp target map(from : answer)
  {
    require_device();
    answer = ANSWER;
  }
  EXPECT_EQUAL(answer, ANSWER);
}

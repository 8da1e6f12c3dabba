// A preloaded profiler sees every region, on either side of the interposer, and so does Gangway.
// RUN: %compile && gcc -shared -fPIC %S/Inputs/profiler.c -o profiler.so
// RUN: saw='^the profiler saw 5 regions$' tool=$PWD/profiler.so
// RUN: after() { %expect "${@:2}" -- %run $1 -- sh -c 'LD_PRELOAD=$LD_PRELOAD:$0 exec $1' $tool %t; }
//
// RUN: LD_PRELOAD=$tool %expect device "$saw" -- %run -- %t
// RUN: after --log=warn device "$saw"
// RUN: export OMP_DEFAULT_DEVICE=7
// RUN: LD_PRELOAD=$tool %expect fatal 'no device 7' -- %run --require-device -- %t
// RUN: after --require-device fatal 'no device 7'
//
// A linked program has its own interposer, behind the profiler, and under `run` has two.
// RUN: link=$(PKG_CONFIG_PATH=%{build}/lib/pkgconfig pkg-config --libs gangway-offload)
// RUN: %compile $link
// RUN: LD_PRELOAD=$tool %expect host+warning "$saw" 'no device 7' -- %run -- %{inputs}/without-interposer %t
// RUN: unset OMP_DEFAULT_DEVICE
// RUN: LD_PRELOAD=$tool %expect device "$saw" 'check: 5 regions' -- %run --check -- %t

#include "../policy/Inputs/answer.h"

static double table[16];

/// The device is opened before this object's image is registered.
__attribute__((constructor)) static void map_table(void) {
#pragma omp target enter data map(to : table)
}

int main(void) {
  int places = 0;
  for (int region = 0; region < 5; region++) {
#pragma omp target map(tofrom : places)
    places |= place();
  }
  return finish(places);
}

// A program without host versions must not skip its regions, and no other is taken for one.
// VENDORS: cuda
// RUN: %compile -fopenmp-offload-mandatory -o optimised
// RUN: %compile -fopenmp-offload-mandatory -O0 -o unoptimised
// RUN: %compile -o ordinary
// RUN: %expect device -- %run -- ./optimised plain
// RUN: %expect fatal 'no host versions' 'no NVIDIA GPU' -- %run --fault cuInit:100 -- ./optimised plain
// RUN: %expect fatal 'no host versions' -- %run --fault cuInit:100 -- ./optimised loop
// RUN: %expect fatal 'no host versions' -- %run --fault cuInit:100 -- ./optimised nowait
// RUN: %expect fatal 'no host versions' -- %run --fault cuInit:100 -- ./unoptimised plain
// RUN: %expect warning+fatal 'no host versions' -- %run --fault cuDevicePrimaryCtxRetain:46 -- ./optimised plain
// RUN: %expect host -- %run --fault cuInit:100 -- ./ordinary plain
// RUN: %expect host -- %run --fault cuInit:100 -- ./ordinary probe
// A library's only region may be such a probe.
// RUN: %compile -DLIBRARY -shared -fPIC -o libprobe.so && %compile -DUSES_LIBRARY ./libprobe.so -o linked
// RUN: %expect host -- %run --fault cuInit:100 -- ./linked probe

#include "../policy/Inputs/answer.h"

int probe(void);

#ifndef LIBRARY
static int plain(void) {
  int places = 0;
#pragma omp target map(tofrom : places)
  places = place();
  return places;
}

static int loop(void) {
  int places = 0;
  for (volatile int round = 0; round < 3; ++round) {
#pragma omp target map(tofrom : places)
    places |= place();
  }
  return places;
}

static int nowait(void) {
  int places = 0;
#pragma omp target map(tofrom : places) nowait
  places = place();
#pragma omp taskwait
  return places;
}

int main(int argc, char **argv) {
  (void)argc;
  const struct Case cases[] = {
      {"plain", plain}, {"loop", loop}, {"nowait", nowait}, {"probe", probe}};
  return RUN_CASE(cases, argv);
}
#endif

#ifndef USES_LIBRARY
/// Its host version is empty, so it ignores the runtime's answer in any build.
int probe(void) {
  int places = on_host;
#pragma omp target map(tofrom : places)
  if (!omp_is_initial_device())
    places = on_device;
  return places;
}
#endif

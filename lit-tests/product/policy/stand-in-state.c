// A device has its own lock for `critical` and its own random numbers, so the host does not stand in
// for a program that uses them.
// RUN: for use in CRITICAL RANDOM; do %compile -D$use && %expect device -- %run -- %t && \
// RUN:   %expect fatal "the host can't take over: .* share with the host" \
// RUN:     -- %run --fault cuDevicePrimaryCtxRetain:46 -- %t || exit; done

#include "Inputs/answer.h"

#pragma omp declare target
static int use_state(void) {
  int places = 0;
#ifdef CRITICAL
#pragma omp critical
#else
  srand(2);
#endif
  places = place();
  return places;
}
#pragma omp end declare target

int main(void) {
  int places = 0;
#pragma omp target map(from : places)
  places = use_state();
  return finish(places);
}

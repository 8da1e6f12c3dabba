// `omp requires`, which GCC 12 refuses to compile. With GOMP_DEBUG=1 libgomp shows a count of -1.
// REQUIRES: gcc14-or-later
//
// RUN: %compile -DCLAUSE=unified_address
// RUN: %expect device -- %run -- %t
//
// RUN: for clause in %if gcc15-or-later %{unified_shared_memory self_maps%}; do \
// RUN:   %compile -DCLAUSE=$clause -DUNMAPPED && \
// RUN:   GOMP_DEBUG=1 %expect host+warning "requires .*$clause.*, which .*[Ss]oftware" \
// RUN:     'cannot be fulfilled' -- %run --devices 2 -- %t && \
// RUN:   GOMP_DEBUG=1 %expect host '!cannot be fulfilled' -- %run --fault cuInit:100 -- %t && \
// RUN:   %expect device -- %run --shared-memory -- %t && \
// RUN:   %expect host+warning -- %run --shared-memory --fault cuDevicePrimaryCtxRetain:46 -- %t && \
// RUN:   %expect fatal "requires .*$clause" -- %run --require-device -- %t && \
// RUN:   OMP_TARGET_OFFLOAD=mandatory %expect warning+libgomp "requires .*$clause" -- %run -- %t \
// RUN:   || exit; done
//
// With both of these variables, libgomp asks for the count before it knows the requirements.
// RUN: %compile -DCLAUSE=unified_shared_memory -DUNMAPPED
// RUN: export OMP_DISPLAY_ENV=true
// RUN: %expect host+warning 'requires' -- %run -- %t
// RUN: OMP_TARGET_OFFLOAD=mandatory %expect fatal 'program requires' -- %run -- %t
// RUN: OMP_TARGET_OFFLOAD=mandatory %expect device 'OPENMP' -- %run --shared-memory -- %t
// RUN: unset OMP_DISPLAY_ENV
//
// RUN: %compile -DCLAUSE=reverse_offload -foffload-options=nvptx-none=-march=sm_53
// RUN: %expect device -- %run -- %t
// RUN: %expect fatal 'requires reverse_offload' -- %run --fault cuDevicePrimaryCtxRetain:46 -- %t

#ifdef CLAUSE
#pragma omp requires CLAUSE
#endif

#include "Inputs/answer.h"

int main(void) {
  int places = 0;
  int *cell = malloc(sizeof *cell);
  *cell = 41;
#ifdef UNMAPPED
#pragma omp target map(tofrom : places) firstprivate(cell)
#else
#pragma omp target map(tofrom : places, cell[0 : 1])
#endif
  {
    ++*cell;
    places = place();
  }
  CHECK(*cell, 42);
  free(cell);
  return finish(places);
}

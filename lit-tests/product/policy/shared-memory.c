// Before 15, libgomp copies mapped data even under this requirement, so no device can meet it.
// REQUIRES: gcc14-or-later
// VENDORS: cuda, hsa
// RUN: %compile
// RUN: %if gcc15-or-later %{ %expect device -- %run --shared-memory -- %t %} %else %{ \
// RUN:   %expect host+warning 'libgomp 14 can.t provide' 'cure: .*GCC 15' -- %run --shared-memory -- %t && \
// RUN:   %expect fatal 'libgomp 14' -- %run --shared-memory --require-device -- %t %}

#pragma omp requires unified_shared_memory

#include "Inputs/answer.h"

int main(void) {
  int places = 0;
  int *cells = calloc(2, sizeof *cells);
#pragma omp target enter data map(to : cells[0 : 2])
  cells[0] = 5;
#pragma omp target map(tofrom : places)
  {
    cells[1] = cells[0] + 2;
    places = place();
  }
  CHECK(cells[1], 7);
#pragma omp target exit data map(release : cells[0 : 2])
  free(cells);
  return finish(places);
}

// `release` and `from` count down, and `delete` removes at once.
// RUN: %compile
// RUN: %run -- %t

#include "check.h"

int main(void) {
  int value[1] = {1}, device = omp_get_default_device();
  for (int i = 0; i < 3; i++) {
#pragma omp target enter data map(to : value)
    value[0] += 10;
  }
#pragma omp target
  {
    require_device();
    value[0]++;
  }
#pragma omp target exit data map(release : value)
#pragma omp target exit data map(from : value)
  EXPECT(value[0] == 31 && omp_target_is_present(value, device));
#pragma omp target exit data map(from : value)
  EXPECT(value[0] == 2 && !omp_target_is_present(value, device));

#pragma omp target enter data map(alloc : value)
#pragma omp target enter data map(alloc : value)
#pragma omp target exit data map(delete : value)
  EXPECT(value[0] == 2 && !omp_target_is_present(value, device));
}

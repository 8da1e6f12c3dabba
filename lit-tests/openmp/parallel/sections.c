// Each section runs once, and the last one sets a `lastprivate` variable.
// RUN: %compile
// RUN: %run -- %t

#include "check.h"

int main(void) {
  int runs[3] = {0}, last = 0;
#pragma omp target map(tofrom : runs, last)
#pragma omp parallel sections lastprivate(last)
  {
#pragma omp section
    {
      require_device();
      runs[0] += last = 10;
    }
#pragma omp section
    runs[1] += last = 20;
#pragma omp section
    runs[2] += last = 30;
  }
  EXPECT(runs[0] == 10 && runs[1] == 20 && runs[2] == 30);
  EXPECT_EQUAL(last, 30);
}

// `safelen` keeps a dependence between iterations four apart.
// RUN: %compile
// RUN: %run -- %t

#include "check.h"

enum { length = 90 };

int main(void) {
  int chain[length] = {0};
#pragma omp target map(tofrom : chain)
  {
    require_device();
#pragma omp simd safelen(4)
    for (int i = 4; i < length; i++)
      chain[i] = chain[i - 4] + 1;
  }
  for (int i = 0; i < length; i++)
    EXPECT_EQUAL(chain[i], i / 4);
}

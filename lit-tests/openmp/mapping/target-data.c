// Data stays on the device between regions, and comes back only at the end.
// RUN: %compile
// RUN: %run -- %t

#include "check.h"

enum { length = 200 };

int main(void) {
  int values[length];
  for (int i = 0; i < length; i++)
    values[i] = i;
#pragma omp target data map(tofrom : values)
  {
    for (int pass = 0; pass < 5; pass++) {
#pragma omp target teams distribute parallel for map(tofrom : values)
      for (int i = 0; i < length; i++) {
        require_device();
        values[i] *= 2;
      }
    }
    EXPECT_EQUAL(values[7], 7);
    values[8] = -1;
  }
  for (int i = 0; i < length; i++)
    EXPECT_EQUAL(values[i], 32 * i);
}

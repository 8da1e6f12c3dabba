// `target update` moves the named part only, and reads its source at once.
// RUN: %compile
// RUN: %run -- %t

#include "check.h"

enum { length = 64 };

int main(void) {
  int values[length] = {0};
#pragma omp target data map(to : values)
  {
    for (int i = 0; i < length; i++)
      values[i] = 100;
#pragma omp target update to(values[10 : 20])
    for (int i = 0; i < length; i++)
      values[i] = -1;
#pragma omp target
    {
      require_device();
      for (int i = 0; i < length; i++)
        values[i] += i;
    }
#pragma omp target update from(values[20 : 20])
  }
  for (int i = 0; i < length; i++)
    EXPECT_EQUAL(values[i], i < 20 || i >= 40 ? -1 : i < 30 ? 100 + i : i);
}

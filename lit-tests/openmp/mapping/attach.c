// A pointer inside a structure is attached on the device and intact on the host.
// RUN: %compile
// RUN: %run -- %t

#include "check.h"

struct Vector {
  int length;
  int *values;
};

int main(void) {
  int storage[5] = {1, 2, 3, 4, 5};
  struct Vector vector = {5, storage};
#pragma omp target enter data map(to : vector)
#pragma omp target enter data map(to : vector.values[0 : 5])
#pragma omp target
  {
    require_device();
    for (int i = 0; i < vector.length; i++)
      vector.values[i] *= 11;
    vector.length = 4;
  }
#pragma omp target exit data map(from : vector.values[0 : 5])
#pragma omp target exit data map(from : vector)
  EXPECT(vector.values == storage && vector.length == 4);
  for (int i = 0; i < 5; i++)
    EXPECT_EQUAL(storage[i], 11 * (i + 1));
}

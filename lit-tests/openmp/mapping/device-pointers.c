// `use_device_ptr` and `use_device_addr` give addresses that `is_device_ptr` accepts.
// RUN: %compile
// RUN: %run -- %t

#include "check.h"

int main(void) {
  int array[4] = {1, 2, 3, 4}, storage[4] = {0}, *pointer = storage;
  int *from = NULL, *to = NULL;
#pragma omp target data map(to : array) map(from : pointer[0 : 4])
  {
#pragma omp target data use_device_addr(array) use_device_ptr(pointer)
    {
      from = array;
      to = pointer;
    }
#pragma omp target is_device_ptr(from, to)
    {
      require_device();
      for (int i = 0; i < 4; i++)
        to[i] = from[3 - i];
    }
  }
  EXPECT(from != array && to != storage);
  for (int i = 0; i < 4; i++)
    EXPECT_EQUAL(storage[i], 4 - i);
}

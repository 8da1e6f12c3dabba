// A program and a shared library each bring an image, and share mapped data.
// GCC's gcn plugin keeps only the image that it loaded last.
// STOCK-XFAIL: gcc && hsa
// FAILS-WITH: not found name: 'scale|factor is 2, not 1
// RUN: %{cc} -O2 -I %{headers} %{headers}/library.c -o libscale.so %{flags} -shared -fPIC
// RUN: %compile -L. -lscale -Wl,-rpath,'$ORIGIN'
// RUN: %run -- %t

#include "check.h"

int scale(int *values, int length);

int main(void) {
  int values[20];
#pragma omp target data map(from : values)
  {
#pragma omp target teams distribute parallel for
    for (int i = 0; i < 20; i++) {
      require_device();
      values[i] = i;
    }
    EXPECT_EQUAL(scale(values, 20), 2);
    EXPECT_EQUAL(scale(values, 20), 3);
  }
  for (int i = 0; i < 20; i++)
    EXPECT_EQUAL(values[i], 6 * i);
}

// A shared library with an image of its own.

#include "check.h"

static int factor = 1;
#pragma omp declare target to(factor)

/// Multiplies by 2 on the first call, by 3 on the next, and so on. Returns the factor.
int scale(int *values, int length) {
  int used = 0;
#pragma omp target map(tofrom : values[0 : length]) map(from : used)
  {
    require_device();
    used = ++factor;
#pragma omp parallel for
    for (int i = 0; i < length; i++)
      values[i] *= factor;
  }
  return used;
}

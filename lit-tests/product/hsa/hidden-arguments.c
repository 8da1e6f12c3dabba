// A kernel finds its numbers of teams and threads, whatever the host's code passes before them.
// COMPILERS: clang
// RUN: %compile
// RUN: %run -- %t
//
// A region that uses a variable only on the device gets too few arguments.
// RUN: %compile -DDIFFERENT
// RUN: FATAL_STATUS=134 %expect fatal 'takes [0-9]+ bytes of arguments, and the host.s code passes' -- %run -- %t

#include "check.h"

enum { length = 2000 };

int *values;
#pragma omp declare target(values)

// For this region Clang 19 passes an argument that the kernel does not take.
static void with_surplus(int count) {
#pragma omp target teams distribute parallel for map(values, values[0 : count])
  for (int i = 0; i < count; i++) {
    require_device();
    values[i] += 1;
  }
}

// clang-format off
#define EACH_OF_8(apply, n) \
  apply(n##0) apply(n##1) apply(n##2) apply(n##3) apply(n##4) apply(n##5) apply(n##6) apply(n##7)
#define EACH_OF_64(apply, n) \
  EACH_OF_8(apply, n##0) EACH_OF_8(apply, n##1) EACH_OF_8(apply, n##2) EACH_OF_8(apply, n##3) \
  EACH_OF_8(apply, n##4) EACH_OF_8(apply, n##5) EACH_OF_8(apply, n##6) EACH_OF_8(apply, n##7)
#define EACH_OF_512(apply) \
  EACH_OF_64(apply, 0) EACH_OF_64(apply, 1) EACH_OF_64(apply, 2) EACH_OF_64(apply, 3) \
  EACH_OF_64(apply, 4) EACH_OF_64(apply, 5) EACH_OF_64(apply, 6) EACH_OF_64(apply, 7)
// clang-format on
#define DECLARE(n) int scalar##n = 0##n;
#define ADD(n) sum += scalar##n;

// These fill more than a page.
static void with_many(void) {
  EACH_OF_512(DECLARE)
  int sum = 0;
#pragma omp target map(tofrom : sum)
  {
    require_device();
    EACH_OF_512(ADD)
  }
  EXPECT_EQUAL(sum, 511 * 512 / 2);
}

int main(int count, char **arguments) {
  (void)arguments;
#ifdef DIFFERENT
  int result = 0;
#pragma omp target map(from : result)
  {
    result = 1;
#ifdef __AMDGCN__
    result = count;
#endif
  }
  return result;
#endif
  values = calloc(length, sizeof *values);
  with_surplus(length * count);
  for (int i = 0; i < length; i++)
    EXPECT_EQUAL(values[i], 1);
  with_many();
}

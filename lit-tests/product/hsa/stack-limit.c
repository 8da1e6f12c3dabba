// A stack that no wave can have is refused before the launch, with the size that would do.
// COMPILERS: clang
// Code of version 4, as from Clang 16, does not say that it needs a stack.
// UNSUPPORTED: clang16
// RUN: %compile
// RUN: LIBOMPTARGET_STACK_SIZE=131056 %expect device -- %run -- %t
// RUN: for size in 131057 300000; do LIBOMPTARGET_STACK_SIZE=$size FATAL_STATUS=134 %expect fatal \
// RUN:   "LIBOMPTARGET_STACK_SIZE is $size" 'cure: +set it to 131056 or less' -- %run -- %t || exit; done

#include "../policy/Inputs/answer.h"

#pragma omp declare target
static int fibonacci(int n) { return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2); }
#pragma omp end declare target

int main(void) {
  int number = 10;
  int places = 0;
#pragma omp target map(number, places)
  {
    number = fibonacci(number);
    places = place();
  }
  CHECK(number, 55);
  return finish(places);
}

// A template's region is built per type, and calls the lambda that it is given.
// On AMD, LLVM's runtime may copy a small firstprivate object from a stack frame that has ended.
// STOCK-UNSUPPORTED: clang && hsa
// RUN: %compile
// RUN: %run -- %t

#include "check.h"

template <typename Value, typename Term>
Value sum(int count, Term term) {
  Value total = 0;
#pragma omp target teams distribute parallel for reduction(+ : total)
  for (int i = 1; i <= count; i++) {
    require_device();
    total += term(i);
  }
  return total;
}

int main() {
  int sign = -1;
  double scale = 0.25;
  EXPECT_EQUAL(sum<long>(100, [sign](long i) { return sign * i * i * i; }), -5050L * 5050);
  EXPECT_EQUAL(sum<double>(100, [scale](int i) { return scale * i; }), 1262.5);
}

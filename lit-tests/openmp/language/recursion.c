// Direct and mutual recursion, shallow enough for a GPU's default call stack.
// RUN: %compile
// RUN: %run -- %t

#include "check.h"

#pragma omp declare target
__attribute__((noipa)) static int choose(int n, int k) {
  return k == 0 || k == n ? 1 : choose(n - 1, k - 1) + choose(n - 1, k);
}

static int odd_steps(int n);
__attribute__((noipa)) static int even_steps(int n) { return n ? 2 * odd_steps(n - 1) : 1; }
__attribute__((noipa)) static int odd_steps(int n) { return n ? 1 + 3 * even_steps(n - 1) : 0; }
#pragma omp end declare target

int main(void) {
  int row[8], mutual = 0;
#pragma omp target map(from : row, mutual)
  {
    require_device();
    mutual = even_steps(6);
#pragma omp parallel for
    for (int k = 0; k <= 7; k++)
      row[k] = choose(7, k);
  }
  const int expected[8] = {1, 7, 21, 35, 35, 21, 7, 1};
  for (int k = 0; k <= 7; k++)
    EXPECT_EQUAL(row[k], expected[k]);
  EXPECT_EQUAL(mutual, 302); // x -> 6x + 2, three times from 1
}

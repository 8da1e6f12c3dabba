// The parts of the standard library that live in headers work in a region.
// RUN: %compile
// RUN: %run -- %t

#include "check.h"

#include <algorithm>
#include <array>
#include <complex>
#include <numeric>

int main() {
  std::array<int, 9> digits{3, 1, 4, 1, 5, 9, 2, 6, 5};
  std::complex<double> turn(1, 1);
  int sum = 0;
#pragma omp target map(tofrom : digits, turn, sum)
  {
    require_device();
    std::make_heap(digits.begin(), digits.end());
    std::sort_heap(digits.begin(), digits.end());
    sum = std::accumulate(digits.begin(), digits.end(), 0);
    turn *= turn * turn;
  }
  EXPECT((digits == std::array{1, 1, 2, 3, 4, 5, 5, 6, 9}));
  EXPECT_EQUAL(sum, 36);
  EXPECT(turn == std::complex<double>(-2, 2));
}

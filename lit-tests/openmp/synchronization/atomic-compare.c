// `atomic compare` finds a maximum and elects exactly one winner.
// Clang captures a true comparison as -1.
// XFAIL: clang
// FAILS-WITH: winners is -1, not 1
// RUN: %compile %if clang16 %{-fopenmp-version=51%}
// RUN: %run -- %t

#include "check.h"

int main(void) {
  int most = 0, leader = -1, winners = 0;
#pragma omp target teams distribute parallel for map(tofrom : most, leader) reduction(+ : winners)
  for (int i = 0; i < 211; i++) {
    require_device();
    int value = i * 37 % 211, won;
#pragma omp atomic compare
    most = most < value ? value : most;
#pragma omp atomic compare capture
    {
      won = leader == -1;
      if (won) {
        leader = i;
      }
    }
    winners += won;
  }
  EXPECT_EQUAL(most, 210);
  EXPECT_EQUAL(winners, 1);
  EXPECT(leader >= 0 && leader < 211);
}

// Every integer reduction operator, across teams and threads.
// RUN: %compile
// RUN: %run -- %t

#include "check.h"

int main(void) {
  long sum = 5, product = 2;
  unsigned both = ~0u, either = 0, parity = 0;
  int all = 1, not_all = 1, any = 0, least = 99, most = -99;
#pragma omp target teams distribute parallel for reduction(+ : sum) reduction(* : product)         \
    reduction(& : both) reduction(| : either) reduction(^ : parity) reduction(&& : all, not_all)   \
    reduction(|| : any) reduction(min : least) reduction(max : most)
  for (int i = 1; i <= 18; i++) {
    require_device();
    sum += i;
    product *= i;
    both &= ~(1u << i);
    either |= 1u << i;
    parity ^= i;
    all = all && i > 0;
    not_all = not_all && i != 11;
    any = any || i == 13;
    least = 4 - i < least ? 4 - i : least;
    most = -i > most ? -i : most;
  }
  EXPECT_EQUAL(sum, 176);
  EXPECT_EQUAL(product, 2 * 6402373705728000L);
  EXPECT_EQUAL(both, 0xfff80001);
  EXPECT_EQUAL(either, 0x7fffe);
  EXPECT_EQUAL(parity, 19);
  EXPECT(all && !not_all && any);
  EXPECT(least == -14 && most == -1);
}

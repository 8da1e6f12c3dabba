// Threads map the same table at once, each beside data of its own. Whichever region maps it puts it
// in its own block, which must then outlive that region; and a thread's results, which lie between
// those of the others, must come back without touching them.
// COMPILERS: clang
// VENDORS: cuda, hsa, host
// RUN: %compile
// RUN: %run -- %t
// RUN: %run --plain -- %t

#include "check.h"

enum { threads = 4, rounds = 40, length = 32 };

int main(void) {
  int table[length], sums[2][threads] = {{0}};
  for (int i = 0; i < length; i++)
    table[i] = i + 1;
#pragma omp parallel for num_threads(threads)
  for (int thread = 0; thread < threads; thread++)
    for (int round = 0; round < rounds; round++) {
      int *first = &sums[0][thread], *second = &sums[1][thread], weights[2] = {thread, round};
#pragma omp target map(to : table) map(first[0 : 1], second[0 : 1]) firstprivate(weights)
      {
        require_device();
        for (int i = 0; i < length; i++)
          *first += table[i];
        *second += weights[0] + weights[1];
      }
    }
  for (int thread = 0; thread < threads; thread++) {
    EXPECT_EQUAL(sums[0][thread], rounds * length * (length + 1) / 2);
    EXPECT_EQUAL(sums[1][thread], rounds * thread + rounds * (rounds - 1) / 2);
  }
  EXPECT(!omp_target_is_present(table, omp_get_default_device()));
}

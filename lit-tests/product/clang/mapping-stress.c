// Many threads map, update and unmap shared and private data at once, and name the shared items in
// different orders. An increment is lost if a thread sees a mapping before its data has arrived,
// or maps data that is still on its way back.
// COMPILERS: clang
// VENDORS: cuda, hsa, host
// RUN: %compile
// RUN: %run -- timeout 300 %t
// RUN: %run --plain -- timeout 300 %t

#include "check.h"

enum { threads = 8, rounds = 60, large = 20000 };

struct holder {
  int tag;
  int *counts;
};

int main(void) {
  static int first[threads], second[large], slices[threads][16], behind[threads];
  struct holder holder = {7, behind};
#pragma omp target enter data map(to : slices)
#pragma omp parallel for num_threads(threads)
  for (int thread = 0; thread < threads; thread++)
    for (int round = 0; round < rounds; round++) {
      int own[4] = {round};
      const int far = large - 1 - thread;
      switch ((thread + round) % 4) {
      case 0:
#pragma omp target map(first, second, own)
      {
        require_device();
        first[thread]++, second[far]++, own[0]++;
      } break;
      case 1:
#pragma omp target data map(own, second)
#pragma omp target map(second, first)
        first[thread]++, second[far]++, own[0]++;
        break;
      case 2: {
#pragma omp target enter data map(to : second, own, first)
#pragma omp target
        first[thread]++, second[far]++, own[0]++;
#pragma omp target exit data map(from : first, second, own)
      } break;
      default:
#pragma omp target data map(first)
#pragma omp target map(own, second)
        first[thread]++, second[far]++, own[0]++;
      }
      EXPECT_EQUAL(own[0], round + 1);

      slices[thread][0] = round;
#pragma omp target update to(slices[thread][0 : 16])
#pragma omp target map(to : holder) map(holder.counts[0 : threads])
      {
        holder.counts[thread] += holder.tag;
        slices[thread][1] += slices[thread][0];
      }
#pragma omp target update from(slices[thread][0 : 16])
      EXPECT_EQUAL(slices[thread][1], round * (round + 1) / 2);
    }
  for (int thread = 0; thread < threads; thread++) {
    EXPECT_EQUAL(first[thread], rounds);
    EXPECT_EQUAL(second[large - 1 - thread], rounds);
    EXPECT_EQUAL(behind[thread], 7 * rounds);
  }
  EXPECT(holder.counts == behind);
  EXPECT(!omp_target_is_present(second, omp_get_default_device()));
  EXPECT(!omp_target_is_present(behind, omp_get_default_device()));
}

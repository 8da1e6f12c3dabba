// Small items of a data construct share a block, which lasts as long as any of them. A program that
// keeps one item of each construct must not fill the device with the others' room.
// COMPILERS: clang
// VENDORS: cuda, hsa
// RUN: %compile
// RUN: %run --memory 64M -- %t

#include "check.h"

struct record {
  char *bytes;
};
#pragma omp declare mapper(struct record r) map(r, r.bytes[0 : 8000])

// Together the constructs map 80 MB.
enum { constructs = 100, records = 100 };

int main(void) {
  static char storage[records][8000];
  static int kept[constructs];
  struct record all[records];
  for (int i = 0; i < records; i++)
    all[i].bytes = storage[i];
  for (int round = 0; round < constructs; round++) {
    kept[round] = round;
#pragma omp target enter data map(to : kept[round : 1]) map(alloc : all[0 : records])
#pragma omp target exit data map(release : all[0 : records])
    EXPECT(!omp_target_is_present(storage[5], omp_get_default_device()));
  }
  for (int round = 0; round < constructs; round++) {
    kept[round] = -1;
#pragma omp target exit data map(from : kept[round : 1])
    EXPECT_EQUAL(kept[round], round);
  }
}

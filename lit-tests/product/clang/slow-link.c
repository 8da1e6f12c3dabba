// While one thread's large copy takes seconds on a modelled link, another thread's constructs on
// other data run to their end.
// COMPILERS: clang
// VENDORS: cuda, hsa
// RUN: %compile
// RUN: %run --link pinned=2MB/s,pageable=2MB/s -- %t

#include "check.h"

#include <pthread.h>
#include <stdatomic.h>
#include <unistd.h>

static char large[8 << 20];
static atomic_int has_begun, has_arrived;

static void *upload(void *unused) {
  has_begun = 1;
#pragma omp target enter data map(to : large)
  has_arrived = 1;
  return unused;
}

// It uploads nothing, since the link carries one copy at a time in each direction.
static void use_other_data(void) {
  int own[4], sum = 0;
#pragma omp target data map(alloc : own)
#pragma omp target map(from : sum)
  {
    require_device();
    own[0] = 1;
    sum = own[0] + 1;
  }
  EXPECT_EQUAL(sum, 2);
}

int main(void) {
  use_other_data();
  pthread_t copier;
  pthread_create(&copier, NULL, upload, NULL);
  while (!has_begun)
    usleep(1000);
  usleep(300000);
  use_other_data();
  EXPECT(!has_arrived);
  // This waits for the data.
  EXPECT(omp_target_is_present(large, omp_get_default_device()));
  pthread_join(copier, NULL);
}

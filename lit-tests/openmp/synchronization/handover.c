// One thread spins until another in its team publishes a value.
// Up to 19, Clang crashes on a release store for NVIDIA GPUs.
// XFAIL: clang && !clang21-or-later && cuda
// FAILS-WITH: Cannot select: .*AtomicStore
// RUN: %compile
// RUN: %run -- %t

#include "check.h"

int main(void) {
  int ready = 0, payload = 0, received = 0;
#pragma omp target parallel num_threads(2) map(tofrom : ready, payload, received)
  {
    require_device();
    if (omp_get_thread_num() == omp_get_num_threads() - 1) {
      payload = 1234;
#pragma omp atomic write release
      ready = 1;
    }
    if (omp_get_thread_num() == 0) {
      for (int seen = 0; !seen;) {
#pragma omp atomic read acquire
        seen = ready;
      }
      received = payload;
    }
  }
  EXPECT_EQUAL(received, 1234);
}

// As the default device and in routines, -1 is the host.
// COMPILERS: clang
// VENDORS: cuda, host
// RUN: %compile
// RUN: %run -- %t

#include "check.h"

static int runs_on_host(void) {
  int answer = -1;
#pragma omp target map(from : answer)
  answer = omp_is_initial_device();
  return answer;
}

int main(void) {
  const int host = -1;
  int sent = 5, received = 0;
  int *const there = omp_target_alloc(sizeof sent, 0);
  EXPECT_EQUAL(omp_target_memcpy(there, &sent, sizeof sent, 0, 0, 0, host), 0);
  EXPECT_EQUAL(omp_target_memcpy(&received, there, sizeof sent, 0, 0, host, 0), 0);
  EXPECT(received == sent && omp_target_is_present(&sent, host));

  omp_set_default_device(host);
#pragma omp target enter data map(to : sent)
  EXPECT(runs_on_host() && !omp_target_is_present(&sent, 0));
  omp_set_default_device(0);
  EXPECT(!runs_on_host());
}

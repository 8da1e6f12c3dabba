// Data in read-only pages is copied to the device. AMD's runtime can't pin such pages.
// LLVM's runtime pins them all the same.
// STOCK-XFAIL: clang && hsa
// FAILS-WITH: in hsa_amd_memory_lock: HSA_STATUS_ERROR
// RUN: %compile
// RUN: %run -- %t

#include "check.h"

#include <sys/mman.h>

int main(void) {
  const size_t length = (5 << 20) / sizeof(int) + 3;
  int *table =
      mmap(NULL, length * sizeof(int), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  for (size_t i = 0; i < length; ++i)
    table[i] = (int)i;
  EXPECT_EQUAL(mprotect(table, length * sizeof(int), PROT_READ), 0);

  int wrong = -1;
#pragma omp target map(to : table[0 : length]) map(from : wrong)
  {
    require_device();
    wrong = table[length - 1] != (int)length - 1;
    for (size_t i = 0; i < length; i += 1021)
      wrong += table[i] != (int)i;
  }
  EXPECT_EQUAL(wrong, 0);
}

// The string and memory functions, on unaligned data of a length known only when run.
// Clang has no C library for GPUs in Debian.
// XFAIL: clang && !host
// FAILS-WITH: (?i)undefined.*strlen
// RUN: %compile
// RUN: %run -- %t

#include "check.h"

#include <string.h>

int main(void) {
  char text[40] = "gangway to the device", copy[40];
  int shift = 3, order = 0;
  size_t length = 0;
#pragma omp target map(tofrom : text, order, length) map(from : copy)
  {
    require_device();
    length = strlen(text);
    memset(copy, '.', shift);
    memcpy(copy + shift, text, length + 1);
    memmove(text + 1, text, length + 1);
    order = strcmp(text, copy + shift);
  }
  EXPECT_EQUAL(length, 21);
  EXPECT(strcmp(copy, "...gangway to the device") == 0);
  EXPECT(strcmp(text, "ggangway to the device") == 0);
  EXPECT(order > 0);
}

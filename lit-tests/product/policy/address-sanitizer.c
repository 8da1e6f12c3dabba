// A program that is built with AddressSanitizer runs on the device, and no report is made of Gangway.
// UNSUPPORTED: sanitizer
// VENDORS: cuda, hsa
// The unpacked compilers link libm first, where the sanitizer's shared library must stand.
// RUN: %compile -fsanitize=address %if gcc13-or-later %{-static-libasan%}
// RUN: %expect device -- %run -- %t
// RUN: %expect fatal 'declare target' \
// RUN:   -- %run --fault %if cuda %{cuDevicePrimaryCtxRetain:46%} %else %{hsa_queue_create:0x1008%} -- %t

#include "Inputs/answer.h"

// These start as device code does, and the sanitizer's padding follows at once.
char like_elf[] = "\177ELF";
char like_ptx[] = "// BEGIN PREAMBLE\n";

int offset;
#pragma omp declare target(offset)

int main(void) {
  int places = 0;
  int sum = 0;
  offset = 2;
#pragma omp target update to(offset)
#pragma omp target map(to : like_elf) map(tofrom : sum, places)
  {
    sum = like_elf[0] + offset;
    places = place();
  }
  CHECK(sum, 129);
  return finish(places);
}

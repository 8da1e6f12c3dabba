// A kernel's fault ends with a command that finds its cause.
// COMPILERS: gcc, clang
// VENDORS: cuda, hsa
// RUN: %compile
// RUN: ! %run -- %t 'two words' "it's" 2>errors
// RUN: FileCheck %s <errors
// RUN: ! PATH=%{build}/bin:$PATH sh -c "$(sed -n 's/^  try: *//p' errors)" >output 2>errors
// RUN: grep -x "two words,it's" output
// RUN: grep 'check: an access through a pointer that was never mapped' errors
// CHECK: gangway: error: device 0: the target region {{.*}}main
// CHECK: try: gangway run --simulate {{cuda|hsa}} --arch {{sm_|gfx}}{{.*}} --check --

#include <stdio.h>

int main(int argc, char **argv) {
  if (argc != 3)
    return 0;
  printf("%s,%s\n", argv[1], argv[2]);
  fflush(stdout);
  char *letter = argv[1];
#pragma omp target is_device_ptr(letter)
  *letter = 0;
}

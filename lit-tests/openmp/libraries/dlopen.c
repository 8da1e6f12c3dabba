// A library's image comes and goes while the device is in use, and starts afresh each time.
// GCC's gcn plugin keeps only the image that it loaded last.
// STOCK-XFAIL: gcc && hsa
// FAILS-WITH: Could not dump HSA executable symbols
// From 18 to 21, LLVM's runtime loses track of a library that is opened late or again.
// STOCK-XFAIL: clang18-or-later && !clang22-or-later
// FAILS-WITH: does not have a matching target pointer|^exit status 139
// RUN: %{cc} -O2 -I %{headers} %{headers}/library.c -o libscale.so %{flags} -shared -fPIC
// RUN: %compile
// RUN: %run -- %t

#include "check.h"

#include <dlfcn.h>

int main(void) {
  int values[3] = {0};
  for (int turn = 0; turn < 3; turn++) {
#pragma omp target map(tofrom : values)
    {
      require_device();
      values[turn] = 1;
    }
    void *library = dlopen("./libscale.so", RTLD_NOW);
    EXPECT(library != NULL);
    int (*scale)(int *, int) = (int (*)(int *, int))dlsym(library, "scale");
    EXPECT_EQUAL(scale(values, 3), 2);
    EXPECT_EQUAL(scale(values, 3), 3);
    EXPECT_EQUAL(dlclose(library), 0);
  }
  EXPECT(values[0] == 216 && values[1] == 36 && values[2] == 6);
}

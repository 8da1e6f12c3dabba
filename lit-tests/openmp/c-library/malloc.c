// Threads build lists on the device's heap, and a later kernel reads and frees them.
// LLVM 16's device runtime for AMD gives programs no `malloc`, so the link fails.
// XFAIL: clang16 && hsa
// FAILS-WITH: undefined symbol: malloc
// RUN: %compile
// RUN: %run -- %t

#include "check.h"

struct Node {
  struct Node *next;
  int value;
};

enum { lists = 12 };

int main(void) {
  struct Node *heads[lists] = {0};
  int sums[lists] = {0};
#pragma omp target data map(to : heads)
  {
#pragma omp target teams distribute parallel for
    for (int list = 0; list < lists; list++) {
      require_device();
      for (int value = 1; value <= list; value++) {
        struct Node *node = malloc(sizeof *node);
        *node = (struct Node){heads[list], value};
        heads[list] = node;
      }
    }
#pragma omp target parallel for map(tofrom : sums)
    for (int list = 0; list < lists; list++) {
      require_device();
      for (struct Node *node = heads[list], *next; node; node = next) {
        sums[list] += node->value;
        next = node->next;
        free(node);
      }
    }
  }
  for (int list = 0; list < lists; list++)
    EXPECT_EQUAL(sums[list], list * (list + 1) / 2);
}

// Host threads race to map one table; whoever finds it present sees its contents.
// RUN: %compile
// RUN: %run -- %t

#include "check.h"

enum { length = 512 };

int main(void) {
  int table[length];
  for (int round = 0; round < 10; round++) {
    for (int i = 0; i < length; i++)
      table[i] = round + i;
#pragma omp parallel num_threads(4)
    {
      int sum = 0;
#pragma omp target map(to : table) map(tofrom : sum)
      {
        require_device();
        for (int i = 0; i < length; i++)
          sum += table[i];
      }
      EXPECT_EQUAL(sum, round * length + length * (length - 1) / 2);
    }
  }
}

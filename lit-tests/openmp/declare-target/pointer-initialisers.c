// Initialisers that hold addresses point into the device's own globals.
// RUN: %compile
// RUN: %run -- %t

#include "check.h"

#pragma omp declare target
int numbers[4] = {10, 20, 30, 40};
int *third = &numbers[2];
const char *words[] = {"zero", "one", "two"};
#pragma omp end declare target

int main(void) {
  int value = 0, word = 2;
  char letter = 0;
#pragma omp target map(from : value, letter)
  {
    require_device();
    numbers[word] += 3;
    value = *third;
    letter = words[word][1];
  }
  EXPECT_EQUAL(value, 33);
  EXPECT_EQUAL(letter, 'w');
  EXPECT_EQUAL(*third, 30);
}

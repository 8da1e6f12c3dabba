// Of a large block, only the small results are read ahead, and they are right wherever they lie.
// VENDORS: cuda
// COMPILERS: gcc
// RUN: %compile
// RUN: BY_NAME=1 %{source}/bench/count-calls %t steady %run > counts
// RUN: grep -x 'waits 1' counts
// RUN: GANGWAY_SIM_CALL_COUNTS=counts %run -- %t steady 10 && grep -x 'bytes_from_device 80' counts
// RUN: %run -- %t moving 12

#include "check.h"

#include <string.h>

enum { length = 8192 };
static long input[length];
static long output[length];

/// The block has the same size, however its length is divided between input and output.
static void copy_last(long round, int outputs) {
  const int inputs = length - outputs;
  input[inputs - 1] = round;
#pragma omp target map(to : input[0 : inputs]) map(from : output[0 : outputs])
  {
    require_device();
    for (int i = 0; i < outputs; i++)
      output[i] = input[inputs - 1] + i;
  }
  for (int i = 0; i < outputs; i++)
    EXPECT_EQUAL(output[i], round + i);
}

int main(int count, char **arguments) {
  EXPECT_EQUAL(count, 3);
  const int is_steady = strcmp(arguments[1], "steady") == 0;
  for (int round = 0; round < atoi(arguments[2]); round++)
    copy_last(round, is_steady ? 1 : 1 + round / 2 % 3 * 100);
}

// Members of one structure are mapped in different directions.
// RUN: %compile
// RUN: %run -- %t

#include "check.h"

struct Record {
  int input;
  char skipped[100];
  double output[3];
  short counter;
};

int main(void) {
  struct Record record = {.input = 6, .skipped = "kept", .counter = 9};
#pragma omp target map(to : record.input) map(from : record.output) map(tofrom : record.counter)
  {
    require_device();
    for (int i = 0; i < 3; i++)
      record.output[i] = record.input++;
    record.counter++;
  }
  EXPECT(record.input == 6 && record.counter == 10 && record.skipped[3] == 't');
  for (int i = 0; i < 3; i++)
    EXPECT_EQUAL(record.output[i], 6 + i);
}

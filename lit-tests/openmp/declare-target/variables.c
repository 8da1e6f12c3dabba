// Device globals start with their initialisers and live apart from the host's.
// RUN: %compile
// RUN: %run -- %t

#include "check.h"

int counter = 5;
double zeroed[10];
static const short table[4] = {2, 3, 5, 7};
#pragma omp declare target to(counter, zeroed, table)

int main(void) {
  counter = 1000;
  for (int i = 0; i < 4; i++) {
#pragma omp target
    {
      require_device();
      zeroed[i] += counter *= table[i];
    }
  }
  EXPECT(counter == 1000 && zeroed[0] == 0);
#pragma omp target update from(counter, zeroed)
  EXPECT_EQUAL(counter, 1050);
  EXPECT(zeroed[0] == 10 && zeroed[1] == 30 && zeroed[2] == 150 && zeroed[9] == 0);

  counter = 7;
#pragma omp target update to(counter)
  int seen = 0;
#pragma omp target map(from : seen)
  {
    require_device();
    seen = counter;
  }
  EXPECT_EQUAL(seen, 7);
}

// Values of every size reach a region by `firstprivate`, and changes stay there.
// RUN: %compile
// RUN: %run -- %t

#include "check.h"

struct Point {
  double x, y;
  char tag;
};

int main(void) {
  signed char tiny = -3;
  short small = -300;
  long large = 1L << 40;
  float single = 0.5f;
  double wide = 0.25, sum = 0;
  int list[5] = {1, 2, 3, 4, 5};
  struct Point point = {10, 20, 'a'};
#pragma omp target firstprivate(tiny, small, large, single, wide, list, point) map(from : sum)
  {
    require_device();
    sum = (double)large + tiny + small + single + wide + list[4] + point.y + point.tag;
    list[4] = 0;
    point.y = wide = 0;
  }
  EXPECT_EQUAL(sum, 1099511627776.0 - 303 + 0.75 + 5 + 20 + 97);
  EXPECT(list[4] == 5 && point.y == 20 && wide == 0.25);
}

// `to`, `from`, `tofrom` and `alloc` copy in their own directions only.
// RUN: %compile
// RUN: %run -- %t

#include "check.h"

int main(void) {
  int in[2] = {1, 2}, out[2] = {3, 4}, both[2] = {5, 6}, neither[2] = {7, 8};
#pragma omp target map(to : in) map(from : out) map(tofrom : both) map(alloc : neither)
  {
    require_device();
    for (int i = 0; i < 2; i++) {
      neither[i] = in[i] * 10;
      out[i] = neither[i] + both[i];
      both[i] += 100;
      in[i] = 0;
    }
  }
  EXPECT(in[0] == 1 && in[1] == 2);
  EXPECT(out[0] == 15 && out[1] == 26);
  EXPECT(both[0] == 105 && both[1] == 106);
  EXPECT(neither[0] == 7 && neither[1] == 8);
}

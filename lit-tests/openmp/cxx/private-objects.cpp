// Each thread's private copy of an object is constructed and destroyed once.
// RUN: %compile
// RUN: %run -- %t

#include "check.h"

#pragma omp declare target
struct Counted {
  explicit Counted(int *counts) : counts(counts) {}
  Counted(const Counted &other) : counts(other.counts) { note(0); }
  ~Counted() { note(1); }
  void note(int event) const {
#pragma omp atomic
    counts[event]++;
  }
  int *counts;
};
#pragma omp end declare target

int main() {
  int counts[3] = {};
#pragma omp target map(tofrom : counts)
  {
    require_device();
    Counted original(counts);
#pragma omp parallel firstprivate(original)
    original.note(2);
  }
  int threads = counts[2];
  EXPECT(threads > 0);
  EXPECT_EQUAL(counts[0], threads);
  EXPECT_EQUAL(counts[1], threads + 1);
}

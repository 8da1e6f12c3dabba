// A class keeps its array on the device for its lifetime, and uses `this` in regions.
// RUN: %compile
// RUN: %run -- %t

#include "check.h"

#include <vector>

class Accumulator {
public:
  Accumulator(int *values, int length) : values_(values), length_(length) {
#pragma omp target enter data map(to : this[0 : 1])
#pragma omp target enter data map(to : values_[0 : length_])
  }
  ~Accumulator() {
#pragma omp target exit data map(from : values_[0 : length_])
#pragma omp target exit data map(release : this[0 : 1])
  }

  void add_index_times(const int &factor) {
#pragma omp target teams distribute parallel for map(alloc : values_[0 : length_])
    for (int i = 0; i < length_; i++) {
      require_device();
      values_[i] += factor * i;
    }
  }

private:
  int *values_;
  int length_;
};

int main() {
  std::vector<int> values(70, 1);
  {
    Accumulator accumulator(values.data(), 70);
    accumulator.add_index_times(2);
    accumulator.add_index_times(5);
    EXPECT_EQUAL(values[9], 1);
  }
  for (int i = 0; i < 70; i++)
    EXPECT_EQUAL(values[i], 1 + 7 * i);
}

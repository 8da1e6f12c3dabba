// Structures passed and returned by value, and arrays of variable length.
// Clang has no variable-length arrays for NVIDIA GPUs.
// XFAIL: clang && cuda
// FAILS-WITH: variable length arrays are not supported
// Clang 16 crashes on it for AMD GPUs.
// XFAIL: clang16 && hsa
// FAILS-WITH: Generating code for declaration 'reversed_digits'
// RUN: %compile
// RUN: %run -- %t

#include "check.h"

struct Mixed {
  char tag;
  double weight;
  short parts[3];
};

#pragma omp declare target
__attribute__((noipa)) static struct Mixed shifted(struct Mixed mixed, signed char by) {
  mixed.tag = (char)(mixed.tag + by);
  mixed.weight *= by;
  mixed.parts[2] = (short)(mixed.parts[2] + by);
  return mixed;
}

__attribute__((noipa)) static double reversed_digits(int count, double first) {
  double digits[count], number = 0;
  for (int i = 0; i < count; i++)
    digits[i] = first + i;
  for (int i = count - 1; i >= 0; i--)
    number = 10 * number + digits[i];
  return number;
}
#pragma omp end declare target

int main(void) {
  struct Mixed mixed = {'c', 1.5, {1, 2, 3}};
  double number = 0;
#pragma omp target map(tofrom : mixed, number)
  {
    require_device();
    mixed = shifted(mixed, -2);
    number = reversed_digits(4, -mixed.weight);
  }
  EXPECT(mixed.tag == 'a' && mixed.weight == -3 && mixed.parts[1] == 2 && mixed.parts[2] == 1);
  EXPECT_EQUAL(number, 6543);
}

// Device code calls functions through their host addresses. So many collide in a hash table.
// REQUIRES: gcc14-or-later
// VENDORS: cuda, hsa
// RUN: %compile
// RUN: %run -- %t

#include "check.h"

#define TEN(X, tens)                                                                               \
  X(tens##0)                                                                                       \
  X(tens##1) X(tens##2) X(tens##3) X(tens##4) X(tens##5) X(tens##6) X(tens##7) X(tens##8) X(tens##9)
#define EACH(X) TEN(X, 1) TEN(X, 2) TEN(X, 3)
#define DEFINE(number)                                                                             \
  int give##number(void) { return omp_is_initial_device() ? -1 : (number); }
#define NAME(number) give##number,

#pragma omp begin declare target indirect
EACH(DEFINE)
#pragma omp end declare target

int main(void) {
  int (*functions[])(void) = {EACH(NAME)};
  enum { count = sizeof functions / sizeof *functions };
  int answers[count];
#pragma omp target map(to : functions) map(from : answers)
  for (int index = 0; index < count; index++)
    answers[index] = functions[index]();
  for (int index = 0; index < count; index++)
    EXPECT_EQUAL(answers[index], 10 + index);
}

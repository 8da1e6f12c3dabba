// Gangway takes nothing from the heap for a warm construct. Debug information makes Clang pass the
// names of the items.
// COMPILERS: gcc, clang
// VENDORS: cuda, hsa
// A sanitizer's heap comes before the one that counts.
// UNSUPPORTED: sanitizer
// Only the host gets it from Clang 21, whose device link crashes on it.
// RUN: gcc -O2 -shared -fPIC %S/Inputs/heap-counter.c -o %t-counter.so
// RUN: %compile %t-counter.so %if clang21 %{ -Xarch_host %} %if clang %{ -gline-tables-only %}
// RUN: %run -- %t

#include "check.h"

long heap_calls(void);

enum { length = 64, large_length = 8192, cold_rounds = 4, warm_rounds = 20 };

static int resident_with_a_long_name[length], large[large_length];

static void constructs(void) {
  int small_with_a_long_name[length] = {0};
  int private_copy[4] = {1, 2, 3, 4};
  struct {
    int *values;
    int count;
  } holder = {small_with_a_long_name, length};
  long sum = 0;

#pragma omp target
  require_device();
#pragma omp target teams distribute parallel for num_teams(2) thread_limit(2)                      \
    firstprivate(private_copy) reduction(+ : sum)
  for (int i = 0; i < length; i++) {
    small_with_a_long_name[i] = resident_with_a_long_name[i] = large[i] = private_copy[1];
    sum += i;
  }
  EXPECT_EQUAL(sum, length * (length - 1) / 2);
#pragma omp target data map(to : holder) map(tofrom : holder.values[0 : length])
#pragma omp target
  holder.values[holder.count - 1]++;
  EXPECT_EQUAL(small_with_a_long_name[length - 1], 3);
#pragma omp target update from(resident_with_a_long_name)
#pragma omp target update to(resident_with_a_long_name)
}

int main(void) {
#pragma omp target enter data map(to : resident_with_a_long_name)
  for (int round = 0; round < cold_rounds; round++)
    constructs();
  EXPECT(heap_calls() > 0);
  for (int round = 0; round < warm_rounds; round++)
    constructs();
  EXPECT_EQUAL(heap_calls(), 0);
}

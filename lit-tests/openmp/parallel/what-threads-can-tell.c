// Loops whose results depend on the number of threads that they ask for, on the order within a
// thread, or on the value that an atomic operation replaces.
// LLVM 16's device runtime keeps a serialised region's state in a table that it does not clear on
// NVIDIA, and can't allocate on AMD.
// XFAIL: clang16 && !host
// FAILS-WITH: read from uninit|a pointer that was never mapped|through a null pointer
// RUN: %compile
// RUN: %run -- %t

#include "check.h"

enum { n = 1000 };
static int cells[n];

static void one_thread_runs_in_order(int one) {
#pragma omp target parallel for num_threads(1) map(cells)
  for (int i = 1; i < n; i++)
    cells[i] = cells[i - 1] + 1;
  EXPECT_EQUAL(cells[n - 1], n - 1);
#pragma omp target parallel for if (parallel : one != 1) map(cells)
  for (int i = 1; i < n; i++)
    cells[i] = cells[i - 1] + 2;
  EXPECT_EQUAL(cells[n - 1], 2 * (n - 1));
#pragma omp target teams distribute parallel for num_teams(1) thread_limit(one) map(cells)
  for (int i = 1; i < n; i++)
    cells[i] = cells[i - 1] + 3;
  EXPECT_EQUAL(cells[n - 1], 3 * (n - 1));
}

static void a_thread_keeps_its_state(void) {
  int is_first = 1, chunks = 0;
#pragma omp target parallel for num_threads(3) schedule(static) firstprivate(is_first)             \
    reduction(+ : chunks) map(chunks)
  for (int i = 0; i < n; i++) {
    chunks += is_first;
    is_first = 0;
  }
  EXPECT(chunks >= 1 && chunks <= 3);
}

static void each_ticket_is_drawn_once(void) {
  static double tickets[n];
  double counter = 0, sum = 0;
#pragma omp target teams distribute parallel for map(counter, tickets)
  for (int i = 0; i < n; i++) {
#pragma omp atomic capture
    tickets[i] = counter += 1.0;
  }
  for (int i = 0; i < n; i++)
    sum += tickets[i];
  EXPECT_EQUAL(sum, n * (n + 1) / 2.0);
}

void the_last_iteration_is_known(int rows, int columns) {
  int last = 0;
#pragma omp target teams distribute parallel for simd collapse(2) lastprivate(last) map(last, cells)
  for (int i = 0; i < rows; i++)
    for (int j = 0; j < columns; j++)
      cells[i * columns + j] = last = 100 * i + j;
  EXPECT_EQUAL(last, 100 * (rows - 1) + columns - 1);
}

static void two_regions_have_as_many_threads(void) {
  int asked = 0, counted = 0;
#pragma omp target map(asked)
#pragma omp parallel
#pragma omp master
  asked = omp_get_num_threads();
#pragma omp target map(counted, cells)
#pragma omp parallel
  {
    require_device();
#pragma omp for nowait
    for (int i = 0; i < n; i++)
      cells[i] = i;
#pragma omp atomic
    counted++;
  }
#ifdef __clang__
  // Its runtime chooses the threads for each kernel.
  EXPECT(counted >= 1 && asked >= 1);
#else
  EXPECT_EQUAL(counted, asked);
#endif
}

static void a_thread_claims_one_slot(void) {
  int most = 0, slots = 0, slot = -1;
#pragma omp target map(most)
  most = omp_get_max_threads();
#pragma omp target parallel for firstprivate(slot) map(slots, cells)
  for (int i = 0; i < n; i++) {
    if (slot < 0) {
#pragma omp atomic capture
      slot = slots++;
    }
    cells[i] = slot;
  }
  EXPECT(slots >= 1 && most >= 1);
#ifndef __clang__
  EXPECT(slots <= most);
#endif
}

static void subnormal_numbers_add_up(void) {
  float sum = 0;
#pragma omp target teams distribute parallel for reduction(+ : sum) map(sum)
  for (int i = 0; i < n; i++)
    sum += 0x1p-149F;
  EXPECT_EQUAL(sum, n * 0x1p-149F);
}

int main(int argc, char **argv) {
  (void)argv;
  one_thread_runs_in_order(argc);
  a_thread_keeps_its_state();
  each_ticket_is_drawn_once();
  // Clang's code copies back the variables of teams that lack the last iteration too.
#ifndef __clang__
  the_last_iteration_is_known(9 + argc, 98 + argc);
#endif
  two_regions_have_as_many_threads();
  a_thread_claims_one_slot();
  subnormal_numbers_add_up();
}

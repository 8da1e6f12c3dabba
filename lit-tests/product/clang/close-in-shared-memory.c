// Under unified shared memory, `close` makes a copy only of what is not mapped already.
// COMPILERS: clang
// VENDORS: cuda, hsa
// RUN: %compile
// RUN: %run --shared-memory -- %t

#pragma omp requires unified_shared_memory
#include "check.h"

static int grid[16];

static void fill_middle(int value) {
#pragma omp target map(close, alloc : grid[4 : 4])
  {
    require_device();
    for (int i = 4; i < 8; i++)
      grid[i] = value;
  }
}

// A pointer that stays in the host's memory can't lead to a copy.
static void fill_through_member(void) {
  int cells[2] = {0};
  struct {
    int *data;
    int value;
  } view = {cells, 7};
#pragma omp target data map(to : view)
#pragma omp target map(close, tofrom : view.data[0 : 2])
  view.data[0] = 6;
#pragma omp target map(close, tofrom : view.data[0 : 2]) map(to : view.value)
  view.data[1] = view.value;
  EXPECT(cells[0] == 6 && cells[1] == 7);
}

int main(void) {
  fill_through_member();
#pragma omp target data map(tofrom : grid)
  {
#pragma omp target data map(to : grid[2 : 4])
    fill_middle(1);
    EXPECT_EQUAL(grid[7], 1);
    fill_middle(2);
  }
  EXPECT_EQUAL(grid[4], 2);

  // Now it has a copy, which `alloc` does not bring back.
  fill_middle(3);
  EXPECT_EQUAL(grid[4], 2);

#pragma omp target enter data map(to : grid[0 : 8])
#pragma omp target enter data map(to : grid[0 : 8])
  fill_middle(4);
#pragma omp target exit data map(delete : grid[0 : 8])
  fill_middle(5);
  EXPECT_EQUAL(grid[4], 4);

#pragma omp target enter data map(to : grid[0 : 4])
#pragma omp target enter data map(to : grid[4 : 12])
#pragma omp target exit data map(release : grid)
  fill_middle(6);
  EXPECT_EQUAL(grid[4], 4);
}

// A construct's small copies share their calls and waits. Each case is one cycle of constructs.
// COMPILERS: clang
// VENDORS: cuda, hsa
// RUN: %compile
// RUN: within() { %{source}/bench/count-calls %t $1 "${@:4}" | tee /dev/stderr | \
// RUN:   awk -v calls=$2 -v waits=$3 '{ ok = $1 <= calls && $2 <= waits } END { exit !ok }'; }
// RUN: within records 30 6 %run
// RUN: within arrays 30 6 %run
// RUN: within strided 100 5 %run
// RUN: within distant 500 2 %run
// RUN: ! within arrays 30 6 %run --plain
// RUN: for name in arrays strided; do %run --check -- %t $name 2; done

#include "check.h"

#include <stdlib.h>
#include <string.h>

struct record {
  int length;
  int *values;
};
#pragma omp declare mapper(struct record r) map(r, r.values[0 : r.length])

static void records(void) {
  enum { count = 1000, longest = 7 };
  static int storage[count][longest + 1];
  struct record *all = malloc(count * sizeof *all);
  for (int i = 0; i < count; i++) {
    all[i] = (struct record){1 + i % longest, storage[i]};
    for (int j = 0; j <= longest; j++)
      storage[i][j] = i + j;
  }
#pragma omp target enter data map(to : all[0 : count])
#pragma omp target map(all[0 : count])
  {
    require_device();
    for (int i = 0; i < count; i += 111)
      all[i].values[0] *= 2;
  }
#pragma omp target update from(all[0 : count])
  for (int i = 0; i < count; i++) {
    EXPECT_EQUAL(storage[i][0], i % 111 == 0 ? 2 * i : i);
    storage[i][0] = -i;
  }
#pragma omp target update to(all[0 : count])
  memset(storage, 0, sizeof storage);
#pragma omp target exit data map(from : all[0 : count])
  for (int i = 0; i < count; i++) {
    EXPECT(all[i].values == storage[i]);
    for (int j = 0; j <= longest; j++)
      EXPECT_EQUAL(storage[i][j], j == 0 ? -i : j < all[i].length ? i + j : 0);
  }
  free(all);
}

/// Arrays that were mapped one by one have an allocation each, and so a copy each.
static void distant(void) {
  enum { count = 100, length = 5 };
  static int storage[count][length], cycle;
  static struct record all[count];
  for (int i = 0; i < count; i++) {
    all[i] = (struct record){length, storage[i]};
    storage[i][length - 1] = cycle + i;
#pragma omp target enter data map(alloc : storage[i][0 : length])
  }
#pragma omp target update to(all[0 : count])
  memset(storage, 0, sizeof storage);
#pragma omp target update from(all[0 : count])
  for (int i = 0; i < count; i++)
    EXPECT_EQUAL(storage[i][length - 1], cycle + i);
  cycle++;
}

static void arrays(void) {
  int a[3] = {1}, b[500] = {2}, c[70] = {3}, d[64] = {4}, kept[9] = {5};
#pragma omp target data map(a, b) map(to : kept) map(c, d)
  {
#pragma omp target
    {
      require_device();
      a[0]++, b[0]++, c[0]++, d[0]++, kept[8] = 50;
    }
#pragma omp target update from(a, b, c, d)
    EXPECT_EQUAL(a[0] + b[0] + c[0] + d[0], 14);
    a[2] = b[499] = c[69] = d[63] = 7;
    // What lies between the items on the device keeps its value.
#pragma omp target update to(d, c, b, a)
    a[2] = b[499] = c[69] = d[63] = 0;
#pragma omp target update from(kept)
    EXPECT_EQUAL(kept[0] + kept[8], 55);
    // A library may need the alignment that an allocation has.
    EXPECT_EQUAL((size_t)omp_get_mapped_ptr(c, omp_get_default_device()) % 256, 0);
  }
  EXPECT_EQUAL(a[2] + b[499] + c[69] + d[63], 28);
}

static void strided(void) {
  enum { rows = 40, columns = 9 };
  int grid[rows][columns];
  for (int i = 0; i < rows * columns; i++)
    grid[i / columns][i % columns] = i;
#pragma omp target data map(grid)
  {
    memset(grid, 0, sizeof grid);
#pragma omp target update to(grid[0 : rows][2 : 2])
#pragma omp target update from(grid[0 : rows][3 : 2])
    for (int i = 0; i < rows * columns; i++)
      EXPECT(grid[i / columns][i % columns] == (i % columns == 4 ? i : 0));
  }
  for (int i = 0; i < rows * columns; i++)
    EXPECT(grid[i / columns][i % columns] == (i % columns == 2 || i % columns == 3 ? 0 : i));
}

int main(int count, char **words) {
  if (count < 3)
    return 2;
  void (*const cases[])(void) = {['a'] = arrays, ['d'] = distant, ['r'] = records, ['s'] = strided};
  for (int cycle = 0; cycle < atoi(words[2]); cycle++)
    cases[(int)words[1][0]]();
}

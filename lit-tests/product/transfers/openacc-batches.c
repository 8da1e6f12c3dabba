// OpenACC's directives share waits among their small copies too, and a structure's pointer keeps its
// value on each side.
// RUN: %compile -fno-openmp -fopenacc
// RUN: waits() { %{source}/bench/count-calls %t all "$@" | tee /dev/stderr | cut -d' ' -f2; }
// RUN: test $(waits %run) -le 12 && test $(waits %run --plain) -gt 24
// RUN: GANGWAY_SIM_SCHEDULE=random:1 %run -- %t all 5

#include "../openacc/Inputs/acc-check.h"

enum { length = 16 };
static int a[length], b[length], c[length], d[length], e[length], f[length], g[length], h[length];
static int *const arrays[] = {a, b, c, d, e, f, g, h};

static void fill(int value) {
  for (int array = 0; array < 8; array++)
    for (int i = 0; i < length; i++)
      arrays[array][i] = value + 100 * array + i;
}

static void expect_all(int value) {
  for (int array = 0; array < 8; array++)
    for (int i = 0; i < length; i++)
      EXPECT(arrays[array][i] == value + 100 * array + i);
}

int main(int count, char **arguments) {
  EXPECT(count == 3);
  for (int round = atoi(arguments[2]); round > 0; round--) {
    struct {
      int step;
      int *values;
    } record = {1, h};
    fill(0);
#pragma acc enter data copyin(a, b, c, d, e, f, g, record)
#pragma acc enter data copyin(record.values[0 : length])
    fill(round);
#pragma acc update device(a, b, c, d, e, f, g, h)
#pragma acc serial present(a, b, c, d, e, f, g, record)
    for (int i = 0; i < length; i++) {
      const int step = record.step * ON_DEVICE;
      a[i] += step, b[i] += step, c[i] += step, d[i] += step, e[i] += step, f[i] += step;
      g[i] += step, record.values[i] += step;
    }
#pragma acc update self(a, b, c, d, e, f, g, h)
    expect_all(round + 1);
    fill(-1);
#pragma acc exit data copyout(a, b, c, d, e, f, g, record.values[0 : length])
#pragma acc exit data copyout(record)
    expect_all(round + 1);
    EXPECT(record.values == h && !acc_is_present(h, sizeof h));
  }
}

// Regions get the gangs and workers that they ask for, and otherwise those of GOMP_OPENACC_DIM. The
// device can be shut down and started again.
// VENDORS: cuda, hsa
// RUN: %compile -fno-openmp -fopenacc
// RUN: %run -- %t 0 && %run --plain -- %t 0
// RUN: GOMP_OPENACC_DIM=5 %run -- %t 5
// RUN: %gangway doctor --simulate %{vendor} %if hsa %{ --arch %{amd-processor} %} %t

#include "Inputs/acc-check.h"

enum { length = 500 };

static int count_gangs(__attribute__((unused)) int asked) {
  int gangs = 0;
#pragma acc parallel num_gangs(asked) reduction(+ : gangs)
  gangs += ON_DEVICE;
  return gangs;
}

static int usual_gangs(void) {
  int sizes[1];
#pragma acc parallel loop gang copyout(sizes)
  for (int i = 0; i < 1; i++)
    sizes[i] = __builtin_goacc_parlevel_size(0) * ON_DEVICE;
  return sizes[0];
}

static void use_every_level(void) {
  long sum = 0;
  int squares[length];
#pragma acc parallel loop gang worker vector num_gangs(3) num_workers(4) reduction(+ : sum)        \
    copyout(squares)
  for (int i = 0; i < length; i++) {
    squares[i] = i * i;
    sum += (long)i * ON_DEVICE;
  }
  EXPECT(sum == length * (length - 1) / 2);
  for (int i = 0; i < length; i++)
    EXPECT(squares[i] == i * i);
}

int main(int count, char **arguments) {
  const int usual = atoi(arguments[count - 1]);
  for (int life = 0; life < 3; life++) {
    acc_init(acc_device_not_host);
    EXPECT(count_gangs(1 + 6 * life) == 1 + 6 * life);
    EXPECT(usual != 0 ? usual_gangs() == usual : usual_gangs() > 5);
    use_every_level();
    acc_shutdown(acc_device_not_host);
  }
}

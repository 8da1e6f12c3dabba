// A kernel gives the same answer on several host threads as on one, and without AVX2. Its faults
// are reported alike. By default, and with a seed, teams meet in the same order in every run.
// COMPILERS: gcc, clang
// VENDORS: cuda, hsa
// RUN: %compile
// RUN: %run -- %t >one
// RUN: GANGWAY_SIM_THREADS=4 %run -- %t >four
// RUN: test $(sed -n 's/threads: //p' four) -gt $(sed -n 's/threads: //p' one)
// RUN: GANGWAY_SIM_THREADS=4 GANGWAY_SIM_SCHEDULE=random:1 %run -- %t | diff - one
// RUN: GLIBC_TUNABLES=glibc.cpu.hwcaps=-AVX2 %run -- %t | diff - one
// RUN: GANGWAY_SIM_THREADS=4 not %if clang %{ --crash %} %run -- %t fault 2>&1 | FileCheck %s

// CHECK: software device: kernel {{.*}}: read of 4 bytes at 0x{{[0-9a-f]+}},
// CHECK-SAME: in host memory that is not mapped
// CHECK-NOT: software device:
// CHECK: gangway: error: device 0: the target region

#include "check.h"

#include <dirent.h>
#include <stdint.h>
#include <stdio.h>

enum { items = 20000 };

#pragma omp declare target
static unsigned scrambled(unsigned value) {
  for (unsigned round = value % 32; round < 48; round++)
    value = (value ^ value >> 7) * 2654435761U + round;
  return value;
}
#pragma omp end declare target

static int host_threads(void) {
  int count = 0;
  DIR *tasks = opendir("/proc/self/task");
  for (struct dirent *task; tasks != NULL && (task = readdir(tasks)) != NULL;)
    count += task->d_name[0] != '.';
  if (tasks != NULL)
    closedir(tasks);
  return count;
}

int main(int count, char **arguments) {
  (void)arguments;
  static unsigned owners[items];
  unsigned sum = 0, tickets = 0;
  const uintptr_t stray = count > 1 ? (uintptr_t)&count : 0;
#pragma omp target teams distribute parallel for num_teams(4) reduction(+ : sum)                   \
    map(tofrom : tickets, owners)
  for (unsigned item = 0; item < items; item++) {
    require_device();
    unsigned ticket;
    sum += scrambled(item);
#pragma omp atomic capture
    ticket = tickets++;
    owners[ticket] = item;
    if (stray != 0 && item == items - 1)
      sum += *(unsigned *)stray;
  }

  unsigned expected = 0, owned = 0, order = 0;
  for (unsigned item = 0; item < items; item++) {
    expected += scrambled(item);
    owned += scrambled(owners[item]);
    order = order * 31 + owners[item];
  }
  EXPECT_EQUAL(tickets, items);
  EXPECT_EQUAL(sum, expected);
  EXPECT_EQUAL(owned, expected);
  printf("order: %u\nthreads: %d\n", order, host_threads());
}

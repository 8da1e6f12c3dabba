// OpenACC's directives pass through the interposer, with their lists of any length.
// VENDORS: cuda, hsa
// RUN: %{cc} -O2 %s -o %t $(sed s/-fopenmp/-fopenacc/ <<<'%{flags}')
// RUN: %expect device -- %run -- %t many-queues
//
// An exit handler that is older than first use can let go of data, and can't get results.
// RUN: %expect device -- %run -- %t old-release
// RUN: for case in old-region old-update; do \
// RUN:   %expect fatal 'the process is exiting' -- %run -- %t $case || exit; done
// RUN: %expect device -- %run --log off -- %t threads
//
// The exit does not wait for a region that another thread runs on the host.
// RUN: ACC_DEVICE_TYPE=host %expect host -- %run -- %t endless

#include <openacc.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { queues = 20 };
static int cells[queues];
static const char *name;

static int is(const char *wanted) { return strcmp(name, wanted) == 0; }

static void check(int actual, int expected) {
  if (actual != expected)
    dprintf(STDOUT_FILENO, "wrong answer: %d, not %d\n", actual, expected);
}

#define ALL 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19

static void fill(int value) {
  for (int queue = 0; queue < queues; queue++) {
#pragma acc parallel present(cells) num_gangs(1) async(queue)
    cells[queue] = acc_on_device(acc_device_host) ? 0 : value;
  }
}

static void check_cells(int value) {
  for (int queue = 0; queue < queues; queue++)
    check(cells[queue], value);
}

static void wait_for_many_queues(int last) {
  int sum = 0;
  check(last > queues, 1);
  fill(1);
#pragma acc parallel present(cells) copy(sum) num_gangs(last / queues) wait(ALL) async(last)
  for (int queue = 0; queue < queues; queue++)
    sum += cells[queue];
#pragma acc wait(last)
  check(sum, queues);
  fill(2);
#pragma acc update self(cells) wait(ALL) async(last)
#pragma acc wait(ALL, last)
  check_cells(2);
}

static void at_exit(void) {
  if (is("old-region")) {
#pragma acc parallel copy(cells) num_gangs(1)
    cells[0]++;
  }
  if (is("old-update")) {
#pragma acc update self(cells) if_present
    check_cells(3);
  }
  if (is("old-release")) {
#pragma acc wait
#pragma acc exit data delete (cells)
    acc_shutdown(acc_get_device_type());
  }
  usleep(30000);
}

static void *keep_adding(void *unused) {
  for ((void)unused;;) {
    int value = 41;
#pragma acc parallel copy(value) num_gangs(1)
    value++;
    check(value, 42);
  }
}

static volatile int has_begun;

static void *stay_in_region(void *unused) {
#pragma acc parallel copy(has_begun) num_gangs(1)
  for (has_begun = 1; has_begun != 0;) {
  }
  return unused;
}

int main(int argc, char **argv) {
  name = argv[1];
  if (is("endless")) {
    pthread_t thread;
    pthread_create(&thread, NULL, stay_in_region, NULL);
    while (has_begun == 0)
      usleep(1000);
    return puts("right answer: host") < 0;
  }
  atexit(at_exit);
#pragma acc enter data copyin(cells)
  wait_for_many_queues(queues + argc);
  fill(3);
#pragma acc wait
  for (int index = 0; is("threads") && index < 4; index++) {
    pthread_t thread;
    pthread_create(&thread, NULL, keep_adding, NULL);
    usleep(10000);
  }
  puts("right answer: device");
}

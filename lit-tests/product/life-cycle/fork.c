// A child gets a device if it was forked before the drivers started, and otherwise never touches
// its parent's.
// libomp 16 aborts at the exit of a forked child, in a program without devices too.
// UNSUPPORTED: clang16
// RUN: %compile
// RUN: export FATAL_STATUS=%if clang %{134%} %else %{1%}
// RUN: cure='cure: .*forked child'
//
// RUN: %expect device -- %run -- %t first
// RUN: %expect host+warning "$cure" -- %run -- %t after-count
// RUN: for case in region update copy; do %expect fatal "$cure" -- %run -- %t $case || exit; done
//
// These must be silent, and the software drivers report a child's clean-up, as the last line shows.
// RUN: %expect device -- %run -- %t idle
// RUN: %expect device -- %run -- %t tidy
// RUN: %expect device -- %run --plain -- %t tidy
// RUN: %expect device 'software device: .*forked child' -- %run -- %t meddle
//
// Other threads hold locks at the fork, and the child has none of those threads.
// RUN: %expect fatal "$cure" -- %run -- %t beside-kernel
// A sanitizer's own locks may be held at such a fork, and then the child hangs in them.
// RUN: %if sanitizer %{ true %} %else %{ \
// RUN:   %expect device 'children: 8 refused, 8 ended' -- %run --log off -- %t beside-threads && \
// RUN:   test $(grep -c "$cure" children.txt) = 8 %}

#include "Inputs/drivers.h"
#include "Inputs/regions.h"

#include <sys/wait.h>

static struct Tally tally;

/// As a shell has it.
static int next_status(void) {
  int status = 0;
  wait(&status);
  return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

/// Returns in the child. The parent shows that it still has its device, and ends as the child does.
static void become_child(void) {
  if (fork() == 0)
    return;
  const int status = next_status();
  CHECK(add(), on_device);
  _exit(status);
}

static int first(void) {
  become_child();
  return add();
}

static int after_count(void) {
  CHECK(omp_get_num_devices(), 1);
  become_child();
  return add();
}

static void become_child_with_data(void) {
  keep(&tally);
  CHECK(count(&tally), on_device);
  become_child();
}

static int region(void) {
  become_child_with_data();
  return count(&tally);
}

static int update(void) {
  become_child_with_data();
  fetch(&tally);
  return 0;
}

/// The process must fail even though the program ignores the routine's answer.
static int copy(void) {
  int value = 0;
  void *block = omp_target_alloc(sizeof value, 0);
  become_child_with_data();
  omp_target_memcpy(&value, block, sizeof value, 0, 0, omp_get_initial_device(), 0);
  return 0;
}

static void *block;

static int outlive(void (*child)(void)) {
  block = omp_target_alloc(1000, 0);
  keep(&tally);
  count(&tally);
  if (fork() == 0) {
    child();
    exit(7);
  }
  CHECK(next_status(), 7);
  return count(&tally);
}

static void do_nothing(void) {}

/// As the destructors of a program's objects do.
static void let_go(void) {
  drop(&tally);
  omp_target_free(block, 0);
}

static void free_through_driver(void) {
  ((int (*)(void *))driver_function(is_cuda() ? "cuMemFree_v2" : "hsa_amd_memory_pool_free"))(
      block);
}

static int idle(void) { return outlive(do_nothing); }
static int tidy(void) { return outlive(let_go); }
static int meddle(void) { return outlive(free_through_driver); }

static int beside_kernel(void) {
  CHECK(start_endless_region(), on_device);
  if (fork() != 0)
    _exit(next_status());
  return add();
}

/// Most of this thread's time is spent under the runtime's lock.
static void *keep_copying(void *unused) {
  static char large[1 << 20];
#pragma omp target enter data map(to : large)
  for ((void)unused;;) {
#pragma omp target update to(large)
    usleep(1);
  }
}

static int beside_threads(void) {
  enum { children = 16 };
  start(keep_copying, NULL);
  start(keep_counting, NULL);
  start(keep_adding, NULL);
  for (int child = 0; child < children; child++) {
    await_round(3 * (child + 1));
    if (fork() != 0)
      continue;
    if (child % 2 == 0)
      exit(7);
    CHECK(freopen("children.txt", "a", stderr) != NULL, 1);
    add();
    exit(0);
  }
  int refused = 0, ended = 0;
  for (int child = 0; child < children; child++) {
    const int status = next_status();
    refused += status == 1 || status == 134;
    ended += status == 7;
  }
  fprintf(stderr, "children: %d refused, %d ended\n", refused, ended);
  finish(add());
  fflush(stdout);
  _exit(0);
}

int main(int argc, char **argv) {
  (void)argc;
  const struct Case cases[] = {{"first", first},
                               {"after-count", after_count},
                               {"region", region},
                               {"update", update},
                               {"copy", copy},
                               {"idle", idle},
                               {"tidy", tidy},
                               {"meddle", meddle},
                               {"beside-kernel", beside_kernel},
                               {"beside-threads", beside_threads}};
  return RUN_CASE(cases, argv);
}

// Constructs after libgomp has closed the device, in a program whose imports are read-only and
// which may not write to its own memory through /proc.
// VENDORS: cuda, hsa
// RUN: %compile -Wl,-z,now
// RUN: %expect fatal 'the process is exiting' -- %run -- %t old-handler
// RUN: %expect device -- %run --log off -- %t stalled-threads

#include "../life-cycle/Inputs/regions.h"

#include <poll.h>
#include <signal.h>
#include <sys/prctl.h>

static struct Tally tally;

static void take_tally_back(void) { take_back(&tally); }

static int old_handler(void) {
  enum { nobody = 65534 };
  atexit(take_tally_back);
  keep(&tally);
  const int places = count(&tally);
  if (getuid() == 0)
    CHECK(setuid(nobody), 0);
  prctl(PR_SET_DUMPABLE, 0);
  return places;
}

/// It stands for swapping, or a debugger.
static void stall(int signal) {
  (void)signal;
  poll(NULL, 0, 1500);
}

static void linger(void) { sleep(1); }

static void *add_with_pauses(void *unused) {
  for ((void)unused;; usleep(50))
    note_round(add());
}

/// The threads wake, wherever they were, while an older handler keeps the process alive.
static int stalled_threads(void) {
  enum { count = 16 };
  pthread_t threads[count];
  atexit(linger);
  signal(SIGUSR1, stall);
  const int places = add();
  for (int index = 0; index < count; index++)
    threads[index] = start(add_with_pauses, NULL);
  await_round(20 * count);
  for (int index = 0; index < count; index++)
    pthread_kill(threads[index], SIGUSR1);
  return places;
}

int main(int argc, char **argv) {
  (void)argc;
  const struct Case cases[] = {{"old-handler", old_handler}, {"stalled-threads", stalled_threads}};
  return RUN_CASE(cases, argv);
}

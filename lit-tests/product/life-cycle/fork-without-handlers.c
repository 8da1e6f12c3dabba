// A child from `_Fork`, which runs no `pthread_atfork` handlers, also leaves its parent's driver and
// summary alone.
// libomp's own exit relies on its handlers.
// COMPILERS: gcc
// RUN: %compile
// RUN: %run -- %t 2>&1 | count 0
// RUN: %run --summary -- %t 2>&1 | grep -c 'gangway: summary' | grep -x 1

#define _GNU_SOURCE
#include "check.h"

#include <sys/wait.h>
#include <unistd.h>

int main(void) {
#pragma omp target
  require_device();
  if (_Fork() == 0) {
    alarm(20);
    exit(0);
  }
  int status = -1;
  wait(&status);
  EXPECT_EQUAL(status, 0);
  return 0;
}

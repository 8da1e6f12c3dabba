// A program that closes all descriptors and changes its folder, as daemons do, keeps its own files
// and gets a whole trace. Gangway holds no descriptor, for the trace or for a rank's warning.
// REQUIRES: gcc12 || clang19
// RUN: %compile && mkdir elsewhere
// RUN: env PALS_RANKID=0 PALS_LOCAL_RANKID=0 PALS_APID=$$ GANGWAY_MISSPELT=1 \
// RUN:   %run --trace trace -- %t 2>errors
// RUN: grep "other ranks on this host don't repeat this" errors
// RUN: echo 42 | diff - elsewhere/results
// RUN: %read-trace trace | grep 'count (.*): 2$'

// A file that has taken the trace's name is the program's too.
// RUN: %run --trace elsewhere/results -- %t 2>errors
// RUN: echo 42 | diff - elsewhere/results
// RUN: grep 'the trace ends early: .*results: another file has taken its name' errors

#include "check.h"

#include <string.h>
#include <unistd.h>

enum { descriptors = 256 };

static int count(int value) {
#pragma omp target map(tofrom : value)
  {
    require_device();
    value += 21;
  }
  return value;
}

// A driver has descriptors of its own, as the software ones have for unwritten memory.
static int open_descriptors(void) {
  int open = 0;
  for (int descriptor = 0; descriptor < descriptors; ++descriptor) {
    char link[32], file[64] = "";
    snprintf(link, sizeof link, "/proc/self/fd/%d", descriptor);
    open += readlink(link, file, sizeof file - 1) > 0 && strstr(file, "gangway-junk") == NULL;
  }
  return open;
}

int main(void) {
  const int at_start = open_descriptors();
  const int half = count(0);
  EXPECT_EQUAL(open_descriptors(), at_start);
  for (int descriptor = 3; descriptor < descriptors; ++descriptor)
    close(descriptor);
  EXPECT_EQUAL(chdir("elsewhere"), 0);
  unlink("results");
  FILE *results = fopen("results", "w");
  fprintf(results, "%d\n", count(half));
  fflush(results);
}

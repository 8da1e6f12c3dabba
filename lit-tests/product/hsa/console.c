// Output, exit and abort, which reach the host through a ring of messages.
// RUN: %compile
// RUN: for mode in '' --plain; do timeout 100 %run $mode -- %t lines > output && \
// RUN:   { echo before; seq 5000; seq 5000; echo after; } | diff - output || exit; done
// RUN: timeout 100 %run -- %t threads | sort -n | diff - <(seq 5000)
//
// RUN: ends() { local status=0; timeout 100 %run -- %t "${@:2}" > output 2> errors || status=$?; \
// RUN:   test $status = $1 && printf 'before\nlast words\n' | diff - <(grep -vx 'GCN Kernel Aborted' output); }
// RUN: for status in 3 0 255; do ends $status exit $status && test ! -s errors || exit; done
// RUN: ends 3 exit-while-others-spin 3 && test ! -s errors
//
// RUN: ends 1 abort && FileCheck %s --check-prefixes=CHECK,ABORT --implicit-check-not=gangway: < errors
// RUN: ends 1 trap && FileCheck %s --check-prefixes=CHECK,TRAP --implicit-check-not=gangway: < errors
// CHECK: gangway: error: device 0: the target region end_early._omp_fn.0 failed
// ABORT-NEXT: cause: the device code called abort
// TRAP-NEXT: cause: the queue's error callback got HSA_STATUS_ERROR_EXCEPTION (0x1016)
// CHECK-NEXT: cure:

#include <omp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { line_count = 5000 };

/// On the host it prints nothing, so a fallback fails the test.
static void print_lines(int threads) {
#pragma omp target parallel for num_threads(threads)
  for (int line = 1; line <= line_count; ++line)
    if (!omp_is_initial_device()) {
#pragma omp critical
      printf("%d\n", line);
    }
}

__attribute__((noipa)) void end_early(char how, int threads, int status) {
#pragma omp target
  {
    volatile int never = 0;
#pragma omp parallel num_threads(threads) if (!omp_is_initial_device())
    if (omp_get_thread_num() == threads - 1 && !omp_is_initial_device()) {
      printf("last words\n");
      if (how == 't')
        __builtin_trap();
      if (how == 'a')
        abort();
      exit(status);
    } else {
      while (never == 0 && threads > 1) {
      }
    }
  }
}

int main(int count, char **arguments) {
  if (strcmp(arguments[1], "threads") == 0) {
    print_lines(8);
    return 0;
  }
  printf("before\n");
  if (strcmp(arguments[1], "lines") == 0) {
    print_lines(1);
    print_lines(1);
  } else {
    end_early(arguments[1][0], strchr(arguments[1], '-') != NULL ? 4 : 1,
              count > 2 ? atoi(arguments[2]) : 0);
  }
  printf("after\n");
}

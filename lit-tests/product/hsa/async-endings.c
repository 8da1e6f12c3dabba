// However a process ends with `async` work in flight, that work is finished or reported once.
// RUN: %compile -fno-openmp -fopenacc
// RUN: ends() { timeout 100 %run "${@:3}" -- %t $2 > out 2>&1; test $? = $1 || { cat out; false; }; }
// RUN: reports() { test $(grep -c '^gangway.* error' out) = $1 || { cat out; false; }; }
// RUN: ends 0 return && reports 0 && grep -x 'first on the device' out && grep -x last out
// RUN: ends 0 child && reports 0 && test $(grep -cx last out) = 1

// The host waits in a loop of its own, and makes no call that could learn of these.
// RUN: ends 1 abort && reports 1 && grep 'called abort' out && not grep last out
// RUN: ends 7 exit && reports 0 && grep -x 'first on the device' out && not grep last out
// RUN: ends 1 pause --fault hsa_queued_kernel:MEMORY_FAULT && reports 1 && grep MEMORY_FAULT out

// RUN: ends 1 wait --fault hsa_queued_kernel:MEMORY_FAULT && reports 1 && grep MEMORY_FAULT out
// RUN: ends 1 return --fault hsa_queued_kernel:MEMORY_FAULT && reports 1 && not grep last out

#include "../openacc/Inputs/acc-check.h"

#include <sys/wait.h>
#include <unistd.h>

int main(int count, char **arguments) {
  EXPECT(count == 2);
  const char ending = arguments[1][0];
#pragma acc serial firstprivate(ending) async(1)
  {
    printf("first on the %s\n", ON_DEVICE ? "device" : "host");
    if (ending == 'a')
      abort();
    if (ending == 'e')
      exit(7);
  }
#pragma acc serial async(1)
  printf("last\n");

  if (ending == 'w') {
#pragma acc wait
  } else if (ending == 'c') {
    flockfile(stdout);
    fflush(stdout);
    const pid_t child = fork();
    funlockfile(stdout);
    if (child == 0)
      exit(0);
    int status = 1;
    EXPECT(waitpid(child, &status, 0) == child && status == 0);
  } else if (ending != 'r') {
    pause();
  }
}

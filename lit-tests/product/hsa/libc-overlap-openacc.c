// OpenACC regions of two host threads take turns if they print.
// RUN: %compile -fno-openmp -fopenacc -pthread
// RUN: GANGWAY_SIM_CALL_COUNTS=counts timeout 100 %run -- %t | sort -n | diff - <(seq 200)
// RUN: grep -x 'kernels_at_once 1' counts

#include <openacc.h>
#include <pthread.h>
#include <stdio.h>

static void *print(void *start) {
  const int first = *(int *)start;
#pragma acc parallel num_gangs(1) num_workers(1) vector_length(1)
  for (int line = first; line < first + 100 && acc_on_device(acc_device_not_host); line++)
    printf("%d\n", line);
  return NULL;
}

int main(void) {
  acc_init(acc_device_default);
  pthread_t other;
  pthread_create(&other, NULL, print, &(int){101});
  print(&(int){1});
  return pthread_join(other, NULL);
}

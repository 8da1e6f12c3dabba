// Regions of different OpenACC queues take turns if they print.
// RUN: %compile -fno-openmp -fopenacc
// RUN: GANGWAY_SIM_CALL_COUNTS=counts timeout 100 %run -- %t | sort -n | diff - <(seq 120)
// RUN: grep -x 'kernels_at_once 1' counts

#include <openacc.h>
#include <stdio.h>

int main(void) {
  for (int queue = 0; queue < 12; queue++) {
#pragma acc serial async(queue)
    for (int line = 1; line <= 10 && acc_on_device(acc_device_not_host); line++)
      printf("%d\n", 10 * queue + line);
  }
#pragma acc wait
}

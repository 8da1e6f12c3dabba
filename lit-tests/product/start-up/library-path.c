// With only LD_LIBRARY_PATH, and no gangway command, libgomp loads our plugin, which obeys the
// GANGWAY_* variables.
// RUN: %compile
// RUN: export LD_LIBRARY_PATH=%{build}/lib/gangway:%{build}/lib/gangway/simulator/cuda

// RUN: env GANGWAY_LOG=' Debug ' GANGWAY_SIM_DEVICES=2 %t 2>&1 | FileCheck %s --check-prefix=LOG
// LOG: gangway: info: device 1 is NVIDIA GPU 1: Gangway software device
// LOG-COUNT-10: gangway: debug: launch main$_omp_fn$0 on device 0
// LOG: on device: yes, sum: 45

// Ten regions need two allocations, for stacks and data; on the plain path each needs its own.
// RUN: export GANGWAY_SIM_CALL_COUNTS=counts
// RUN: test "$(%t 2>&1)" = 'on device: yes, sum: 45'
// RUN: grep -x 'cuMemAlloc_v2 2' counts
// RUN: test "$(GANGWAY_PLAIN=On %t 2>&1)" = 'on device: yes, sum: 45'
// RUN: grep -x 'cuMemAlloc_v2 20' counts
// RUN: test "$(GANGWAY_POOL_LIMIT='0 MiB' %t 2>&1)" = 'on device: yes, sum: 45'
// RUN: grep -x 'cuMemAlloc_v2 11' counts

// RUN: env GANGWAY_SIM_DEVICES=0 GANGWAY_REQUIRE_DEVICE=TRUE not %t 2>&1 | \
// RUN:   FileCheck %s --check-prefix=REQUIRED
// REQUIRED: gangway: error: GANGWAY_REQUIRE_DEVICE is set
// REQUIRED-NOT: sum

// RUN: env GANGWAY_POOL_LIMIT=lots not %t 2>&1 | FileCheck %s --check-prefix=UNREADABLE
// UNREADABLE: gangway: error: GANGWAY_POOL_LIMIT is 'lots': expected a size
// UNREADABLE-NOT: sum

// RUN: env GANGWAY_PLIAN=1 %t 2>&1 | FileCheck %s --check-prefix=MISSPELT
// MISSPELT: gangway: warning: GANGWAY_PLIAN is not a setting{{.*}}is it GANGWAY_PLAIN?
// MISSPELT: on device: yes, sum: 45

// With no GPU, the host gives the answer and nothing else is printed: where the driver shows none,
// and where there is no driver. A driver that the machine has is made to show none.
// RUN: mkdir empty && export GANGWAY_SYSTEM_ROOT=$PWD/empty
// RUN: test "$(GANGWAY_SIM_DEVICES=0 %t 2>&1)" = 'on device: no, sum: 45'
// RUN: unset LD_LIBRARY_PATH
// RUN: if /sbin/ldconfig -p | grep libcuda.so.1; then export CUDA_VISIBLE_DEVICES=; fi
// RUN: test "$(%gangway run %t 2>&1)" = 'on device: no, sum: 45'
// RUN: %gangway run --log info %t 2>&1 | FileCheck %s --check-prefix=ABSENT
// ABSENT: gangway: info: running on the host: there is no NVIDIA GPU

#include <omp.h>
#include <stdio.h>

int main(void) {
  int sum = 0;
  int on_host = 0;
  for (int term = 0; term < 10; term++) {
#pragma omp target map(sum, on_host)
    {
      sum += term;
      on_host |= omp_is_initial_device();
    }
  }
  printf("on device: %s, sum: %d\n", on_host ? "no" : "yes", sum);
}

// --require-device forbids the host for want of a device, and leaves the program its own choices.
// COMPILERS: gcc, clang
// RUN: %compile
// RUN: export FATAL_STATUS=%if clang %{134%} %else %{1%}
//
// RUN: for choice in false-if host-clause host-default; do \
// RUN:   %expect host -- %run --require-device -- %t $choice || exit; done
//
// With one GPU, 1 is the host's number, and the usual mistake of a script that goes by the rank.
// RUN: export OMP_DEFAULT_DEVICE=1
// RUN: %expect host+warning 'OMP_DEFAULT_DEVICE is 1' -- %run -- %t plain
// RUN: %expect fatal 'there is no device 1' -- %run --require-device -- %t plain
// RUN: %expect fatal 'GANGWAY_SIM_CHECK is set' -- %run --check -- %t plain
// RUN: %expect device -- %run --devices 2 --require-device -- %t plain
// RUN: export OMP_DEFAULT_DEVICE=5
// RUN: %if gcc %{ %expect fatal 'there is no device 5' -- %run --require-device -- %t plain %} \
// RUN:   %else %{ not --crash %run --require-device -- %t plain 2>&1 | grep 'out of range' %}
// RUN: unseen=(%run --require-device -- %{inputs}/without-interposer %t plain)
// RUN: %if gcc %{ %expect fatal 'there is no device 5' -- "${unseen[@]}" %} %else %{ true %}
// RUN: unset OMP_DEFAULT_DEVICE
// RUN: %expect %if gcc %{ device+warning 'go unseen' %} %else %{ device %} -- "${unseen[@]}"
// RUN: OMP_TARGET_OFFLOAD=disabled %expect fatal "is 'disabled'" -- %run --require-device -- %t plain
//
// libgomp refuses `omp_invalid_device` itself, so nothing runs on the host.
// RUN: %if gcc13-or-later %{ not %run -- %t invalid 2>errors && grep omp_invalid_device errors && not grep gangway: errors %} \
// RUN:   %else %{ true %}
//
// --check says how many regions it has seen.
// RUN: %expect fatal 'there is no device' -- %run --check --devices 0 -- %t plain
// RUN: %expect device '^gangway: check: 3 regions checked$' -- %run --check -- %t plain
// RUN: %expect host '^gangway: check: 0 regions checked$' -- %run --check -- %t host-clause
// RUN: echo 'int main(void) { return 0; }' | gcc -xc - -o serial
// RUN: %run --check -- ./serial 2>&1 | grep 'nothing to check'
//
// Clang's program makes no call to a runtime if it was built with no offload flag.
// RUN: %{cc} -O2 -fopenmp %if gcc %{ -foffload=disable %} %s -o no-image
// RUN: %if clang %{ FATAL_STATUS=2 %} %expect fatal 'no (device )?code' -- %run --require-device -- ./no-image plain
// RUN: test ! -s stdout.txt
// RUN: %if clang %{ FATAL_STATUS=2 %} %expect fatal 'no (device )?code' -- %run --check -- mpiexec.mpich -n 1 ./no-image plain

#include "../policy/Inputs/answer.h"

static int run_regions(int is_offloaded, int device) {
  int places = 0;
  for (int region = 0; region < 3; region++) {
    if (device < 0) {
#pragma omp target map(tofrom : places) if (is_offloaded)
      places |= place();
    } else {
#pragma omp target map(tofrom : places) device(device)
      places |= place();
    }
  }
  return places;
}

static int plain(void) { return run_regions(1, -1); }
static int false_if(void) { return run_regions(0, -1); }
static int host_clause(void) { return run_regions(1, omp_get_initial_device()); }

static int host_default(void) {
  omp_set_default_device(omp_get_initial_device());
  return plain();
}

static int invalid(void) {
  enum { invalid_device = -4 };
  omp_set_default_device(invalid_device);
  return plain();
}

int main(int argc, char **argv) {
  (void)argc;
  const struct Case cases[] = {{"plain", plain},
                               {"false-if", false_if},
                               {"host-clause", host_clause},
                               {"host-default", host_default},
                               {"invalid", invalid}};
  return RUN_CASE(cases, argv);
}

// What Gangway lacks is refused by name, and runs on the host.
// RUN: %compile -fno-openmp -fopenacc
// RUN: %expect host+warning 'uses OpenACC' -- %run -- %t
// RUN: %expect fatal 'uses OpenACC' -- %run --require-device -- %t
// RUN: %expect host -- %run --fault cuInit:100 -- %t
//
// RUN: %if gcc14-or-later %{ %compile -DINDIRECT && \
// RUN:   %expect host+warning '`declare target indirect`' -- %run -- %t && \
// RUN:   %expect fatal '`declare target indirect`' -- %run --require-device -- %t %} %else %{ true %}

#include "Inputs/answer.h"

#ifdef INDIRECT
int next(int value) { return value + 1; }
#pragma omp declare target enter(next) indirect
#endif

int main(void) {
  int value = 41;
  int places = 0;
#ifdef INDIRECT
  int (*volatile chosen)(int) = next;
  int (*function)(int) = chosen;
#pragma omp target map(tofrom : value, places)
  {
    value = function(value);
    places = place();
  }
#elif defined _OPENACC
#pragma acc data copy(value)
#pragma acc serial copy(value, places)
  {
    ++value;
    places = __builtin_acc_on_device(2) ? on_host : on_device;
  }
#endif
  CHECK(value, 42);
  return finish(places);
}

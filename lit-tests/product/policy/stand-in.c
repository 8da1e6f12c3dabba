// After a failed open or load the host stands in for a device that has already been counted. Each
// case also runs on the device, which shows that its expectations are a device's.
// RUN: %compile
// RUN: for name in pointers routines teams nested constants; do %expect device -- %run -- %t $name && \
// RUN:   %expect host+warning 'in place of device 0' -- %run --fault cuDevicePrimaryCtxRetain:46 -- %t $name && \
// RUN:   %expect host+warning 'in place of device 0' -- %run --fault cuModuleGetFunction:218 -- %t $name \
// RUN:   || exit; done
// RUN: %expect host+warning 'in place of device 0' \
// RUN:   -- %run --overlap-nowait --fault cuDevicePrimaryCtxRetain:46 -- %t nested
//
// A library with a variable is refused even after the host has begun to stand in.
// RUN: %compile -DLIBRARY -shared -fPIC -o libvariable.so
// RUN: %expect device -- %run -- %t library
// RUN: %expect warning+fatal 'libvariable.so has `declare target` variables' \
// RUN:   -- %run --fault cuDevicePrimaryCtxRetain:46 -- %t library
//
// On the host, a region can't learn its device's number.
// RUN: %compile -DNUMBERS
// RUN: %expect device -- %run --devices 2 -- %t numbers
// RUN: %expect fatal '\(46\)' omp_get_device_num \
// RUN:   -- %run --devices 2 --fault cuDevicePrimaryCtxRetain:46:2 -- %t numbers
//
// RUN: %compile -DLINK
// RUN: %expect device -- %run -- %t link
// RUN: %expect fatal '\(46\)' '`declare target link`' -- %run --fault cuDevicePrimaryCtxRetain:46 -- %t link
// RUN: %expect host+warning -- %run --fault cuInit:803 -- %t link

#include "Inputs/answer.h"

#include <dlfcn.h>

enum { length = 40 };

#ifdef LIBRARY
int setting;
#pragma omp declare target(setting)
#endif

static int pointers(void) {
  int places = 0;
  int x[length] = {0};
  int *start = x;
#pragma omp target data map(to : start[0 : length]) use_device_ptr(start)
  {
#pragma omp target is_device_ptr(start) map(tofrom : places)
    {
      start[3] = 7;
      places = place();
    }
    CHECK(x[3], 0);
#pragma omp target update from(x)
  }
  CHECK(x[3], 7);
  return places;
}

static int routines(void) {
  const int host = omp_get_initial_device();
  int places = 0;
  int value = 41;
  int *first = omp_target_alloc(sizeof value, 0);
  int *pointer = omp_target_alloc(sizeof value, 0);
  CHECK(omp_target_memcpy(first, &value, sizeof value, 0, 0, 0, host), 0);
  CHECK(omp_target_memcpy(pointer, first, sizeof value, 0, 0, 0, 0), 0);
#pragma omp target map(tofrom : places) is_device_ptr(pointer)
  {
    ++*pointer;
    places = place();
  }
  CHECK(omp_target_memcpy(&value, pointer, sizeof value, 0, 0, host, 0), 0);
  CHECK(value, 42);
  omp_target_free(first, 0);
  omp_target_free(pointer, 0);
  return places;
}

static int teams(void) {
  int places = 0;
  int visits[length] = {0};
  int team_count = 0;
  int most_threads = 0;
#pragma omp target teams distribute parallel for num_teams(4) thread_limit(2) map(tofrom : visits) \
    reduction(| : places) reduction(max : team_count, most_threads)
  for (int i = 0; i < length; ++i) {
    ++visits[i];
    team_count = omp_get_num_teams();
    most_threads = omp_get_num_threads();
    places |= place();
  }
  for (int i = 0; i < length; ++i)
    CHECK(visits[i], 1);
  CHECK(team_count, 4);
  CHECK(most_threads <= 2, 1);
  return places;
}

/// A region must not take the host's team for its own.
static int nested(void) {
  int places = 0;
#pragma omp parallel num_threads(3) reduction(| : places)
  {
    int level = -1;
#pragma omp target map(from : level) nowait
    level = omp_get_level();
#pragma omp taskwait
    CHECK(level, 0);
    places = teams();
  }
  return places;
}

#pragma omp declare target
const int primes[] = {2, 3, 5, 7};
const int *const odd_primes = &primes[1];
#pragma omp end declare target

/// One copy of a constant serves as well as two.
static int constants(void) {
  int places = 0;
  int index = 2;
#pragma omp target map(tofrom : places, index)
  {
    index = odd_primes[index];
    places = place();
  }
  CHECK(index, 7);
  return places;
}

static int library(void) {
  const int places = constants();
  CHECK(dlopen("./libvariable.so", RTLD_NOW) != NULL, 1);
  return places;
}

static int numbers(void) {
  int places = 0;
#ifdef NUMBERS
  for (int device = 0; device < omp_get_num_devices(); ++device) {
    int number = -1;
#pragma omp target device(device) map(tofrom : number, places)
    {
      number = omp_get_device_num();
      places |= place();
    }
    CHECK(number, device);
  }
#endif
  return places;
}

int linked = 41;
#ifdef LINK
#pragma omp declare target link(linked)
#endif

static int link_variable(void) {
  int places = 0;
#pragma omp target map(tofrom : linked, places)
  {
    ++linked;
    places = place();
  }
  CHECK(linked, 42);
  return places;
}

int main(int argc, char **argv) {
  (void)argc;
  const struct Case cases[] = {{"pointers", pointers},   {"routines", routines},
                               {"teams", teams},         {"nested", nested},
                               {"constants", constants}, {"library", library},
                               {"numbers", numbers},     {"link", link_variable}};
  return RUN_CASE(cases, argv);
}

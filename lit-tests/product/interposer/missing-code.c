// Regions for which libgomp has no code, and which it would run on the host's stale data.
// VENDORS: cuda, hsa
// RUN: %compile -rdynamic
// RUN: library() { %{cc} -O2 -shared -fPIC %{inputs}/library.c -o $1 "${@:2}"; }
//
// The library's file can't be read when its region comes.
// RUN: for case in moved removed; do library libhost.so -fopenmp -foffload=disable && \
// RUN:   %expect fatal 'libhost.so has target regions, but no code' -- %run -- %t $case || exit; done
//
// It is the first construct of a library's constructor, on a device that is already open.
// RUN: %{cc} -O2 -shared -fPIC -DCONSTRUCTOR %s -o libearly.so %{flags}
// RUN: %expect fatal 'libearly.so only after its constructors' -- %run -- %t constructor
//
// No data is mapped, but the device has the current value of a variable.
// RUN: %compile -rdynamic -DVARIABLE && library libhost.so -fopenmp -foffload=disable
// RUN: %expect fatal libhost.so '`declare target` variables' -- %run -- %t variable

#include "../policy/Inputs/answer.h"

#include <dlfcn.h>
#include <unistd.h>

#ifdef CONSTRUCTOR

extern int value;

__attribute__((constructor)) static void add_early(void) {
#pragma omp target map(tofrom : value)
  ++value;
}

#else

int value;
#ifdef VARIABLE
#pragma omp declare target to(value)
#endif

typedef int Add(int *);

static Add *open_library(void) {
  return (Add *)dlsym(dlopen("./libhost.so", RTLD_NOW), "add_in_library");
}

static int add_ten(void) {
  int places = 0;
#pragma omp target map(tofrom : value, places)
  {
    value += 10;
    places = place();
  }
  return places;
}

static int add_on_both_sides(Add *add_one) {
  int places = 0;
#pragma omp target data map(tofrom : value)
  {
    places = add_ten();
    places |= add_one(&value);
  }
  CHECK(value, 11);
  return places;
}

static int moved(void) {
  Add *const add_one = open_library();
  CHECK(chdir("/"), 0);
  return add_on_both_sides(add_one);
}

static int removed(void) {
  Add *const add_one = open_library();
  CHECK(unlink("libhost.so"), 0);
  return add_on_both_sides(add_one);
}

static int open_early_library(int *unused) {
  (void)unused;
  CHECK(dlopen("./libearly.so", RTLD_NOW) != NULL, 1);
  return 0;
}

static int constructor(void) { return add_on_both_sides(open_early_library); }

static int variable(void) {
  int places = add_ten();
  places |= open_library()(&value);
#pragma omp target update from(value)
  CHECK(value, 11);
  return places;
}

int main(int argc, char **argv) {
  (void)argc;
  const struct Case cases[] = {
      {"moved", moved}, {"removed", removed}, {"constructor", constructor}, {"variable", variable}};
  return RUN_CASE(cases, argv);
}

#endif

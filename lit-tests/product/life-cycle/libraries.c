// Offloading libraries in a process that knows nothing of OpenMP. The second is a copy, and has
// device variables of its own. openmp/libraries/dlopen.c opens one beside a program's own regions.
// RUN: %{cc} -O2 %S/Inputs/library.c -o libone.so %{flags} -shared -fPIC && cp libone.so libtwo.so
// RUN: %{cc} -O2 -I %{headers} %s -o %t
// RUN: export FATAL_STATUS=%if clang %{134%} %else %{1%}
//
// RUN: %expect device -- %run --devices 2 -- %t two-at-once
// RUN: %expect device -- %run --devices 2 -- %t two-threads
// RUN: %expect device -- %run -- %t reopen-at-exit
//
// Blocks in malloc's caches would count as in use. A sanitizer keeps 64 bytes for each opening of a
// library that registers exit handlers, as Clang's do.
// RUN: %if !(sanitizer && clang) %{ \
// RUN:   GLIBC_TUNABLES=glibc.malloc.tcache_count=0 %expect device -- %run -- %t often %} %else %{ true %}
//
// GCC registers an image after its library's constructors, and withdraws it before its destructors.
// libgomp then runs their regions on the host, which lacks the device's data, and skips updates.
// RUN: for what in REGION_IN_CONSTRUCTOR REGION_IN_DESTRUCTOR UPDATE_AT_ONCE UPDATE_IN_CONSTRUCTOR; do \
// RUN:   %expect %if gcc %{ fatal 'libone.so only after its constructors' %} %else %{ device %} \
// RUN:     -- env $what=1 %run -- %t once || exit; \
// RUN:   %if gcc %{ env $what=1 timeout 60 %{run-stock} -- %t once | grep 'wrong answer' || exit; %} done
//
// Python gets the C library that this compiler's libgomp needs.
// RUN: loader=$(readelf -l %t | sed -n 's/.*interpreter: \(.*\)]/\1/p')
// RUN: LAZY=1 timeout 100 %run -- sh -c 'exec $0 --library-path $LD_LIBRARY_PATH:${0%%/*} "$@"' $loader \
// RUN:   /usr/bin/python3 %S/Inputs/with_ctypes.py 2>errors | FileCheck %s
// RUN: grep -c gangway: errors | grep -x 1 && grep 'cure: .*forked child' errors
// CHECK: worker before: 0
// CHECK-NEXT: in turn: [1, 2, 1, 3, 2]
// CHECK-NEXT: from threads: [53, 52]
// CHECK-NEXT: worker after: {{1|-6}}{{$}}

#include "../policy/Inputs/answer.h"
#include "Inputs/footprint.h"

#include <pthread.h>

struct Library {
  void *handle;
  int (*next_call)(int device);
};

static struct Library open_library(const char *name) {
  void *handle = dlopen(name, RTLD_LAZY);
  EXPECT(handle != NULL);
  return (struct Library){handle, (int (*)(int))dlsym(handle, "next_call")};
}

static void close_library(struct Library library, const char *name) {
  EXPECT_EQUAL(dlclose(library.handle), 0);
  EXPECT(dlopen(name, RTLD_LAZY | RTLD_NOLOAD) == NULL);
}

/// Its image must start afresh each time.
static void visit(const char *name, int device) {
  const struct Library library = open_library(name);
  CHECK(library.next_call(device), 1);
  CHECK(library.next_call(device), 2);
  close_library(library, name);
}

static int once(void) {
  visit("./libone.so", 0);
  return on_device;
}

static int two_at_once(void) {
  const struct Library one = open_library("./libone.so"), two = open_library("./libtwo.so");
  for (int device = 0; device < 2; device++) {
    CHECK(one.next_call(device), 1);
    CHECK(one.next_call(device), 2);
    CHECK(two.next_call(device), 1);
  }
  close_library(one, "./libone.so");
  CHECK(two.next_call(1), 2);
  visit("./libone.so", 1);
  CHECK(two.next_call(0), 2);
  return on_device;
}

static void *keep_visiting(void *name) {
  for (int round = 0; round < 20; round++)
    visit(name, round % 2);
  return NULL;
}

static int two_threads(void) {
  pthread_t other;
  EXPECT_EQUAL(pthread_create(&other, NULL, keep_visiting, "./libone.so"), 0);
  keep_visiting("./libtwo.so");
  pthread_join(other, NULL);
  return on_device;
}

static int often(void) {
  enum { warm_up = 100, visits = 1000 };
  struct Footprint start = {0};
  for (int round = 0; round < visits; round++) {
    if (round == warm_up)
      start = footprint(1);
    visit("./libone.so", 0);
  }
  const struct Footprint growth = growth_since(start, 1);
  printf("gained: heap %ld, resident %ld, device %ld\n", growth.heap, growth.resident,
         growth.device);
  // malloc's smallest block has 32 bytes, so one lost in eight visits is too much.
  EXPECT(growth.heap < 4L * (visits - warm_up));
  EXPECT(growth.resident < 4096L * (visits - warm_up) / 2);
  EXPECT_EQUAL(growth.device, 0L);
  return on_device;
}

static void visit_both(void) {
  visit("./libone.so", 0);
  visit("./libtwo.so", 0);
}

static int reopen_at_exit(void) {
  visit_both();
  atexit(visit_both);
  return on_device;
}

int main(int argc, char **argv) {
  (void)argc;
  const struct Case cases[] = {{"once", once},
                               {"two-at-once", two_at_once},
                               {"two-threads", two_threads},
                               {"often", often},
                               {"reopen-at-exit", reopen_at_exit}};
  return RUN_CASE(cases, argv);
}

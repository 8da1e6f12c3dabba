// Under GCC, a directive's small copies share their waits, and where they touch one call too.
// On HSA each page of the sources takes a call that asks whether it is the host's.
// RUN: %compile -pthread
// RUN: within() { %{source}/bench/count-calls %t $1 "${@:4}" | tee /dev/stderr | awk -v calls=$2 -v waits=$3 '{ ok = $1 <= calls && $2 <= waits } END { exit !ok }'; }
// RUN: %if cuda %{ within wide 7 1 %run && within data 12 3 %run %} %else %{ : %}
// RUN: %if hsa %{ within wide 10 2 %run && within data 8 2 %run %} %else %{ : %}
// libgomp gives each item of `enter data` an allocation of its own, and so each is a copy.
// RUN: within enter-exit %if cuda %{ 264 3 %} %else %{ 276 2 %} %run
// RUN: within update %if cuda %{ 75 3 %} %else %{ 24 2 %} %run
// RUN: within apart %if cuda %{ 80 11 %} %else %{ 78 10 %} %run
// RUN: for name in wide data enter-exit update apart; do ! within $name 9999 20 %{run-stock} || exit; done
// RUN: for seed in 1 2 3; do GANGWAY_SIM_SCHEDULE=random:$seed %run -- %t threads 100 || exit; done
// RUN: %run -- %t tasks 20
// RUN: %S/Inputs/fail-each-call %t all %run

#include "check.h"

#include <pthread.h>
#include <string.h>

enum { length = 128 };
#define EIGHT(X, n) X(n##0), X(n##1), X(n##2), X(n##3), X(n##4), X(n##5), X(n##6), X(n##7)
#define ALL(X)                                                                                     \
  EIGHT(X, 0), EIGHT(X, 1), EIGHT(X, 2), EIGHT(X, 3), EIGHT(X, 4), EIGHT(X, 5), EIGHT(X, 6),       \
      EIGHT(X, 7)
#define DEFINE(n) array##n[length]
#define NAME(n) array##n
#define INCREMENT(n) array##n[i]++

static long ALL(DEFINE);
static long *const arrays[] = {ALL(NAME)};
static long increments;

static void increment_on_host(void) {
  for (int i = 0; i < length; i++)
    ALL(INCREMENT);
  increments++;
}

static void check(void) {
  for (int array = 0; array < 64; array++)
    for (int i = 0; i < length; i++)
      EXPECT_EQUAL(arrays[array][i], increments + 1000L * array + i);
}

static void wide(void) {
#pragma omp target
  {
    require_device();
    for (int i = 0; i < length; i++)
      ALL(INCREMENT);
  }
  increments++;
}

/// What the host does to mapped arrays is undone by the copy back.
static void scribble(void) {
  increment_on_host();
  increments--;
}

static void data(void) {
#pragma omp target data map(tofrom : ALL(NAME))
  scribble();
}

static void enter_exit(void) {
#pragma omp target enter data map(to : ALL(NAME))
  scribble();
#pragma omp target exit data map(from : ALL(NAME))
}

static void update(void) {
#pragma omp target data map(alloc : ALL(NAME))
  {
    increment_on_host();
#pragma omp target update to(ALL(NAME))
    scribble();
#pragma omp target update from(ALL(NAME))
  }
}

/// Arrays in blocks of their own: 8 waits to map them, and then one for each batch.
static void apart(void) {
  for (int index = 0; index < 8; index++) {
    long *array = arrays[index];
#pragma omp target enter data map(to : array[0 : length])
  }
#pragma omp target update to(EIGHT(NAME, 0))
  for (int i = 0; i < length; i++)
    EIGHT(INCREMENT, 0);
#pragma omp target exit data map(from : EIGHT(NAME, 0))
}

static long shared_first;
static long shared_second;
static long rounds;

/// Whichever thread unmaps the counters, the next to map them must find the host's copy up to date.
static void *add_to_shared(void *unused) {
  for (long round = 0; round < rounds; round++) {
    long own = round;
#pragma omp target data map(tofrom : shared_first, shared_second, own)
#pragma omp target map(alloc : shared_first, shared_second, own)
    {
      require_device();
#pragma omp atomic
      shared_first += 1;
#pragma omp atomic
      shared_second += 2;
      own *= 3;
    }
    EXPECT_EQUAL(own, 3 * round);
  }
  return unused;
}

static void threads(void) {
  pthread_t workers[4];
  for (int i = 0; i < 4; i++)
    EXPECT_EQUAL(pthread_create(&workers[i], NULL, add_to_shared, NULL), 0);
  for (int i = 0; i < 4; i++)
    pthread_join(workers[i], NULL);
  EXPECT_EQUAL(shared_first, 4 * rounds);
  EXPECT_EQUAL(shared_second, 8 * rounds);
}

/// A deferred update runs inside the construct that waits for it, and its successor comes next.
static void tasks(void) {
  int first = 0;
  int second = 0;
  int seen = 0;
#pragma omp parallel num_threads(1)
#pragma omp target data map(alloc : first, second, seen)
  {
#pragma omp target map(alloc : first, second)
    {
      require_device();
      first = second = 21;
    }
#pragma omp target update from(first, second) nowait depend(out : first)
#pragma omp task shared(first, second, seen) depend(inout : first)
    seen = first + second;
#pragma omp target update to(seen, second) depend(in : first)
  }
  EXPECT_EQUAL(seen, 42);
}

int main(int count, char **arguments) {
  const struct {
    const char *name;
    void (*run)(void);
  } cases[] = {{"wide", wide},   {"data", data},   {"enter-exit", enter_exit},
               {"apart", apart}, {"tasks", tasks}, {"update", update}};
  EXPECT(count > 1);
  rounds = count > 2 ? atol(arguments[2]) : 1;
  for (int array = 0; array < 64; array++)
    for (int i = 0; i < length; i++)
      arrays[array][i] = 1000L * array + i;
  if (strcmp(arguments[1], "threads") == 0)
    threads();
  for (size_t index = 0; index < sizeof cases / sizeof *cases; index++)
    if (strcmp(arguments[1], cases[index].name) == 0 || strcmp(arguments[1], "all") == 0)
      for (long round = 0; round < rounds; round++) {
        cases[index].run();
        check();
      }
  puts("right");
}

// What the OpenMP programs and the hand-written floor share: a table of cases, and a loop that
// times them for bench/run. One process serves many measurements, because starting a GPU takes a
// second.
//
// A request is a line "CASE SIZE WARM_UP COUNT", and its answer is a line of JSON. The line "close"
// makes the last case check its results in full.
#pragma once

#include <dlfcn.h>
#include <malloc.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

/// Only `name` and `run` are required, and only `run` is timed.
struct Case {
  const char *name;
  void (*open)(void); ///< cases with the same `open` and size share what it makes
  void (*prepare)(void);
  void (*run)(long count);
  void (*check)(void); ///< after each run
  void (*close)(void);
};

/// Bytes, elements, mappings or teams, as the open case reads it.
static long size;
/// Set for a driver that runs no kernel and copies nothing. The checks still take their time.
static int results_are_junk;

static void fail(const char *cause) {
  fprintf(stderr, "benchmark: %s\n", cause);
  exit(1);
}

static void expect(int is_right) {
  if (!is_right && !results_are_junk)
    fail("a result is wrong");
}

static void *allocate(size_t bytes) {
  void *block = calloc(bytes, 1);
  if (!block)
    fail("the host is out of memory");
  return block;
}

static double seconds_on(clockid_t clock) {
  struct timespec now;
  clock_gettime(clock, &now);
  return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

static void call_if_set(void (*step)(void)) {
  if (step)
    step();
}

static const struct Case *find_case(const struct Case *cases, const char *name) {
  for (; cases->name; cases++)
    if (strcmp(cases->name, name) == 0)
      return cases;
  fail("there is no such case; docs/performance.md lists them");
  return NULL;
}

/// The drivers in bench/drivers add JSON fields about the calls since they were last asked.
static const char *notes_of_driver(void) {
  void *driver = dlopen("libcuda.so.1", RTLD_NOW | RTLD_NOLOAD);
  const char *(*notes)(void) = driver ? (const char *(*)(void))dlsym(driver, "bench_notes") : NULL;
  return notes ? notes() : "";
}

struct Measurement {
  double seconds, cpu_seconds;
  const char *notes;
};

static struct Measurement measure(const struct Case *chosen, long warm_up, long count) {
  call_if_set(chosen->prepare);
  if (warm_up > 0)
    chosen->run(warm_up);
  notes_of_driver();
  double cpu_start = seconds_on(CLOCK_PROCESS_CPUTIME_ID), start = seconds_on(CLOCK_MONOTONIC);
  chosen->run(count);
  double end = seconds_on(CLOCK_MONOTONIC), cpu_end = seconds_on(CLOCK_PROCESS_CPUTIME_ID);
  struct Measurement result = {end - start, cpu_end - cpu_start, notes_of_driver()};
  call_if_set(chosen->check);
  return result;
}

static long resident_bytes(void) {
  long pages = 0;
  FILE *file = fopen("/proc/self/statm", "r");
  if (!file || fscanf(file, "%*d %ld", &pages) != 1)
    fail("can't read /proc/self/statm");
  fclose(file);
  return pages * 4096;
}

static void serve(const struct Case *cases) {
  const struct Case *current = NULL;
  char line[200], name[sizeof line];
  setvbuf(stdout, NULL, _IOLBF, 0);
  while (fgets(line, sizeof line, stdin)) {
    const struct Case *next = NULL;
    long next_size = 0, warm_up = 0, count = 0;
    if (sscanf(line, "%s %ld %ld %ld", name, &next_size, &warm_up, &count) == 4)
      next = find_case(cases, name);
    else if (strcmp(line, "close\n") != 0)
      fail("a request is CASE SIZE WARM_UP COUNT, or close");

    int is_open = current && next && current->open == next->open && size == next_size;
    if (current && !is_open)
      call_if_set(current->close);
    current = next;
    size = next_size;
    if (!current) {
      puts("{}");
      continue;
    }
    if (!is_open)
      call_if_set(current->open);
    struct Measurement result = measure(current, warm_up, count);
    struct mallinfo2 heap = mallinfo2();
    printf("{%s\"seconds\": %.9f, \"cpu_seconds\": %.9f, \"heap_bytes\": %zu, "
           "\"resident_bytes\": %ld}\n",
           result.notes, result.seconds, result.cpu_seconds, heap.uordblks + heap.hblkhd,
           resident_bytes());
  }
}

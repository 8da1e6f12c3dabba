// Large copies of pageable memory keep every byte, and are staged only where that is faster. The
// link's rates are modelled, and far enough apart for a busy machine.
// COMPILERS: gcc, clang
// REQUIRES: two-cores, gcc14 || clang19
// RUN: %compile
// RUN: %run -- %t sizes
// RUN: GANGWAY_SIM_SCHEDULE=random:3 %run -- %t sizes
// RUN: %if gcc14 %{ %run -- %t gibibyte %} %else %{ : %}
//
// RUN: %run --log info --link pageable=20MB/s -- %t calibrate 2>&1 | FileCheck %s --check-prefix=STAGED
// STAGED: uploads from 4 MiB are staged
// STAGED: downloads from 4 MiB are staged
// STAGED: right
// RUN: %run --log info --link pinned=20MB/s -- %t calibrate 2>&1 | FileCheck %s --check-prefix=DRIVER
// DRIVER: uploads from 4 MiB go to the driver
// DRIVER: downloads from 4 MiB go to the driver
// DRIVER: right
//
// With one core, or on the plain path, each copy is one call of the driver's.
// RUN: copies() { GANGWAY_SIM_CALL_COUNTS=counts "$@" >&2 && awk '/^(cuMemcpy|hsa_memory_copy|hsa_amd_memory_async_copy)/ { n += $2 } END { print n }' counts; }
// RUN: core=$(sed -n 's/^Cpus_allowed_list:\s*\([0-9]*\).*/\1/p' /proc/self/status)
// RUN: plain=$(copies %run --plain -- %t calibrate)
// RUN: test $(copies taskset -c $core %run -- %t calibrate) -le $plain
// RUN: test $(copies %run -- %t calibrate) -gt $plain
// Ranks that share their cores have none to spare.
// RUN: test $(copies env OMPI_COMM_WORLD_RANK=0 OMPI_COMM_WORLD_LOCAL_RANK=0 OMPI_COMM_WORLD_LOCAL_SIZE=4096 %run -- %t calibrate) -le $plain
// OpenMP has bound the copying thread to one core, but the process has more.
// RUN: test $(copies env OMP_PROC_BIND=true OMP_PLACES=threads %run -- %t bound) -gt $plain
// RUN: test $(copies env OMP_PROC_BIND=true %run -- %t calibrate) -gt $plain
//
// Whichever call of a staged copy fails, the program ends with the report or goes on rightly.
// RUN: %S/Inputs/fail-each-call %t calibrate %run

#include "check.h"

#include <stdint.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum { margin = 64 };
static const size_t mebibyte = 1 << 20;

/// Copies up from an odd address and back to another, and lets a kernel check the bytes between.
static void round_trip(size_t bytes) {
  static uint64_t serial;
  const int device = omp_get_default_device();
  const int host = omp_get_initial_device();
  const size_t words = (bytes + margin) / sizeof(uint64_t) + 1;
  uint64_t *const pattern = malloc(words * sizeof *pattern);
  for (size_t i = 0; i < words; i++)
    pattern[i] = ++serial * 0x9e3779b97f4a7c15;
  const unsigned char *const source = (unsigned char *)pattern + 3;
  unsigned char *const back = calloc(bytes + margin, 1);
  unsigned char *const remote = omp_target_alloc(bytes + margin, device);
  EXPECT_EQUAL(omp_target_memcpy(remote, source, bytes, 1, 0, device, host), 0);

  const size_t step = bytes / 61 + 1;
  long sum = 0;
#pragma omp target is_device_ptr(remote) map(tofrom : sum)
  {
    require_device();
    for (size_t i = 0; i < bytes; i += step)
      sum += remote[1 + i];
  }
  for (size_t i = 0; i < bytes; i += step)
    sum -= source[i];
  EXPECT_EQUAL(sum, 0);

  EXPECT_EQUAL(omp_target_memcpy(back, remote, bytes, 5, 1, host, device), 0);
  EXPECT(memcmp(back + 5, source, bytes) == 0 && back[4] == 0 && back[5 + bytes] == 0);
  omp_target_free(remote, device);
  free(back);
  free(pattern);
}

static void sizes(void) {
  // A trial gives each route a third of a copy.
  const size_t thresholds[] = {32 << 10,      64 << 10,     mebibyte,
                               32 * mebibyte, 4 * mebibyte, 16 * mebibyte};
  round_trip(0);
  for (size_t i = 0; i < sizeof thresholds / sizeof *thresholds; i++)
    for (size_t bytes = thresholds[i] - 1; bytes <= thresholds[i] + 1; bytes++)
      round_trip(bytes);

  // The parent's threads go on after a fork.
  const pid_t child = fork();
  if (child == 0)
    _exit(0);
  EXPECT_EQUAL(waitpid(child, NULL, 0), child);
  round_trip(200 * mebibyte + 12345);
}

/// The first copy is enough to have the slots set up.
static void calibrate(void) {
  char *const junk = calloc(64, mebibyte);
#pragma omp target data map(to : junk[0 : 64 * mebibyte])
  for (int round = 0; round < 4; round++)
    round_trip(4 * mebibyte + round);
  free(junk);
}

int main(int count, char **arguments) {
  EXPECT_EQUAL(count, 2);
  if (strcmp(arguments[1], "sizes") == 0) {
    sizes();
  } else if (strcmp(arguments[1], "gibibyte") == 0) {
    round_trip(1024 * mebibyte);
  } else if (strcmp(arguments[1], "bound") == 0) {
#pragma omp parallel
#pragma omp master
    calibrate();
  } else {
    calibrate();
  }
  puts("right");
}

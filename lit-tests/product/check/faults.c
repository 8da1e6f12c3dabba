// Each kind of report, from a faulty region, and silence from its corrected twin.
// COMPILERS: gcc, clang
// VENDORS: cuda, hsa
// RUN: %compile -g
// RUN: %run --check -- %t 2>errors && not grep -vE '^gangway: check: [1-9][0-9]* regions? checked$' errors && test -s errors
// RUN: for fault in never-mapped overrun unmapped unwritten misaligned deep deadlock; do \
// RUN:   ! GANGWAY_SIM_STUCK_SECONDS=1 timeout 100 %run --check -- %t $fault >output 2>&1 && \
// RUN:   FileCheck %s --check-prefix=$fault --implicit-check-not='check: a' <output || exit 1; \
// RUN: done
// Clang passes names.
// RUN: %if clang %{ { %run --check -- %t overrun 2>&1 || :; } | grep -F '`values[0:length]`' %} %else %{ : %}

#include "check.h"

#include <stdbool.h>
#include <string.h>

#define ON_DEVICE (!omp_is_initial_device())

enum { length = 1000 };

// never-mapped: check: an access through a pointer that was never mapped
// never-mapped-NEXT: region: never_mapped ({{region|line}}
// never-mapped-NEXT: by: team 0, thread {{[0-9]+}}
// never-mapped-NEXT: what: write of 4 bytes at 0x
// never-mapped-NEXT: nearest: no mapping
// never-mapped-NEXT: where: {{.*}}faults.{{.*}}:[[@LINE+8]]
// never-mapped: cure: map what the pointer points to
static void never_mapped(bool is_fixed) {
  struct {
    int *values;
  } field = {calloc(length, sizeof(int))};
#pragma omp target data map(field, field.values[0 : length]) if (is_fixed)
#pragma omp target map(field)
  field.values[3] = ON_DEVICE;
  EXPECT_EQUAL(field.values[3], 1);
  free(field.values);
}

// overrun: check: an access outside mapped data
// overrun-NEXT: region: overrun ({{region|line}}
// overrun-NEXT: by: team {{[01]}}, thread {{[0-9]+}}
// overrun-NEXT: what: write of 4 bytes at 0x
// overrun-NEXT: nearest: {{.*}}3.906 KiB at {{.*}} just past its end
// overrun-NEXT: where: {{.*}}faults.{{.*}}:[[@LINE+8]]
// overrun: cure: check the loop's bounds
static void overrun(bool is_fixed) {
  int *values = calloc(length + 1, sizeof(int));
  const int end = is_fixed ? length : length + 1;
#pragma omp target data map(values[0 : length])
#pragma omp target teams distribute parallel for num_teams(2)
  for (int i = 0; i < end; i++)
    values[i] = ON_DEVICE;
  EXPECT_EQUAL(values[length - 1], 1);
  free(values);
}

// unmapped: check: a use of data after it was unmapped
// unmapped-NEXT: region: unmapped_again ({{region|line}}
// unmapped-NEXT: by: team 0, thread {{[0-9]+}}
// unmapped-NEXT: what: write of 4 bytes at 0x
// unmapped-NEXT: nearest: {{.*}}3.906 KiB at {{.*}} at offset 20
// unmapped-NEXT: where: {{.*}}faults.{{.*}}:[[@LINE+10]]
// unmapped: cure: keep it mapped
static void unmapped_again(bool is_fixed) {
  int *values = calloc(length, sizeof(int));
  int *on_device = NULL;
#pragma omp target enter data map(to : values[0 : length])
#pragma omp target data use_device_ptr(values)
  on_device = values;
#pragma omp target exit data map(from : values[0 : length]) if (!is_fixed)
#pragma omp target is_device_ptr(on_device)
  on_device[5] = ON_DEVICE;
#pragma omp target exit data map(from : values[0 : length])
  EXPECT_EQUAL(values[5], 1);
  free(values);
}

// unwritten: check: a read of device memory that nothing has written
// unwritten-NEXT: region: unwritten ({{region|line}}
// unwritten-NEXT: by: team {{[01]}}, thread {{[0-9]+}}
// unwritten-NEXT: what: read of 4 bytes at 0x
// unwritten-NEXT: nearest: {{.*}}KiB at 0x
// unwritten-NEXT: where: {{.*}}faults.{{.*}}:[[@LINE+11]]
// unwritten: cure: map it with `to`
// unwritten-DAG: check: {{[0-9]+}} times in all: a read
// unwritten-DAG: went on
static void unwritten(bool is_fixed) {
  int *values = calloc(length, sizeof(int));
#pragma omp target data map(from : values[0 : length])
  {
#pragma omp target update to(values[0 : length]) if (is_fixed)
#pragma omp target teams distribute parallel for num_teams(2)
    for (int i = 0; i < length; i++)
      values[i] += ON_DEVICE;
  }
  printf("went on\n");
  EXPECT(!is_fixed || values[7] == 1);
  free(values);
}

// misaligned: check: a misaligned access
// misaligned-NEXT: region: misaligned ({{region|line}}
// misaligned-NEXT: by: team 0, thread {{[0-9]+}}
// misaligned-NEXT: what: {{read|write}} of 4 bytes at 0x{{[0-9a-f]*9}},
// misaligned: where: {{.*}}faults.{{.*}}:[[@LINE+6]]
// misaligned: cure: look for a pointer cast
static void misaligned(bool is_fixed) {
  char *bytes = calloc(length, 1);
  const int offset = is_fixed ? 8 : 9;
#pragma omp target map(bytes[0 : length])
  __atomic_fetch_add((int *)(bytes + offset), ON_DEVICE, __ATOMIC_RELAXED);
  EXPECT_EQUAL(bytes[offset], 1);
  free(bytes);
}

#pragma omp declare target
// NOLINTNEXTLINE(misc-no-recursion)
static __attribute__((noinline)) int descend(int depth) {
  volatile int frame[16];
  frame[depth % 16] = 1;
  return depth == 0 ? 0 : descend(depth - 1) + frame[depth % 16];
}
#pragma omp end declare target

// deep: check: a device stack overflow
// deep-NEXT: region: deep ({{region|line}}
// deep-NEXT: by: team 0, thread {{[0-9]+}}
// deep-NEXT: what: {{.*(stack|scratch)}}
// deep-NEXT: where: {{.*}}faults.{{.*}}:{{[0-9]+}}
// deep: cure: limit the recursion
static void deep(bool is_fixed) {
  const int depth = is_fixed ? 2 : 100000;
  int reached = 0;
#pragma omp target map(from : reached)
  reached = descend(depth) * ON_DEVICE;
  EXPECT_EQUAL(reached, depth);
}

// deadlock: check: a deadlock
// deadlock-NEXT: region: deadlock ({{region|line}}
// deadlock: spins in {{.*}}faults.{{.*}}:{{[0-9]+}}
// deadlock: cure: look for a barrier
static void deadlock(bool is_fixed) {
  int ready = is_fixed;
  int seen = 0;
#pragma omp target map(ready, seen)
  {
    while (!seen) {
#pragma omp atomic read
      seen = ready;
    }
    seen = ON_DEVICE;
  }
  EXPECT_EQUAL(seen, 1);
}

int main(int argc, char **argv) {
  static const struct {
    const char *name;
    void (*run)(bool);
  } cases[] = {{"never-mapped", never_mapped}, {"overrun", overrun},
               {"unmapped", unmapped_again},   {"unwritten", unwritten},
               {"misaligned", misaligned},     {"deep", deep},
               {"deadlock", deadlock}};
  for (size_t i = 0; i < sizeof cases / sizeof *cases; i++)
    if (argc == 1 || strcmp(argv[1], cases[i].name) == 0)
      cases[i].run(argc == 1);
}

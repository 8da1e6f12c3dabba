// `doctor --optimize` says what becomes of each region, and what stands in the way of more.
// RUN: %compile -g
// RUN: %gangway doctor --simulate cuda --optimize %t | FileCheck %s
// RUN: %gangway doctor --optimize --json %t | FileCheck %s --check-prefix=JSON
// RUN: not %gangway doctor --json %t 2>&1 | grep 'requires --optimize'
// CHECK: target regions: 7, lean: 6, on all lanes: 3; each has at most 64 registers

#include <omp.h>

enum { n = 1000 };
int cells[n];

// JSON:      "kernel": "a_plain_loop$_omp_fn$0",
// JSON-NEXT: "place": "{{.*}}doctor.c:{{[0-9]+}}",
// JSON-NEXT: "lean": true,
// JSON-NEXT: "lanes": true,
// JSON:      "lanes": "neighbours",
// CHECK:      a_plain_loop (region 0) at {{.*}}doctor.c:[[@LINE+3]]: lean, all lanes
// CHECK-NEXT: threads at {{.*}}: all lanes work, on neighbouring iterations
void a_plain_loop(void) {
#pragma omp target teams distribute parallel for
  for (int i = 0; i < n; i++)
    cells[i] = i;
}

// CHECK:      b_simd {{.*}}: lean, all lanes
// CHECK-NEXT: GCC's own `simd` code uses the lanes
void b_simd(void) {
#pragma omp target teams distribute parallel for simd
  for (int i = 0; i < n; i++)
    cells[i] = i;
}

// CHECK:      c_firstprivate {{.*}}: lean, all lanes
// CHECK-NEXT: all lanes work, each on a chunk
// CHECK-NEXT: cause: each thread sets something up before the loop
// CHECK-NEXT: cure: make `firstprivate` arrays
void c_firstprivate(void) {
  int table[16] = {1, 2, 3};
#pragma omp target teams distribute parallel for firstprivate(table)
  for (int i = 0; i < n; i++)
    cells[i] = table[cells[i] & 15];
}

// CHECK:      d_chunk_size {{.*}}: lean{{$}}
// CHECK-NEXT: one lane in 32 works
// CHECK-NEXT: cause: it uses the threads' numbers
// CHECK-NEXT: cure: drop the `schedule` clause
void d_chunk_size(void) {
#pragma omp target teams distribute parallel for schedule(static, 4)
  for (int i = 0; i < n; i++)
    cells[i] = i;
}

// CHECK:      e_critical {{.*}}: lean{{$}}
// CHECK-NEXT: one lane in 32 works
// CHECK-NEXT: cause: it has a `critical` construct
void e_critical(void) {
#pragma omp target teams distribute parallel for
  for (int i = 0; i < n; i++) {
#pragma omp critical
    cells[0] += i;
  }
}

// CHECK:      f_large_array {{.*}}: lean{{$}}
// CHECK-NEXT: one lane in 32 works
// CHECK-NEXT: cause: a thread needs 4000 bytes of private data, and a lane may have 2048
void f_large_array(void) {
#pragma omp target teams distribute parallel for
  for (int i = 0; i < n; i++) {
    int own[n];
    for (int j = 0; j < n; j++)
      own[j] = i ^ j;
    cells[i] = own[cells[i]];
  }
}

// CHECK:      g_dynamic {{.*}}: capped only
// CHECK-NEXT: libgomp's fork and join stay
// CHECK-NEXT: cause: it has a dynamic, guided or runtime schedule
// CHECK-NEXT: cure: drop the `schedule` clause
// CHECK:      yes:
void g_dynamic(void) {
#pragma omp target teams distribute parallel for schedule(dynamic)
  for (int i = 0; i < n; i++)
    cells[i] = i;
}

int main(void) {}

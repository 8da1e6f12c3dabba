// libomp looks up some of libomptarget's functions, and finds the interposer's in any process.
// COMPILERS: clang
// RUN: %{cc} -O2 -fopenmp %s -o %t -Wl,-rpath,$(dirname %{cc})/../lib
// RUN: %gangway run --stock %t 2>/dev/null >stock.txt && grep -x 'sum: 4950' stock.txt
// RUN: %run -- %t 2>errors >gangway.txt && not grep gangway errors
// RUN: diff <(grep -v 'no memory' stock.txt) <(grep -Fx -f stock.txt gangway.txt)

#include <omp.h>
#include <stdio.h>

extern void set_info_flag(unsigned flags) __asm__("__tgt_set_info_flag") __attribute__((weak));

/// LLVM's `llvm_omp_target_host_mem_alloc`.
static const omp_allocator_handle_t target_host_memory = (omp_allocator_handle_t)100;

int main(void) {
  if (set_info_flag != NULL)
    set_info_flag(0);
  int sum = 0;
#pragma omp parallel for reduction(+ : sum) num_threads(2)
  for (int term = 0; term < 100; term++) {
    sum += term;
#pragma omp taskwait
  }
  printf("sum: %d\ndevices: %d\n", sum, omp_get_num_devices());
  int *memory = omp_alloc(sizeof *memory, target_host_memory);
  puts(memory != NULL ? "memory" : "no memory");
  if (memory != NULL)
    *memory = sum;
  omp_free(memory, target_host_memory);
}

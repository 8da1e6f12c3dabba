// A kernel uses pinned and managed memory with no mapping, and the program can ask what it reaches.
// REQUIRES: gcc16-or-later
// VENDORS: cuda, hsa
// RUN: %compile %if cuda %{ -DPINNED %}
// RUN: %run -- %t

#include "check.h"

static void use(omp_allocator_handle_t allocator) {
  int *cell = omp_alloc(sizeof *cell, allocator);
  *cell = 41;
  EXPECT(omp_target_is_accessible(cell, sizeof *cell, 0));
#pragma omp target is_device_ptr(cell)
  {
    require_device();
    ++*cell;
  }
  EXPECT_EQUAL(*cell, 42);
  omp_free(cell, allocator);
}

int main(void) {
  use(ompx_gnu_managed_mem_alloc);
#ifdef PINNED
  use(ompx_gnu_pinned_mem_alloc);
#endif
  int ordinary = 0;
  char *block = omp_target_alloc(100, 0);
  EXPECT(!omp_target_is_accessible(&ordinary, sizeof ordinary, 0));
  EXPECT(omp_target_is_accessible(block + 50, 50, 0));
  EXPECT(!omp_target_is_accessible(block + 50, 51, 0));
}

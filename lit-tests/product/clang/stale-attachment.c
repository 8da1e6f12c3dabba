// Once its pointee is unmapped a pointer is no longer attached, and a copy sends the host's value.
// COMPILERS: clang
// VENDORS: cuda, hsa, host
// RUN: %compile
// RUN: %run -- %t
// RUN: %run --plain -- %t

#include "check.h"

struct View {
  int *data;
  int length;
};

static int first_on_device(struct View *view) {
  int seen = 0;
  struct View *there = omp_get_mapped_ptr(view, 0);
#pragma omp target map(from : seen) is_device_ptr(there)
  {
    require_device();
    seen = there->data[0];
  }
  return seen;
}

int main(void) {
  int old[64] = {1}, other[64] = {3}, two = 2;
  int *const own = omp_target_alloc(sizeof two, 0);
  omp_target_memcpy(own, &two, sizeof two, 0, 0, 0, omp_get_initial_device());
  for (int by_update = 0; by_update < 2; ++by_update) {
    struct View view = {old, 64};
#pragma omp target enter data map(to : view)
#pragma omp target enter data map(to : view.data[0 : 64])
#pragma omp target update to(view)
    EXPECT_EQUAL(first_on_device(&view), 1);
#pragma omp target exit data map(release : old)
    // The device's value, which leads nowhere now, must not reach the host.
#pragma omp target update from(view)
    EXPECT(view.data == old);

    // It may get the memory that `old` had.
#pragma omp target enter data map(to : other)
    view.data = own;
    if (by_update) {
#pragma omp target update to(view)
    } else {
#pragma omp target enter data map(always, to : view)
    }
    EXPECT_EQUAL(first_on_device(&view), 2);
#pragma omp target exit data map(delete : view, other)
  }

  // The program's own device memory outlasts its association, and so does the attachment.
  struct View view = {old, 1};
  EXPECT_EQUAL(omp_target_associate_ptr(old, own, sizeof two, 0, 0), 0);
#pragma omp target enter data map(to : view, view.data[0 : 1])
  EXPECT_EQUAL(omp_target_disassociate_ptr(old, 0), 0);
#pragma omp target update to(view)
  EXPECT_EQUAL(first_on_device(&view), 2);

  // Up to LLVM 19, `always` sends a pointer that has changed, even if its old pointee is present.
  view.data = other;
#pragma omp target enter data map(to : view.data[0 : 64])
  view.data = own;
#pragma omp target enter data map(always, to : view)
  EXPECT_EQUAL(first_on_device(&view), __clang_major__ < 20 ? 2 : 3);
}

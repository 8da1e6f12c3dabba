// Members that are reached through one pointer keep their distance on the device.
// COMPILERS: clang
// VENDORS: cuda, hsa, host
// RUN: %compile -gline-tables-only
// RUN: %run -- %t
// RUN: %run --plain -- %t
// RUN: not --crash %run -- %t apart 2>&1 | FileCheck %s
// CHECK: gangway: error: a construct's data can't be mapped on device 0
// CHECK-NEXT: cause: {{.*}}middle->{{[yz]}}`

#include "check.h"

struct Leaf {
  int x, y, z;
  int *data;
};
struct Node {
  struct Leaf *left, *middle, *right;
};

int main(int count, char **arguments) {
  (void)arguments;
  int data[2] = {0, 10};
  struct Leaf leaves[3] = {{0}, {.x = 5, .y = 10, .z = 20}, {.y = 30, .data = data}};
  struct Node root = {&leaves[0], &leaves[1], &leaves[2]}, *node = &root;
  // From Clang 22, as OpenMP has it, a member's clause does not map the pointers that lead to it.
#if __clang_major__ >= 22
#pragma omp target enter data map(to : root)
#endif
  if (count > 1) {
#pragma omp target enter data map(to : node->middle->y, node->right->y)
  }
#pragma omp target map(tofrom : node->middle->y, node->middle->z, node->right->y)
  {
    require_device();
    node->middle->y += 1, node->middle->z += 2, node->right->y += 3;
  }
  EXPECT(leaves[1].x == 5 && leaves[1].y == 11 && leaves[1].z == 22 && leaves[2].y == 33);

#if __clang_major__ < 22
#pragma omp target enter data map(to : node->right->y, node->right->data[0 : 2])
#pragma omp target map(alloc : node->right->y, node->right->data[0 : 2])
  node->right->data[1] += node->right->y++;
#pragma omp target exit data map(from : node->right->y, node->right->data[0 : 2])
  EXPECT(data[1] == 43 && leaves[2].y == 34 && leaves[2].data == data);
  EXPECT(!omp_target_is_present(&leaves[2].y, 0));
#endif
}

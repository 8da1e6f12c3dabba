// Where a software device lacks an instruction, as for half precision, the cure says so.
// COMPILERS: clang
// VENDORS: cuda, hsa
// REQUIRES: clang19
// RUN: %compile
// RUN: ! %run --require-device -- %t 2>errors
// RUN: FileCheck %s <errors
// CHECK: the software device lacks the instruction {{.*}}f16
// CHECK: cure: where the software device says that it lacks {{.*}} run the program on a GPU

int main(void) {
  _Float16 values[64];
  for (int index = 0; index < 64; ++index)
    values[index] = (_Float16)index;
#pragma omp target teams distribute parallel for map(values)
  for (int index = 0; index < 64; ++index)
    values[index] = values[index] * (_Float16)0.5F + (_Float16)1;
  return values[63] == (_Float16)32.5F ? 0 : 2;
}

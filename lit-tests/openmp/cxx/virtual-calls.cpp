// Virtual calls on global objects and on objects constructed in a region.
// The device has no libstdc++ to supply type information.
// Clang refuses the device variables: "Offloading entry ... is incorrect".
// XFAIL: clang
// FAILS-WITH: entry for declare target variable first_square is incorrect
// RUN: %compile -fno-rtti
// RUN: %run -- %t

#include "check.h"

#pragma omp declare target
struct Shape {
  virtual int area() const { return 0; }
};

struct Square : Shape {
  constexpr explicit Square(int side) : side(side) {}
  int area() const override { return side * side; }
  int side;
};

struct Cube : Square {
  using Square::Square;
  int area() const override { return 6 * Square::area(); }
};

// GCC puts a class's virtual table on the device only if a device variable's initialiser needs it.
Square first_square(2);
Cube first_cube(3);

[[gnu::noipa]] static int area_of(const Shape &shape) { return shape.area(); }
#pragma omp end declare target

int main() {
  int areas[20];
#pragma omp target teams distribute parallel for map(from : areas)
  for (int i = 0; i < 20; i++) {
    require_device();
    areas[i] =
        i % 2 ? area_of(Cube(i)) + area_of(first_square) : area_of(Square(i)) + area_of(first_cube);
  }
  for (int i = 0; i < 20; i++)
    EXPECT_EQUAL(areas[i], i % 2 ? 6 * i * i + 4 : i * i + 54);
}

// Virtual calls on objects that were constructed on the device.
// RUN: %compile
// RUN: %run -- %t

#include "check.h"

#pragma omp declare target
struct Shape {
  virtual int area() const { return 0; }
};

struct Square : Shape {
  explicit Square(int side) : side(side) {}
  int area() const override { return side * side; }
  int side;
};

struct Cube : Square {
  using Square::Square;
  int area() const override { return 6 * Square::area(); }
};

[[gnu::noipa]] static int area_of(const Shape &shape) { return shape.area(); }
#pragma omp end declare target

int main() {
  int areas[20];
#pragma omp target teams distribute parallel for map(from : areas)
  for (int i = 0; i < 20; i++) {
    require_device();
    areas[i] = i % 2 ? area_of(Cube(i)) : area_of(Square(i));
  }
  for (int i = 0; i < 20; i++)
    EXPECT_EQUAL(areas[i], (i % 2 ? 6 : 1) * i * i);
}

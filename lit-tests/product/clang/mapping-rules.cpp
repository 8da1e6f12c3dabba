// Cases in which the counts and the attached pointers decide what is copied.
// COMPILERS: clang
// VENDORS: cuda, hsa, host
// RUN: %compile -fopenmp-version=51
// RUN: %run -- %t
// RUN: %run --plain -- %t

#include "check.h"

struct Vector {
  int length;
  int *data;
};
#pragma omp declare mapper(deep : Vector vector) map(vector, vector.data[0 : vector.length])

static bool is_present(const void *pointer) {
  return omp_target_is_present(pointer, omp_get_default_device());
}

static void two_names_for_one_array() {
  int values[2] = {1, 2}, *in = values, *out = values;
#pragma omp target map(from : out[0 : 2]) map(to : in[0 : 2])
  {
    require_device();
    out[0] = in[0] + in[1];
  }
  EXPECT_EQUAL(values[0], 3);
#pragma omp target map(to : in[0 : 2]) map(from : out[0 : 2])
  out[1] = in[0] + in[1];
  EXPECT_EQUAL(values[1], 5);
}

static void attached_pointers_survive_copies() {
  int data[2] = {1, 2}, other[2] = {0};
  Vector vector{2, data};
#pragma omp target enter data map(to : vector, vector.data[0 : 2])
  vector.length = 1;
#pragma omp target map(always, to : vector)
  vector.data[0] = 10 * vector.length++;
  vector.data = other;
#pragma omp target update from(vector)
  EXPECT_EQUAL(vector.length, 2);
  EXPECT(vector.data == other);
#pragma omp target exit data map(from : data) map(delete : vector)
  EXPECT_EQUAL(data[0], 10);
}

static void a_mapper_counts_its_object() {
  int data[1] = {0};
  Vector vector{1, data};
#pragma omp target data map(mapper(deep), to : vector)
  {
#pragma omp target map(mapper(deep), tofrom : vector)
    vector.length = 7;
    EXPECT_EQUAL(vector.length, 1);
  }
  EXPECT(!is_present(&vector) && !is_present(data));
}

static void always_reaches_through_a_mapper() {
  int data[2] = {1, 0}, seen = 0;
  Vector vector{2, data};
#pragma omp target data map(mapper(deep), to : vector)
  {
    data[0] = 2;
#pragma omp target map(always, mapper(deep), tofrom : vector) map(from : seen)
    {
      seen = vector.data[0];
      vector.data[1] = 7;
      vector.length = 1;
    }
    EXPECT(seen == 2 && data[1] == 7 && vector.length == 1 && vector.data == data);
    vector.length = 2;
  }
}

// Their components outnumber what the 16 bits of a parent's index can count.
static void many_objects_with_a_mapper() {
  constexpr int count = 40000;
  static Vector storage[count];
  static int data[count];
  Vector *vectors = storage;
  for (int i = 0; i < count; i++)
    vectors[i] = {i % 1000 == 999, &data[i]};
#pragma omp target map(mapper(deep), tofrom : vectors[0 : count])
  for (int i = 999; i < count; i += 1000)
    vectors[i].data[0] = i + vectors[i].length++;
  for (int i = 999; i < count; i += 1000)
    EXPECT(data[i] == i + 1 && vectors[i].length == 2 && vectors[i].data == &data[i]);
  EXPECT(!is_present(vectors));
}

static int *global;

static void a_region_leaves_no_pointer_behind() {
  int value = 0;
  global = &value;
#pragma omp target map(global[0 : 1])
  global[0] = 4;
  EXPECT_EQUAL(value, 4);
  EXPECT(global == &value && !is_present(&global));
}

static void strided_updates_move_only_their_elements() {
  int grid[4][6] = {};
#pragma omp target data map(to : grid)
  {
#pragma omp target
    for (int i = 0; i < 24; i++)
      grid[i / 6][i % 6] = 1 + i;
#pragma omp target update from(grid[1 : 2][1 : 3 : 2])
#pragma omp target update from(grid[0 : 2 : 3][1 : 2])
  }
  for (int row = 0; row < 4; row++)
    for (int column = 0; column < 6; column++) {
      const bool moved = row % 3 == 0 ? column == 1 || column == 2 : column % 2 == 1;
      EXPECT_EQUAL(grid[row][column], moved ? 1 + 6 * row + column : 0);
    }
}

static void members_keep_their_alignment() {
  struct {
    char first, second;
    alignas(64) int wide;
  } object{};
  char before = 0;
#pragma omp target map(before, object.second, object.wide)
  {
    volatile auto address = (unsigned long)&object.wide;
    object.wide = 1 + (int)(address % 64) + before + object.second;
  }
  EXPECT_EQUAL(object.wide, 1);
}

// Flang 21 maps an absent optional argument in this way.
static void a_null_address_is_not_copied() {
  int *volatile absent = nullptr;
  int *pointer = absent;
  bool is_null = false;
#pragma omp target map(tofrom : pointer[0 : 1], is_null)
  is_null = pointer == nullptr;
  EXPECT(is_null);
}

int main() {
  two_names_for_one_array();
  attached_pointers_survive_copies();
  a_mapper_counts_its_object();
  always_reaches_through_a_mapper();
  many_objects_with_a_mapper();
  a_region_leaves_no_pointer_behind();
  strided_updates_move_only_their_elements();
  members_keep_their_alignment();
  a_null_address_is_not_copied();
}

// Regions whose cost is in the mapping table: one with 64 arrays, and one among `size` mappings.
#pragma once

#include "rows.h"

#define EIGHT(X, n) X(n##0) X(n##1) X(n##2) X(n##3) X(n##4) X(n##5) X(n##6) X(n##7)
#define SIXTY_FOUR(X)                                                                              \
  EIGHT(X, 0) EIGHT(X, 1) EIGHT(X, 2) EIGHT(X, 3) EIGHT(X, 4) EIGHT(X, 5) EIGHT(X, 6) EIGHT(X, 7)
#define DEFINE(n) static double array##n[length];
#define NAME(n) array##n,
#define INCREMENT(n) array##n[i] += 1;

SIXTY_FOUR(DEFINE)
static double *const arrays[] = {SIXTY_FOUR(NAME) NULL};
static long array_increments;

/// The arrays are mapped `tofrom` by default. Clang's `parallel` takes no more than 32 of them.
static void run_wide(long regions) {
  for (long done = 0; done < regions; done++) {
#pragma omp target teams distribute
    for (int i = 0; i < length; i++) {
      SIXTY_FOUR(INCREMENT)
    }
  }
  array_increments += regions;
}

static void check_arrays(void) {
  for (double *const *array = arrays; *array; array++)
    for (int i = 0; i < length; i++)
      expect((*array)[i] == (double)array_increments);
}

static void open_arrays(void) {
  for (int index = 0; arrays[index]; index++) {
    double *array = arrays[index];
#pragma omp target enter data map(to : array[0 : length])
  }
}

static void close_arrays(void) {
  for (int index = 0; arrays[index]; index++) {
    double *array = arrays[index];
#pragma omp target exit data map(from : array[0 : length])
  }
  check_arrays();
}

/// Only `values` is mapped, so no two mappings touch.
enum { cell_length = 16 };
static struct Cell {
  double values[cell_length];
  long last_written;
} *cells;
static long cell_count, cell_writes, writes_checked;

/// The cells stay mapped to the end, since a stock runtime takes seconds to free them.
static void open_cells(void) {
  if (cells && cell_count != size)
    fail("one process has one number of mappings");
  if (cells)
    return;
  cells = allocate(size * sizeof *cells);
  cell_count = size;
  for (long index = 0; index < size; index++) {
    double *values = cells[index].values;
#pragma omp target enter data map(alloc : values[0 : cell_length])
  }
}

static struct Cell *cell_of(long write) {
  return &cells[((unsigned long)write * 0x9e3779b97f4a7c15 >> 32) % cell_count];
}

static void run_scattered(long regions) {
  for (long done = 0; done < regions; done++) {
    long write = ++cell_writes;
    double *values = cell_of(write)->values;
#pragma omp target teams distribute parallel for map(alloc : values[0 : cell_length])
    for (int i = 0; i < cell_length; i++)
      values[i] = (double)(write + i);
  }
}

static void check_cells(void) {
  for (long write = writes_checked + 1; write <= cell_writes; write++)
    cell_of(write)->last_written = write;
  while (writes_checked < cell_writes) {
    struct Cell *cell = cell_of(++writes_checked);
    double *values = cell->values;
#pragma omp target update from(values[0 : cell_length])
    for (int i = 0; i < cell_length; i++)
      expect(values[i] == (double)(cell->last_written + i));
  }
}

// clang-format off
#define MAPPING_CASES \
  {"wide", .run = run_wide, .check = check_arrays}, \
  {"wide-resident", open_arrays, .run = run_wide, .close = close_arrays}, \
  {"scattered", open_cells, .run = run_scattered, .check = check_cells}
// clang-format on

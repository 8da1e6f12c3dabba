// Small regions, whose cost is the runtime's. A `size` above 0 is the number of teams of those
// that work on mapped rows.
#pragma once

#include "require-device.h"

enum { length = 128, host_threads = 4, batch = 8 };

// Off the stack and side by side, so that every run maps them in the same way.
static double rows[batch][length];
static long increments[batch];

static void open_rows(void) {
#pragma omp target enter data map(to : rows)
}

static void close_rows(void) {
#pragma omp target exit data map(from : rows)
  for (int row = 0; row < batch; row++)
    for (int i = 0; i < length; i++)
      expect(rows[row][i] == (double)increments[row]);
}

static void increment(double *row) {
  if (size > 0) {
#pragma omp target teams distribute parallel for num_teams(size) map(alloc : row[0 : length])
    for (int i = 0; i < length; i++)
      row[i] += 1;
  } else {
#pragma omp target teams distribute parallel for map(alloc : row[0 : length])
    for (int i = 0; i < length; i++)
      row[i] += 1;
  }
}

static void increment_later(double *row) {
  if (size > 0) {
#pragma omp target teams distribute parallel for num_teams(size) nowait map(alloc : row[0 : length])
    for (int i = 0; i < length; i++)
      row[i] += 1;
  } else {
#pragma omp target teams distribute parallel for nowait map(alloc : row[0 : length])
    for (int i = 0; i < length; i++)
      row[i] += 1;
  }
}

static void run_empty(long regions) {
  for (long done = 0; done < regions; done++) {
#pragma omp target
    {
    }
  }
}

static void run_resident(long regions) {
  for (long done = 0; done < regions; done++)
    increment(rows[0]);
  increments[0] += regions;
}

static void run_small(long regions) {
  double first[length] = {0}, second[length] = {0}, third[length] = {0};
  for (long done = 1; done <= regions; done++) {
    double sum = 0, expected = 3 * (double)done;
#pragma omp target teams distribute parallel for map(tofrom : first, second, third)                \
    reduction(+ : sum)
    for (int i = 0; i < length; i++) {
      first[i] += 1;
      second[i] += 2;
      third[i] = first[i] + second[i];
      sum += third[i];
    }
    expect(sum == expected * length && third[done % length] == expected);
  }
}

static void run_update(long regions) {
  double *row = rows[0];
  for (long done = 0; done < regions; done++) {
    double sent = ++row[0];
#pragma omp target update to(row[0 : length])
    row[0] = -1;
#pragma omp target update from(row[0 : length])
    expect(row[0] == sent);
  }
}

/// Takes back what the regions have added, for close_rows.
static void restore_row(void) {
  rows[0][0] = rows[0][1];
#pragma omp target update to(rows[0][0 : length])
}

static void fetch_row(void) {
#pragma omp target update from(rows[0][0 : length])
}

static void run_threads(long regions) {
#pragma omp parallel for num_threads(host_threads)
  for (int thread = 0; thread < host_threads; thread++) {
    for (long done = 0; done < regions / host_threads; done++)
      increment(rows[thread]);
    increments[thread] += regions / host_threads;
  }
}

static void run_nowait(long regions) {
  // After a `nowait` region outside any parallel region, libgomp may hang in a later one.
  // Before 19, libomp fails an assertion at the second such parallel region.
#if !defined(__clang__) || __clang_major__ >= 19
#pragma omp parallel num_threads(1)
#endif
  for (long done = 0; done < regions; done += batch) {
    for (int row = 0; row < batch; row++) {
      increment_later(rows[row]);
      increments[row]++;
    }
#pragma omp taskwait
  }
}

// clang-format off
#define ROW_CASES \
  {"empty", .run = run_empty}, \
  {"resident", open_rows, .run = run_resident, .close = close_rows}, \
  {"small", .run = run_small}, \
  {"update", open_rows, fetch_row, run_update, restore_row, close_rows}, \
  {"threads", open_rows, .run = run_threads, .close = close_rows}, \
  {"nowait", open_rows, .run = run_nowait, .close = close_rows}
// clang-format on

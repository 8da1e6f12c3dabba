// Times one kind of small target region, once the device is warm. docs/performance.md describes
// the cases. Prints microseconds per region, or fails if a result is wrong or came from the host.

#include <omp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { length = 128, host_threads = 4, batch = 8, warm_up = 2 * batch };

// Off the stack and side by side, so that every run maps them in the same way.
static double rows[batch][length];

static void fail(const char *cause) {
  fprintf(stderr, "regions: %s\n", cause);
  exit(1);
}

static void expect_row(int row, double value) {
  for (int i = 0; i < length; i++)
    if (rows[row][i] != value)
      fail("a result is wrong");
}

static void increment(double *row) {
#pragma omp target teams distribute parallel for map(alloc : row[0 : length])
  for (int i = 0; i < length; i++)
    row[i] += 1;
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
    if (sum != expected * length || third[done % length] != expected)
      fail("a result is wrong");
  }
}

static void run_update(long regions) {
  double *row = rows[0];
  for (long done = 0; done < regions; done++) {
    double sent = ++row[0];
#pragma omp target update to(row[0 : length])
    row[0] = -1;
#pragma omp target update from(row[0 : length])
    if (row[0] != sent)
      fail("a result is wrong");
  }
  row[0] = 0;
#pragma omp target update to(row[0 : length])
}

static void run_threads(long regions) {
#pragma omp parallel for num_threads(host_threads)
  for (int thread = 0; thread < host_threads; thread++)
    for (long done = 0; done < regions / host_threads; done++)
      increment(rows[thread]);
}

static void run_nowait(long regions) {
  // Outside a parallel region libgomp has no team to defer the regions to.
#pragma omp parallel num_threads(1)
  for (long done = 0; done < regions; done += batch) {
    for (int region = 0; region < batch; region++) {
      double *row = rows[region];
#pragma omp target teams distribute parallel for nowait map(alloc : row[0 : length])
      for (int i = 0; i < length; i++)
        row[i] += 1;
    }
#pragma omp taskwait
  }
}

static const struct Case {
  const char *name;
  void (*run)(long regions);
  int rows_incremented;
} cases[] = {
    {"empty", run_empty, 0},
    {"resident", run_resident, 1},
    {"small", run_small, 0},
    {"update", run_update, 0},
    {"threads", run_threads, host_threads},
    {"nowait", run_nowait, batch},
};

static const struct Case *find_case(const char *name) {
  for (size_t i = 0; i < sizeof cases / sizeof *cases; i++)
    if (strcmp(cases[i].name, name) == 0)
      return &cases[i];
  fail("CASE must be empty, resident, small, update, threads or nowait");
  return NULL;
}

int main(int argc, char **argv) {
  if (argc != 3)
    fail("usage: regions CASE REGIONS");
  const struct Case *chosen = find_case(argv[1]);
  char *end;
  long regions = strtol(argv[2], &end, 10);
  if (*end != '\0' || regions <= 0 || regions > 1000000000 || regions % batch != 0)
    fail("REGIONS must be a multiple of 8, from 8 to 1000000000");

  int on_host = 1;
#pragma omp target map(from : on_host)
  on_host = omp_is_initial_device();
  if (on_host)
    fail("the regions would run on the host");

  double seconds;
#pragma omp target data map(tofrom : rows)
  {
    chosen->run(warm_up);
    double start = omp_get_wtime();
    chosen->run(regions);
    seconds = omp_get_wtime() - start;
  }
  for (int row = 0; row < batch; row++) {
    int used = chosen->rows_incremented;
    expect_row(row, row < used ? (double)(warm_up + regions) / used : 0);
  }
  printf("%.3f\n", 1e6 * seconds / (double)regions);
  return 0;
}

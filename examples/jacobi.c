// Solves Laplace's equation on a square plate whose top edge is held at 1 and whose other edges are
// held at 0, by Jacobi's method.
//
//   gcc -O2 examples/jacobi.c -o jacobi $(gangway flags gcc cuda)
//   gangway run ./jacobi [SIZE [SWEEPS]]

#include <math.h>
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>

static int read_argument(const char *text, const char *name, long least, long most) {
  char *end;
  long value = strtol(text, &end, 10);
  if (end == text || *end != '\0' || value < least || value > most) {
    fprintf(stderr, "jacobi: %s must be a whole number from %ld to %ld, not '%s'\n", name, least,
            most, text);
    exit(2);
  }
  return (int)value;
}

// Sets each inner point of `next` to the mean of its neighbours, and returns the largest change.
static double sweep(int n, const double *plate, double *next) {
  double change = 0;
#pragma omp target teams distribute parallel for collapse(2) reduction(max : change)               \
    map(to : plate[0 : n * n]) map(tofrom : next[0 : n * n])
  for (int i = 1; i < n - 1; i++) {
    for (int j = 1; j < n - 1; j++) {
      int at = i * n + j;
      next[at] = 0.25 * (plate[at - n] + plate[at + n] + plate[at - 1] + plate[at + 1]);
      double difference = fabs(next[at] - plate[at]);
      change = difference > change ? difference : change;
    }
  }
  return change;
}

int main(int argc, char **argv) {
  if (argc > 3) {
    fprintf(stderr, "usage: jacobi [SIZE [SWEEPS]]\n");
    return 2;
  }
  int n = argc > 1 ? read_argument(argv[1], "SIZE", 3, 32768) : 256;
  int sweeps = argc > 2 ? read_argument(argv[2], "SWEEPS", 1, 1000000000) : 100;

  double *plate = calloc((size_t)n * n, sizeof *plate);
  double *next = calloc((size_t)n * n, sizeof *next);
  if (!plate || !next) {
    fprintf(stderr, "jacobi: no memory for a plate of %d by %d\n", n, n);
    return 1;
  }
  for (int j = 0; j < n; j++)
    plate[j] = next[j] = 1;

  // The first region also starts the device, which keeps start-up out of the time below.
  int on_host = 1;
#pragma omp target map(from : on_host)
  on_host = omp_is_initial_device();

  double change = 0, seconds;
#pragma omp target data map(tofrom : plate[0 : n * n], next[0 : n * n])
  {
    double start = omp_get_wtime();
    for (int done = 0; done < sweeps; done++)
      change = done % 2 ? sweep(n, next, plate) : sweep(n, plate, next);
    seconds = omp_get_wtime() - start;
  }

  const double *result = sweeps % 2 ? next : plate;
  double sum = 0;
  for (int at = 0; at < n * n; at++)
    sum += result[at];

  printf("ran on: %s\n", on_host ? "host" : "device");
  printf("result: %d by %d, %d sweeps, mean %.9E, last change %.9E\n", n, n, sweeps, sum / n / n,
         change);
  printf("time: %.6f s\n", seconds);
  free(plate);
  free(next);
  return 0;
}

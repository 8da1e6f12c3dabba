// jacobi.c for MPI: each rank has a band of the plate's rows on its own GPU, and trades the rows at
// the band's edges with its neighbours after each sweep. The result is that of jacobi.c.
//
//   mpicc -O2 examples/jacobi-mpi.c -o jacobi-mpi $(gangway flags mpicc cuda)
//   mpirun -n 4 gangway run --bind ./jacobi-mpi [SIZE [SWEEPS]]

#include <math.h>
#include <mpi.h>
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>

static int rank, ranks;

// Every rank reads the same arguments, so all of them end here or none does.
static int read_argument(const char *text, const char *name, long least, long most) {
  char *end;
  long value = strtol(text, &end, 10);
  if (end != text && *end == '\0' && value >= least && value <= most)
    return (int)value;
  if (rank == 0)
    fprintf(stderr, "jacobi-mpi: %s must be a whole number from %ld to %ld, not '%s'\n", name,
            least, most, text);
  MPI_Finalize();
  exit(2);
}

// A band has `rows` rows of its own, between one row of each neighbour or edge.
static double sweep(int n, int rows, const double *band, double *next) {
  double change = 0;
#pragma omp target teams distribute parallel for collapse(2) reduction(max : change)               \
    map(to : band[0 : (rows + 2) * n]) map(tofrom : next[0 : (rows + 2) * n])
  for (int i = 1; i <= rows; i++) {
    for (int j = 1; j < n - 1; j++) {
      int at = i * n + j;
      next[at] = 0.25 * (band[at - n] + band[at + n] + band[at - 1] + band[at + 1]);
      double difference = fabs(next[at] - band[at]);
      change = difference > change ? difference : change;
    }
  }
  return change;
}

static void trade_edges(int n, int rows, double *band) {
  int above = rank > 0 ? rank - 1 : MPI_PROC_NULL;
  int below = rank + 1 < ranks ? rank + 1 : MPI_PROC_NULL;
  int last = rows * n;
#pragma omp target update from(band[n : n])
#pragma omp target update from(band[last : n])
  MPI_Sendrecv(&band[n], n, MPI_DOUBLE, above, 0, &band[last + n], n, MPI_DOUBLE, below, 0,
               MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  MPI_Sendrecv(&band[last], n, MPI_DOUBLE, below, 0, band, n, MPI_DOUBLE, above, 0, MPI_COMM_WORLD,
               MPI_STATUS_IGNORE);
#pragma omp target update to(band[0 : n])
#pragma omp target update to(band[last + n : n])
}

// The ranks add in turn, which rounds as one process does. The last rank gets the total.
static double sum_in_order(const double *values, int count, double sum) {
  if (rank > 0)
    MPI_Recv(&sum, 1, MPI_DOUBLE, rank - 1, 1, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  for (int at = 0; at < count; at++)
    sum += values[at];
  if (rank + 1 < ranks)
    MPI_Send(&sum, 1, MPI_DOUBLE, rank + 1, 1, MPI_COMM_WORLD);
  return sum;
}

int main(int argc, char **argv) {
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  int n = read_argument(argc > 1 ? argv[1] : "256", "SIZE", ranks + 2, 32768);
  int sweeps = read_argument(argc > 2 ? argv[2] : "100", "SWEEPS", 1, 1000000000);

  int rows = (n - 2) / ranks + (rank < (n - 2) % ranks);
  int points = (rows + 2) * n;
  double *band = calloc(points, sizeof *band);
  double *next = calloc(points, sizeof *next);
  if (!band || !next) {
    fprintf(stderr, "jacobi-mpi: no memory for %d rows of %d\n", rows, n);
    MPI_Abort(MPI_COMM_WORLD, 1);
    abort();
  }
  for (int j = 0; rank == 0 && j < n; j++)
    band[j] = next[j] = 1;

  int on_device = 0;
#pragma omp target map(from : on_device)
  on_device = !omp_is_initial_device();

  double change = 0;
#pragma omp target data map(tofrom : band[0 : points], next[0 : points])
  for (int done = 0; done < sweeps; done++) {
    change = done % 2 ? sweep(n, rows, next, band) : sweep(n, rows, band, next);
    trade_edges(n, rows, done % 2 ? band : next);
  }

  MPI_Allreduce(MPI_IN_PLACE, &change, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
  MPI_Allreduce(MPI_IN_PLACE, &on_device, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
  // The top edge adds up to n.
  double sum = sum_in_order((sweeps % 2 ? next : band) + n, rows * n, n);
  if (rank == ranks - 1) {
    printf("ran on a device: %d of %d ranks\n", on_device, ranks);
    printf("result: %d by %d, %d sweeps, mean %.9E, last change %.9E\n", n, n, sweeps, sum / n / n,
           change);
  }
  free(band);
  free(next);
  MPI_Finalize();
  return 0;
}

// Under a real mpirun, a warning of all ranks comes once, and one rank's error ends the job.
// REQUIRES: openmpi, mpich, (gcc12 || clang19)
// VENDORS: cuda
// RUN: . %{helpers} && export OMPI_CC=%{cc} MPICH_CC=%{cc}
// RUN: warnings() { [[ $(grep -c 'gangway: warning: ' output) == $1 ]] || { cat output && false; }; }
// RUN: for mpi in openmpi mpich; do mpicc.$mpi -O2 %s -o $mpi %{flags} || exit; done

// The second job is told again. Each rank is told at `info`, and so is each GPU of its own trouble.
// RUN: for mpi in openmpi mpich; do \
// RUN:   says 0 '0 ranks on a device' %mpirun $mpi %run --fault cuInit:803 -- ./$mpi && warnings 1 && \
// RUN:   printed "other ranks on this host don't repeat this" || exit; done
// RUN: exits 0 %mpirun mpich %run --fault cuInit:803 -- ./mpich && warnings 1
// RUN: exits 0 %mpirun mpich %run --fault cuInit:803 --log info -- ./mpich && warnings 4
// RUN: exits 0 %mpirun mpich %run --devices 2 --bind --fault cuDevicePrimaryCtxRetain:46 -- ./mpich
// RUN: warnings 2 && printed 'gpu:   NVIDIA GPU 0 at 0000:81:00.0' && printed 'GPU 1 at 0000:82:00.0'

// A trace's name without %r loses no rank's.
// RUN: says 0 '4 ranks on a device' %mpirun mpich %run --trace shared -- ./mpich && warnings 1
// RUN: test "$(cat shared* | grep -o 'rank [0-3]\]' | sort -u | wc -l)" = 4

// RUN: for mpi in openmpi mpich; do rm -f last-words && \
// RUN:   exits 1 %mpirun $mpi %run --devices 4 --bind -- ./$mpi fail && FileCheck %s <output && \
// RUN:   grep flushed last-words || exit; done
// CHECK: rank 2] gangway: error: device 0: {{.*}} failed
// CHECK: gpu: NVIDIA GPU 2 at 0000:83:00.0
// CHECK-NOT: ranks on a device

// A launcher that is slow to read the report gets it before the job is killed.
// RUN: rm -f was-read last-words && exits 1 %mpirun mpich bash -c \
// RUN:   'exec "$@" 2> >(until [ -s last-words ]; do sleep 0.1; done; sleep 1; touch was-read; cat)' - \
// RUN:   %run --devices 4 --bind -- ./mpich fail && test -e was-read

#include <mpi.h>
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>

// As in many libraries. It waits for the other ranks, which wait for the one that has failed.
static void finalize(void) { MPI_Finalize(); }

int main(int count, char **arguments) {
  MPI_Init(&count, &arguments);
  atexit(finalize);
  int rank = 0, on_device = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  const int fails = count > 1 && rank == 2;
  FILE *last_words = fails ? fopen("last-words", "w") : NULL;
  if (last_words != NULL)
    fputs("flushed\n", last_words);
#pragma omp target map(from : on_device)
  {
    if (fails)
      __builtin_trap();
    on_device = !omp_is_initial_device();
  }
  MPI_Allreduce(MPI_IN_PLACE, &on_device, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
  printf("%d ranks on a device\n", on_device);
}

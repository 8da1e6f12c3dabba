// Ranks that share a GPU share its limit of idle memory. The limit is 8 MiB here, so a block of
// 3 MiB is kept by one of two ranks, and freed each time by one of three.
// REQUIRES: gcc12 && cuda || clang19 && hsa
// RUN: %compile
// RUN: frees() { rm -f counts && env GANGWAY_SIM_CALL_COUNTS=counts "${@:2}" \
// RUN:   %run --memory 256M --devices 2 $1 -- %t && \
// RUN:   awk '/^(cuMemFree|hsa_amd_memory_pool_free)/ { n += $2 } END { print n + 0 }' counts; }
// RUN: alone=$(frees '') && keeps() { test "$(frees "$@")" = $alone; }
// RUN: gives_back() { test "$(frees "$@")" -ge $((alone + 10)); }

// RUN: ompi='OMPI_COMM_WORLD_RANK=1 OMPI_COMM_WORLD_LOCAL_RANK=1 OMPI_COMM_WORLD_LOCAL_SIZE'
// RUN: gives_back '' $ompi=3
// RUN: keeps '' $ompi=2
// RUN: keeps '' $ompi=3 GANGWAY_POOL_LIMIT=8M
// RUN: keeps '' $ompi=many
// RUN: gives_back '' PMI_RANK=0 MPI_LOCALRANKID=0 MPI_LOCALNRANKS=3
// RUN: gives_back '' MV2_COMM_WORLD_{RANK=0,LOCAL_RANK=0,LOCAL_SIZE=3}
// RUN: gives_back '' PALS_RANKID=0 PALS_LOCAL_RANKID=0 PALS_LOCAL_SIZE=3
// RUN: slurm='SLURM_PROCID=0 SLURM_LOCALID=0 SLURM_STEP_TASKS_PER_NODE=1,3(x2),2 SLURM_NODEID'
// RUN: gives_back '' $slurm=2
// RUN: keeps '' $slurm=3

// Of five bound ranks, three get the first GPU and two the second.
// RUN: keeps --bind $ompi=5
// RUN: gives_back --bind $ompi=5 OMPI_COMM_WORLD_LOCAL_RANK=2

#include "check.h"

enum { bytes = 3 << 20 };

int main(void) {
  for (int round = 0; round < 10; ++round) {
    char *block = omp_target_alloc(bytes, 0);
#pragma omp target is_device_ptr(block)
    {
      require_device();
      block[0] = 1;
    }
    omp_target_free(block, 0);
  }
}

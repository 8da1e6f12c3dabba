#pragma once

namespace gangway::mpi {

/// If this process is one of several MPI ranks, flushes its files and ends the job through the
/// program's own MPI library. Otherwise it returns. Safe under any lock, and on many threads at
/// once.
///
/// An exit would not do: a handler that calls `MPI_Finalize` waits for ranks that wait for this
/// one, and Slurm lets the others run on.
void abort_if_shared(int status);

} // namespace gangway::mpi

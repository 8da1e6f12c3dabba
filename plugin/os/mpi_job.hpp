/// What the launcher of an MPI job tells this process through the environment. It needs no MPI
/// library, and so works before `MPI_Init`. Thread-safe.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace gangway::mpi {

/// Empty without a launcher.
std::optional<std::string> rank();

/// `[HOST rank 3] `; empty without a launcher.
std::string label();

/// The variable that holds the rank among those on this host; null if none does.
const char *local_rank_variable();

/// How many ranks the job has on this host; 1 if the launcher does not say.
unsigned local_size();

enum class Claim {
  unshared, ///< no job is known, or claims can't be made here
  first,
  taken, ///< by another process of this job on this host that still runs
};

/// Decides which of this host's ranks says `text`. A claim ends with its process.
Claim claim(std::string_view text);

} // namespace gangway::mpi

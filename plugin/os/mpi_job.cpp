#include "plugin/os/mpi_job.hpp"

#include "formats/environment.hpp"
#include "plugin/os/file_lock.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cerrno>

namespace gangway::mpi {
namespace {

/// MPICH's launcher names no job, but one process on each host makes all its ranks' sockets.
std::string maker_of_pmi_socket() {
  const auto socket = formats::parse_number(formats::variable("PMI_FD"), 0, INT32_MAX);
  ucred maker{};
  socklen_t size = sizeof maker;
  if (socket)
    getsockopt(static_cast<int>(*socket), SOL_SOCKET, SO_PEERCRED, &maker, &size);
  return maker.pid > 0 ? std::to_string(maker.pid) : "";
}

/// A batch script has a rank, but is no step.
std::string slurm_step() {
  const std::string_view step = formats::variable("SLURM_STEP_ID");
  return step.empty() ? "" : fmt::format("{}.{}", formats::variable("SLURM_JOB_ID"), step);
}

/// The number that the text holds, or else 0.
unsigned count_in(std::string_view text) {
  return formats::parse_number(text, 0, INT32_MAX).value_or(0);
}

/// Slurm gives the counts for all of a step's hosts: `4(x2),3` stands for 4, 4 and 3.
unsigned slurm_local_size() {
  unsigned host = count_in(formats::variable("SLURM_NODEID"));
  for (const std::string_view run :
       formats::split(formats::variable("SLURM_STEP_TASKS_PER_NODE"), ',')) {
    const std::size_t mark = run.ends_with(')') ? run.find("(x") : run.npos;
    const unsigned hosts =
        mark == run.npos ? 1 : count_in(run.substr(mark + 2, run.size() - mark - 3));
    if (host < hosts)
      return count_in(run.substr(0, mark));
    host -= hosts;
  }
  return 0;
}

struct Launcher {
  const char *rank;
  const char *local_rank;
  /// What all ranks on a host share with each other and with no other job; empty if unknown.
  std::string (*job_name)();
  /// The job's ranks on this host; 0 if unknown.
  unsigned (*local_size)();
};

/// Slurm is last, because the others run inside its allocations and pass its variables on.
constexpr Launcher launchers[] = {
    {"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_LOCAL_RANK",
     [] { return std::string(formats::variable("PMIX_NAMESPACE")); },
     [] { return count_in(formats::variable("OMPI_COMM_WORLD_LOCAL_SIZE")); }},
    {"PMI_RANK", "MPI_LOCALRANKID", maker_of_pmi_socket,
     [] { return count_in(formats::variable("MPI_LOCALNRANKS")); }},
    {"MV2_COMM_WORLD_RANK", "MV2_COMM_WORLD_LOCAL_RANK", [] { return std::string(); },
     [] { return count_in(formats::variable("MV2_COMM_WORLD_LOCAL_SIZE")); }},
    {"PALS_RANKID", "PALS_LOCAL_RANKID", [] { return std::string(formats::variable("PALS_APID")); },
     [] { return count_in(formats::variable("PALS_LOCAL_SIZE")); }},
    {"SLURM_PROCID", "SLURM_LOCALID", slurm_step, slurm_local_size}};

/// The launcher of this process. One that gives another rank has only started that launcher.
const Launcher *own_launcher() {
  const std::optional<std::string> own = rank();
  for (const Launcher &launcher : launchers)
    if (own == formats::variable(launcher.rank) && !formats::variable(launcher.local_rank).empty())
      return &launcher;
  return nullptr;
}

/// Locks one byte of a file that all the user's processes on a host share. The file stays empty,
/// and the kernel drops a lock when its process ends.
Claim lock_byte(off_t offset) {
  const int file = shm_open(fmt::format("/gangway-claims-{}", geteuid()).c_str(), O_RDWR | O_CREAT,
                            S_IRUSR | S_IWUSR);
  if (file < 0)
    return Claim::unshared;
  Claim result = Claim::unshared;
  // Another user's file could silence this one's warnings.
  if (struct stat status{}; fstat(file, &status) == 0 && status.st_uid == geteuid()) {
    struct flock byte{.l_type = F_WRLCK, .l_whence = SEEK_SET, .l_start = offset, .l_len = 1};
    if (fcntl(file, F_OFD_SETLK, &byte) != 0)
      result = errno == EAGAIN ? Claim::taken : Claim::unshared;
    else if (keep_locks_after_close(file))
      result = Claim::first;
  }
  close(file);
  return result;
}

} // namespace

std::optional<std::string> rank() {
  for (const char *name : {"OMPI_COMM_WORLD_RANK", "PMIX_RANK", "PMI_RANK", "MV2_COMM_WORLD_RANK",
                           "PALS_RANKID", "SLURM_PROCID"})
    if (const std::string_view value = formats::variable(name); !value.empty())
      return std::string(value);
  return std::nullopt;
}

std::string label() {
  const std::optional<std::string> own = rank();
  if (!own)
    return {};
  char host[256] = {};
  gethostname(host, sizeof host - 1);
  return fmt::format("[{} rank {}] ", host, *own);
}

const char *local_rank_variable() {
  const Launcher *launcher = own_launcher();
  return launcher != nullptr ? launcher->local_rank : nullptr;
}

unsigned local_size() {
  const Launcher *launcher = own_launcher();
  return launcher != nullptr ? std::max(launcher->local_size(), 1U) : 1;
}

Claim claim(std::string_view text) {
  // The hashes that this process has claimed, each at the cost of a mapping.
  static std::array<std::atomic<std::size_t>, 16> own;
  static std::atomic<std::size_t> claims;
  const Launcher *launcher = own_launcher();
  const std::string job = launcher != nullptr ? launcher->job_name() : "";
  if (job.empty() || claims >= own.size())
    return Claim::unshared;
  const std::size_t hash =
      std::hash<std::string>()(fmt::format("{} {} {}", launcher->rank, job, text));
  if (std::ranges::any_of(own, [&](const auto &each) { return each == hash; }))
    return Claim::first;

  const Claim result = lock_byte(static_cast<off_t>(hash >> 2));
  if (result == Claim::first)
    own[claims++ % own.size()] = hash;
  return result;
}

} // namespace gangway::mpi

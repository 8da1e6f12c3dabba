#include "plugin/core/job.hpp"

#include "text/environment.hpp"

#include <fmt/format.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cerrno>

namespace gangway::job {
namespace {

/// MPICH's launcher names no job, but one process on each host makes all its ranks' sockets.
std::string maker_of_pmi_socket() {
  const auto socket = text::parse_number(text::variable("PMI_FD"), 0, INT32_MAX);
  ucred maker{};
  socklen_t size = sizeof maker;
  if (socket)
    getsockopt(static_cast<int>(*socket), SOL_SOCKET, SO_PEERCRED, &maker, &size);
  return maker.pid > 0 ? std::to_string(maker.pid) : "";
}

/// A batch script has a rank, but is no step.
std::string slurm_step() {
  const std::string_view step = text::variable("SLURM_STEP_ID");
  return step.empty() ? "" : fmt::format("{}.{}", text::variable("SLURM_JOB_ID"), step);
}

struct Launcher {
  const char *rank;
  const char *local_rank;
  /// What all ranks on a host share with each other and with no other job; empty if unknown.
  std::string (*job_name)();
};

/// Slurm is last, because the others run inside its allocations and pass its variables on.
constexpr Launcher launchers[] = {
    {"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_LOCAL_RANK",
     [] { return std::string(text::variable("PMIX_NAMESPACE")); }},
    {"PMI_RANK", "MPI_LOCALRANKID", maker_of_pmi_socket},
    {"PALS_RANKID", "PALS_LOCAL_RANKID", [] { return std::string(text::variable("PALS_APID")); }},
    {"SLURM_PROCID", "SLURM_LOCALID", slurm_step}};

/// One that gives another rank has started only the launcher of this process.
const Launcher *own_launcher() {
  const std::optional<std::string> own = rank();
  for (const Launcher &launcher : launchers)
    if (own == text::variable(launcher.rank) && !text::variable(launcher.local_rank).empty())
      return &launcher;
  return nullptr;
}

} // namespace

std::optional<std::string> rank() {
  for (const char *name :
       {"OMPI_COMM_WORLD_RANK", "PMIX_RANK", "PMI_RANK", "PALS_RANKID", "SLURM_PROCID"})
    if (const std::string_view value = text::variable(name); !value.empty())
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

/// The claim is the name of a socket that never listens. Only one on a host can have that name, and
/// unlike a file it needs no folder and can't be left behind.
Claim claim(std::string_view text) {
  // The hashes that this process has claimed, each at the cost of a descriptor.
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

  sockaddr_un address{.sun_family = AF_UNIX};
  fmt::format_to(address.sun_path + 1, "gangway/{}/{:x}", getuid(), hash);
  const int holder = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
  if (holder < 0)
    return Claim::unshared;
  if (bind(holder, reinterpret_cast<const sockaddr *>(&address), sizeof address) == 0) {
    own[claims++ % own.size()] = hash;
    return Claim::first;
  }
  const bool is_taken = errno == EADDRINUSE;
  close(holder);
  return is_taken ? Claim::taken : Claim::unshared;
}

} // namespace gangway::job

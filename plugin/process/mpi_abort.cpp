#include "plugin/process/mpi_abort.hpp"

#include "plugin/os/flush.hpp"
#include "plugin/os/forks.hpp"
#include "plugin/os/mpi_job.hpp"
#include "plugin/os/threads.hpp"

#include <dlfcn.h>
#include <link.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <chrono>
#include <climits>
#include <cstring>
#include <mutex>
#include <thread>

namespace gangway::mpi {
namespace {

/// A pointer for Open MPI, and an `int` for MPICH and its heirs. Both travel in one register.
using Communicator = std::uintptr_t;

/// The program's MPI library, which may be out of the global scope, as under Python.
class Mpi {
public:
  Mpi() {
    std::array<char, PATH_MAX> path{};
    // The Fortran and C++ libraries have such names too, and lead to the one that they link.
    dl_iterate_phdr(
        [](dl_phdr_info *object, std::size_t, void *found) {
          if (!std::string_view(basename(object->dlpi_name)).starts_with("libmpi"))
            return 0;
          std::strncpy(static_cast<char *>(found), object->dlpi_name, PATH_MAX - 1);
          return 1;
        },
        path.data());
    if (path[0] != '\0' && dlsym(RTLD_DEFAULT, "MPI_Abort") == nullptr)
      scope_ = dlopen(path.data(), RTLD_LAZY | RTLD_NOLOAD);
  }

  /// Empty unless the library is running, and has a binary interface that is known.
  std::optional<Communicator> world() const {
    if (ask("MPI_Initialized") != 1 || ask("MPI_Finalized") != 0)
      return std::nullopt;
    if (has("ompi_mpi_comm_world"))
      return function<Communicator(int)>("MPI_Comm_f2c")(0);
    return has("MPIR_Dup_fn") ? std::optional<Communicator>(0x44000000) : std::nullopt;
  }

  template <class Signature>
  Signature *function(const char *name) const {
    return reinterpret_cast<Signature *>(dlsym(scope_, name));
  }

private:
  bool has(const char *name) const { return dlsym(scope_, name) != nullptr; }

  int ask(const char *name) const {
    int answer = -1;
    if (has(name))
      function<int(int *)>(name)(&answer);
    return answer;
  }

  void *scope_ = RTLD_DEFAULT;
};

/// The status to end with if the abort is stuck; 0 once it has been given up.
std::atomic<int> pending_status;

/// Another thread may hold the loader's lock, or MPI's, for ever.
void *end_if_stuck(void *) {
  std::this_thread::sleep_for(std::chrono::seconds(30));
  if (const int status = pending_status; status != 0) {
    flush_streams();
    _exit(status);
  }
  return nullptr;
}

bool has_unread_output(int descriptor) {
  struct stat file{};
  int bytes = 0;
  return fstat(descriptor, &file) == 0 && S_ISFIFO(file.st_mode) &&
         ioctl(descriptor, FIONREAD, &bytes) == 0 && bytes != 0;
}

/// MPICH's launcher drops what is still in a rank's pipes when it is told of an abort.
void await_launcher() {
  using namespace std::chrono_literals;
  const auto deadline = std::chrono::steady_clock::now() + 5s;
  while ((has_unread_output(STDOUT_FILENO) || has_unread_output(STDERR_FILENO)) &&
         std::chrono::steady_clock::now() < deadline)
    std::this_thread::sleep_for(1ms);
}

void try_to_abort(int status) {
  pending_status = status;
  start_own_thread("gangway-abort", end_if_stuck, nullptr);
  const Mpi mpi;
  int ranks = 0;
  const std::optional<Communicator> world = mpi.world();
  if (world)
    mpi.function<int(Communicator, int *)>("MPI_Comm_size")(*world, &ranks);
  if (world && ranks > 1) {
    flush_programs_files();
    await_launcher();
    mpi.function<int(Communicator, int)>("MPI_Abort")(*world, status);
  }
  pending_status = 0;
}

} // namespace

void abort_if_shared(int status) {
  // MPICH's abort calls `exit`, whose handlers come back here.
  static std::atomic<pid_t> aborting_thread{0};
  static std::once_flag tried;
  if (status != 0 && !is_forked_child() && aborting_thread != gettid() && rank())
    std::call_once(tried, [&] {
      aborting_thread = gettid();
      try_to_abort(status);
    });
}

} // namespace gangway::mpi

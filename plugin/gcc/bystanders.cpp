#include "plugin/gcc/bystanders.hpp"

#include "plugin/os/flush.hpp"
#include "plugin/process/mpi_abort.hpp"

#include <unistd.h>

#include <atomic>
#include <utility>

namespace gangway::gcc {
namespace {

std::atomic<int> threads_seen;

} // namespace

void note_thread() {
  if (thread_local constinit bool is_noted = false; !std::exchange(is_noted, true))
    ++threads_seen;
}

void note_other_threads() { ++threads_seen; }

void end_now_if_others_run() {
  if (threads_seen >= 2)
    end_now();
}

void die_now(std::string_view report) {
  report_fatal(report);
  end_now();
}

void end_now(int status) {
  if (has_fatal_error())
    mpi::abort_if_shared(status);
  flush_programs_files();
  _exit(status);
}

} // namespace gangway::gcc

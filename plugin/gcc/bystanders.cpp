#include "plugin/gcc/bystanders.hpp"

#include "plugin/core/flush.hpp"
#include "plugin/core/job_abort.hpp"

#include <unistd.h>

#include <atomic>

namespace gangway::gcc {
namespace {

std::atomic<int> threads_seen;
std::atomic<pid_t> first_thread;

} // namespace

void note_thread() {
  if (++threads_seen == 1)
    first_thread = gettid();
}

void note_other_threads() { ++threads_seen; }

void end_now_if_others_run() {
  if (threads_seen >= 2)
    end_now();
}

bool has_company() { return threads_seen >= 2 || (threads_seen == 1 && first_thread != gettid()); }

void die_now(std::string_view report) {
  doom(report);
  end_now();
}

void end_now(int status) {
  if (is_doomed())
    job::abort_if_shared(status);
  flush_programs_files();
  _exit(status);
}

} // namespace gangway::gcc

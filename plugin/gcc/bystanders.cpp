#include "plugin/gcc/bystanders.hpp"

#include <dlfcn.h>
#include <pthread.h>
#include <unistd.h>

#include <atomic>
#include <cstdio>
#include <ctime>

namespace gangway::gcc {
namespace {

std::atomic<int> threads_seen;
std::atomic<pid_t> first_thread;

void *flush_fortran_units(void *) {
  const auto flush = reinterpret_cast<void (*)(int *)>(dlsym(RTLD_DEFAULT, "_gfortran_flush_i4"));
  if (flush == nullptr)
    return nullptr;
  // With no unit it flushes all but those from NEWUNIT, which count down from -10.
  flush(nullptr);
  for (int unit = -10; unit > -65536; --unit)
    flush(&unit);
  return nullptr;
}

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
  // On another thread, and not for ever: one that is held back may have a unit locked.
  if (pthread_t flusher{}; pthread_create(&flusher, nullptr, flush_fortran_units, nullptr) == 0) {
    const timespec deadline{std::time(nullptr) + 10, 0};
    pthread_timedjoin_np(flusher, nullptr, &deadline);
  }
  // This is what `exit` ends with, and it waits for no stream's lock.
  fcloseall();
  _exit(status);
}

} // namespace gangway::gcc

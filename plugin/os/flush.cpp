#include "plugin/os/flush.hpp"

#include <dlfcn.h>
#include <pthread.h>

#include <ctime>
#include <mutex>

namespace gangway {
namespace {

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

void flush_streams() {
  static std::once_flag flushed;
  // This is what `exit` ends with, and it waits for no stream's lock.
  std::call_once(flushed, fcloseall);
}

void flush_programs_files() {
  // On another thread, and not for ever: one that is held back may have a unit locked.
  if (pthread_t flusher{}; pthread_create(&flusher, nullptr, flush_fortran_units, nullptr) == 0) {
    const timespec deadline{std::time(nullptr) + 10, 0};
    pthread_timedjoin_np(flusher, nullptr, &deadline);
  }
  flush_streams();
}

} // namespace gangway

/// The one fork detector. A child that was forked after the drivers had begun to start must not
/// touch its parent's devices, nor wait for a lock of theirs: the thread that held it was not
/// forked along. Thread-safe; no function makes a system call after the first.
#pragma once

#include <pthread.h>
#include <sys/mman.h>
#include <unistd.h>

#include <atomic>
#include <new>

namespace gangway {

/// An object that keeps this value can tell later whether it is in a forked child.
inline pid_t process_id() {
  static std::atomic<pid_t> &id = *[] {
    void *page = mmap(nullptr, 1, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (page == MAP_FAILED)
      throw std::bad_alloc();
    // The kernel clears the page in any child, even one from `_Fork`. Before Linux 4.14 only the
    // handler does.
    madvise(page, 1, MADV_WIPEONFORK);
    pthread_atfork(nullptr, nullptr, [] { id = 0; });
    return new (page) std::atomic<pid_t>;
  }();
  if (id.load(std::memory_order_relaxed) == 0)
    id = getpid();
  return id.load(std::memory_order_relaxed);
}

/// The process that first started a driver; 0 until one has.
inline std::atomic<pid_t> driver_process{0};

/// Call before starting a driver.
inline void watch_for_forks() {
  pid_t none = 0;
  driver_process.compare_exchange_strong(none, process_id());
}

inline bool is_forked_child() {
  const pid_t starter = driver_process.load(std::memory_order_relaxed);
  return starter != 0 && starter != process_id();
}

} // namespace gangway

#pragma once

#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <ctime>

namespace gangway {

/// A lock that costs one atomic instruction while nobody else wants it. glibc's costs two and some
/// sixty others, which would be most of our time in a warm region.
class Mutex {
public:
  void lock() {
    if (!try_lock()) [[unlikely]]
      wait_for_it();
  }

  void unlock() {
    is_held_.store(0, std::memory_order_release);
    std::atomic_signal_fence(std::memory_order_seq_cst);
    if (sleepers_.load(std::memory_order_relaxed) != 0) [[unlikely]]
      futex(FUTEX_WAKE_PRIVATE);
  }

private:
  bool try_lock() { return is_held_.exchange(1, std::memory_order_acquire) == 0; }

  [[gnu::noinline]] void wait_for_it() {
    // Holders are mostly done sooner than a thread can fall asleep.
    for (int round = 0; round < 100; ++round) {
      __builtin_ia32_pause();
      if (is_held_.load(std::memory_order_relaxed) == 0 && try_lock())
        return;
    }
    ++sleepers_;
    while (!try_lock())
      futex(FUTEX_WAIT_PRIVATE);
    --sleepers_;
  }

  [[gnu::noinline]] void futex(int operation) {
    // `unlock` has no fence, so it misses a sleeper if its store stays unseen for as long as that
    // one takes to enter the kernel. This limit is then all that is lost.
    const timespec limit{.tv_nsec = 1'000'000};
    const int program_errno = errno;
    syscall(SYS_futex, &is_held_, operation, 1, &limit);
    errno = program_errno;
  }

  std::atomic<int> is_held_{0};
  std::atomic<int> sleepers_{0};
};

} // namespace gangway

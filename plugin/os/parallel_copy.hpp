#pragma once

#include <atomic>
#include <condition_variable>
#include <cstddef>
#include <mutex>
#include <span>
#include <vector>

namespace gangway {

/// How a copy on the host writes its destination.
enum class Stores {
  cached,
  /// They bypass the cache, and so save reading the destination first. Only x86-64 has them.
  non_temporal,
};

/// Threads that share large copies within the host's memory, since one core moves far less than a
/// GPU's link carries. They run only on cores that the process's own threads may use. There is one
/// set for the process, which is never destroyed. Thread-safe.
class ParallelCopy {
public:
  /// With the caller's.
  static constexpr std::size_t most_threads = 8;

  /// Starts the threads at the first call. Null if the process has only one core to itself, and in
  /// a child that was forked since.
  static ParallelCopy *of_process();
  /// Names cores that the process may use, though no thread of it may be there now. It counts only
  /// before the threads are started.
  static void allow_cores(std::span<const int> cores);

  /// The caller takes part, and returns when all bytes have been copied.
  void copy(void *to, const void *from, std::size_t bytes, Stores stores);
  std::size_t threads() const { return threads_; }

private:
  struct Job;

  static void *work(void *self);
  /// Copies the next part of a job, with the lock released meanwhile.
  void copy_part(std::unique_lock<std::mutex> &lock, Job &job);

  std::size_t threads_ = 1;
  std::mutex mutex_;
  std::condition_variable has_job_;
  std::condition_variable has_finished_;
  /// The jobs with parts that no thread has taken.
  std::vector<Job *> jobs_;
  /// Counts the jobs so far, for threads that spin.
  std::atomic<std::size_t> jobs_added_{0};
};

} // namespace gangway

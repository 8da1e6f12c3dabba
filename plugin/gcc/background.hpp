#pragma once

#include "plugin/gcc/convention.hpp"

#include <condition_variable>
#include <functional>
#include <mutex>
#include <vector>

namespace gangway::gcc {

/// A region that is to be run.
struct Job {
  void *region = nullptr;
  void *variables = nullptr;
  Request request;
  /// For a `nowait` region: libgomp's, to be reported complete.
  void *task = nullptr;
};

/// The threads that run one device's `nowait` regions, oldest first. One is started whenever none
/// is free, up to the number of kernels that can overlap. Thread-safe, and never destroyed.
class Background {
public:
  explicit Background(std::function<void(const Job &)> run) : run_(std::move(run)) {}

  /// False if there is no thread to run it, and none can be started.
  bool submit(const Job &job);
  /// Returns when no job is left, or at once on one of its own threads.
  void drain();

private:
  bool start_thread();
  [[noreturn]] void work();

  const std::function<void(const Job &)> run_;
  std::mutex mutex_;
  std::condition_variable has_job_;
  std::condition_variable is_idle_;
  /// Those before `next_` have been taken.
  std::vector<Job> jobs_;
  std::size_t next_ = 0;
  std::size_t unfinished_ = 0;
  std::size_t threads_ = 0;
};

} // namespace gangway::gcc

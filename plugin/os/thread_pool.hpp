#pragma once

#include "plugin/os/forks.hpp"
#include "plugin/os/threads.hpp"

#include <unistd.h>

#include <algorithm>
#include <condition_variable>
#include <functional>
#include <memory>
#include <mutex>
#include <thread>
#include <vector>

namespace gangway {

/// Threads that run `nowait` regions, oldest first. One is started whenever none is free, up to the
/// number of kernels that can overlap. Thread-safe, and never destroyed.
template <class Job, auto start_thread = start_own_thread>
class ThreadPool {
public:
  static constexpr std::size_t most_threads = 8;

  explicit ThreadPool(std::function<void(const Job &)> run) : run_(std::move(run)) {}

  /// False if there is no thread to run it, and none can be started.
  bool submit(const Job &job) {
    {
      const std::scoped_lock lock(mutex_);
      if (unfinished_ >= threads_ && threads_ < most_threads &&
          start_thread("gangway-nowait", work, this))
        ++threads_;
      if (threads_ == 0)
        return false;
      if (2 * next_ >= jobs_.size()) {
        jobs_.erase(jobs_.begin(), jobs_.begin() + static_cast<std::ptrdiff_t>(next_));
        next_ = 0;
      }
      jobs_.push_back(job);
      ++unfinished_;
    }
    has_job_.notify_one();
    return true;
  }

  /// Returns when no job is left or `gives_up` is true, or at once on one of the pool's threads.
  void drain(bool (*gives_up)()) {
    using namespace std::chrono_literals;
    std::unique_lock lock(mutex_);
    const bool is_worker = std::ranges::count(workers_, std::this_thread::get_id()) != 0;
    while (unfinished_ != 0 && !is_worker && !gives_up())
      is_idle_.wait_for(lock, 10ms);
  }

private:
  static void *work(void *self) { return static_cast<ThreadPool *>(self)->take_jobs(); }

  [[noreturn]] void *take_jobs() {
    std::unique_lock lock(mutex_);
    workers_.push_back(std::this_thread::get_id());
    for (;;) {
      has_job_.wait(lock, [&] { return next_ < jobs_.size(); });
      const Job job = jobs_[next_++];
      lock.unlock();
      run_(job);
      lock.lock();
      if (--unfinished_ == 0)
        is_idle_.notify_all();
    }
  }

  const std::function<void(const Job &)> run_;
  std::mutex mutex_;
  std::condition_variable has_job_;
  std::condition_variable is_idle_;
  std::vector<std::thread::id> workers_;
  /// The jobs before `next_` have been taken.
  std::vector<Job> jobs_;
  std::size_t next_ = 0;
  std::size_t unfinished_ = 0;
  std::size_t threads_ = 0;
};

/// The process's one set of threads that call `run`. Null in a forked child, which has none of its
/// parent's threads.
template <class Job, auto run, auto start_thread = start_own_thread>
ThreadPool<Job, start_thread> *process_thread_pool() {
  static auto *const threads = std::make_unique<ThreadPool<Job, start_thread>>(run).release();
  static const pid_t process = process_id();
  return process_id() == process ? threads : nullptr;
}

} // namespace gangway

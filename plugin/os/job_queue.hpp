#pragma once

#include "plugin/status/failure.hpp"

#include <condition_variable>
#include <deque>
#include <functional>
#include <mutex>
#include <optional>

namespace gangway {

/// Jobs that a thread of their own runs in order. The thread starts with the first job, and takes
/// none of the program's signals. After a job has failed, the later ones are dropped and every call
/// gives that failure. Thread-safe.
class JobQueue {
public:
  using Job = std::function<Result<>()>;
  /// A thread that adds more waits for room.
  static constexpr std::size_t most_jobs = 1024;

  JobQueue() = default;
  JobQueue(const JobQueue &) = delete;
  JobQueue &operator=(const JobQueue &) = delete;
  /// Waits for the job that is running, and drops the others.
  ~JobQueue();

  /// Gives the job's number, counted from 1. If no thread can be started, the job is run at once
  /// and its number is 0.
  Result<std::uint64_t> add(Job job);
  /// The number of the last job that has ended.
  Result<std::uint64_t> finished();
  Result<> wait_for(std::uint64_t number);

private:
  void run_jobs();

  std::mutex mutex_;
  std::condition_variable has_job_;
  std::condition_variable has_progress_;
  std::deque<Job> jobs_;
  std::uint64_t added_ = 0;
  std::uint64_t finished_ = 0;
  std::optional<Failure> failure_;
  bool has_thread_ = false;
  bool is_stopping_ = false;
};

} // namespace gangway

#include "plugin/os/job_queue.hpp"

#include "plugin/os/threads.hpp"

namespace gangway {

JobQueue::~JobQueue() {
  std::unique_lock lock(mutex_);
  is_stopping_ = true;
  has_job_.notify_one();
  has_progress_.wait(lock, [&] { return !has_thread_; });
}

Result<std::uint64_t> JobQueue::add(Job job) {
  std::unique_lock lock(mutex_);
  has_progress_.wait(lock, [&] { return jobs_.size() < most_jobs || failure_; });
  if (failure_)
    return std::unexpected(*failure_);
  const auto run = [](void *self) -> void * {
    static_cast<JobQueue *>(self)->run_jobs();
    return nullptr;
  };
  has_thread_ = has_thread_ || start_own_thread("gangway-async", run, this);
  if (!has_thread_) {
    lock.unlock();
    GANGWAY_TRY(job());
    return 0;
  }
  jobs_.push_back(std::move(job));
  has_job_.notify_one();
  return ++added_;
}

Result<std::uint64_t> JobQueue::finished() {
  const std::scoped_lock lock(mutex_);
  if (failure_)
    return std::unexpected(*failure_);
  return finished_;
}

Result<> JobQueue::wait_for(std::uint64_t number) {
  std::unique_lock lock(mutex_);
  has_progress_.wait(lock, [&] { return finished_ >= number || failure_; });
  if (failure_)
    return std::unexpected(*failure_);
  return {};
}

void JobQueue::run_jobs() {
  std::unique_lock lock(mutex_);
  while (!failure_) {
    has_job_.wait(lock, [&] { return !jobs_.empty() || is_stopping_; });
    if (is_stopping_)
      break;
    Job job = std::move(jobs_.front());
    jobs_.pop_front();
    lock.unlock();
    Result<> result = job();
    job = nullptr;
    lock.lock();
    if (result)
      ++finished_;
    else
      failure_ = std::move(result.error());
    has_progress_.notify_all();
  }
  has_thread_ = false;
  has_progress_.notify_all();
}

} // namespace gangway

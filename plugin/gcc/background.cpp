#include "plugin/gcc/background.hpp"

#include "plugin/core/ending.hpp"

#include <pthread.h>

#include <csignal>

namespace gangway::gcc {
namespace {

thread_local bool is_background_thread = false;

} // namespace

bool Background::start_thread() {
  // The thread inherits the mask, and the program's signals are not meant for it.
  sigset_t all;
  sigset_t callers;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &callers);
  pthread_t thread{};
  const int error = pthread_create(
      &thread, nullptr, [](void *self) -> void * { static_cast<Background *>(self)->work(); },
      this);
  pthread_sigmask(SIG_SETMASK, &callers, nullptr);
  if (error != 0)
    return false;
  pthread_setname_np(thread, "gangway-nowait");
  pthread_detach(thread);
  return true;
}

bool Background::submit(const Job &job) {
  {
    const std::scoped_lock lock(mutex_);
    if (unfinished_ >= threads_ && threads_ < Turnstile::most_kernels && start_thread())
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

void Background::work() {
  is_background_thread = true;
  for (std::unique_lock lock(mutex_);;) {
    has_job_.wait(lock, [&] { return next_ < jobs_.size(); });
    const Job job = jobs_[next_++];
    lock.unlock();
    run_(job);
    lock.lock();
    if (--unfinished_ == 0)
      is_idle_.notify_all();
  }
}

void Background::drain() {
  using namespace std::chrono_literals;
  std::unique_lock lock(mutex_);
  // A job that fails never ends.
  while (unfinished_ != 0 && !is_background_thread && !is_doomed())
    is_idle_.wait_for(lock, 10ms);
}

} // namespace gangway::gcc

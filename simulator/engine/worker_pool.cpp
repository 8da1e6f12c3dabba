#include "simulator/engine/worker_pool.hpp"

#include "simulator/engine/driver_thread.hpp"

#include <algorithm>
#include <condition_variable>
#include <system_error>

namespace gangway::simulator {
namespace {

/// Waking a thread takes tens of microseconds, which a launch and a turn must both be worth.
constexpr std::chrono::microseconds longest_time_alone{1000};
constexpr std::chrono::microseconds shared_turn{400};

/// Threads that sleep until they are offered a job.
class HelperThreads {
public:
  using Job = std::function<void(unsigned slot)>;

  /// Calls the job here with slot 0, and with a slot from 1 to `slots` on each helper that wakes
  /// before that call returns. The job must not throw.
  void run(unsigned slots, const Job &job) {
    std::unique_lock lock(mutex_);
    start_threads(slots);
    job_ = &job;
    free_slots_ = slots;
    lock.unlock();
    for (unsigned slot = 0; slot < slots; ++slot)
      offered_.notify_one();
    job(0);
    lock.lock();
    free_slots_ = 0;
    all_done_.wait(lock, [&] { return working_ == 0; });
  }

private:
  void start_threads(unsigned wanted) try {
    for (; started_ < wanted; ++started_)
      start_driver_thread([this] { serve(); });
  } catch (const std::system_error &) {
    // The process is at its limit of threads, and those that it has will do.
    started_ = wanted;
  }

  [[noreturn]] void serve() {
    std::unique_lock lock(mutex_);
    for (;;) {
      offered_.wait(lock, [&] { return free_slots_ != 0; });
      const unsigned slot = free_slots_--;
      const Job &job = *job_;
      ++working_;
      lock.unlock();
      job(slot);
      lock.lock();
      if (--working_ == 0)
        all_done_.notify_one();
    }
  }

  std::mutex mutex_;
  std::condition_variable offered_;
  std::condition_variable all_done_;
  const Job *job_ = nullptr;
  unsigned started_ = 0;
  unsigned free_slots_ = 0;
  unsigned working_ = 0;
};

} // namespace

void WorkerPool::take_turns(std::size_t teams, const Round &round) {
  views_.front().refresh();
  const Clock::time_point start = Clock::now() - time_alone_;
  for (std::size_t team = 0; team < teams; ++team) {
    if (time_alone_ > longest_time_alone && teams - team > 1)
      return share_turns(team, teams, round);
    round(team, views_.front());
    if (threads_ > 1)
      time_alone_ = Clock::now() - start;
  }
}

void WorkerPool::share_turns(std::size_t first, std::size_t teams, const Round &round) {
  static HelperThreads &helpers = *new HelperThreads;
  const auto threads = static_cast<unsigned>(std::min<std::size_t>(threads_, teams - first));
  while (views_.size() < threads)
    views_.push_back(views_.front());
  std::atomic<std::size_t> next = first;
  std::vector<std::exception_ptr> faults(teams);
  helpers.run(threads - 1, [&](unsigned slot) {
    for (std::size_t team = next++; team < teams; team = next++) {
      try {
        const Clock::time_point end = Clock::now() + shared_turn;
        do
          views_[slot].refresh(); // another thread's team may have freed memory
        while (round(team, views_[slot]) && Clock::now() < end);
      } catch (...) {
        faults[team] = std::current_exception();
        next = teams;
      }
    }
  });
  for (const std::exception_ptr &fault : faults)
    if (fault)
      std::rethrow_exception(fault);
}

} // namespace gangway::simulator

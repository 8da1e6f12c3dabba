#pragma once

#include "plugin/core/backend.hpp"
#include "plugin/hsa/library.hpp"

#include <atomic>
#include <chrono>
#include <list>
#include <mutex>

namespace gangway::hsa {

/// What a dispatch packet needs to know of a kernel.
struct KernelCode {
  std::uint64_t object = 0;
  std::uint32_t group_bytes = 0;
  std::uint32_t private_bytes = 0;
};

/// Kernels and copies of one GPU, in order. HSA orders nothing by itself, so each piece of work
/// depends on the completion signal of the one before. Once it has failed, every call gives that
/// failure. Thread-safe.
class Queue {
public:
  static constexpr std::size_t argument_capacity = 4096;

  Queue(const Library &library, hsa_agent_t agent) : library_(library), agent_(agent) {}
  Queue(const Queue &) = delete;
  Queue &operator=(const Queue &) = delete;
  ~Queue() = default;

  /// `arguments` is kernel argument memory of `argument_capacity` bytes.
  Result<> create(std::byte *arguments);
  /// Waits for queued work first.
  Result<> destroy();

  /// The GPU must reach both sides.
  Result<> copy(void *to, const void *from, std::size_t bytes);
  Result<> launch(const KernelCode &kernel, const LaunchShape &shape,
                  std::span<const std::byte> arguments, Attendant *attendant);
  Result<> wait();
  /// Also for those that the program has written to the native queue.
  Result<> wait_for_packets();
  /// As for `Backend::timed`.
  Result<std::shared_ptr<Timer>> timed(const std::function<Result<>()> &add_work);
  hsa_queue_t *native() const { return queue_; }

  /// Runs a blocking call of the runtime's after all queued work, and before any that comes later.
  template <class Call>
  Result<> in_order(Call call) {
    const std::scoped_lock lock(order_mutex_);
    GANGWAY_TRY(wait());
    if (present_timer_ != nullptr) [[unlikely]]
      present_timer_->span.start = TimeSpan::Clock::now();
    return call();
  }

  hsa_agent_t agent() const { return agent_; }
  bool is_busy();
  /// Keeps the first failure. Without `wake`, waiters learn of it at their next timeout.
  void fail(Failure failure, bool wake = true);

private:
  /// It is reset and used again only when no work and no waiter can still read it.
  struct Signal {
    hsa_signal_t handle{};
    int users = 0;
  };
  struct Work {
    Signal *completion = nullptr;
    Signal *dependency = nullptr;
    bool is_kernel = false;
    Attendant *attendant = nullptr;
    std::shared_ptr<KnownTime> timer;
  };

  Result<Work> prepare();
  void record(const Work &work);
  void release(const Work &work);
  Result<> publish(std::span<const hsa_kernel_dispatch_packet_t> packets);
  void await(hsa_signal_t signal);
  Result<> read_times(const Work &work) const;
  void check_copies();
  bool attend();
  Result<> outcome() const;

  const Library &library_;
  const hsa_agent_t agent_;
  hsa_queue_t *queue_ = nullptr;
  std::byte *arguments_ = nullptr;
  std::uint64_t ticks_per_second_ = 0;
  bool is_profiled_ = false;
  /// For the work that the calling thread is adding.
  static inline thread_local KnownTime *present_timer_ = nullptr;

  /// Held while work is submitted. Taken before `mutex_`.
  std::mutex order_mutex_;
  /// Guards what follows. The runtime's callbacks take it, so nothing blocks under it.
  std::mutex mutex_;
  std::list<Signal> signals_;
  std::vector<Work> in_flight_;
  Failure failure_; ///< written once, before `has_failed_`
  std::atomic<bool> has_failed_{false};
};

} // namespace gangway::hsa

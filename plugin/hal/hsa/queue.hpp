#pragma once

#include "plugin/hal/backend.hpp"
#include "plugin/hal/hsa/hardware_queues.hpp"
#include "plugin/hal/hsa/pinned_memory.hpp"
#include "plugin/hal/hsa/pools.hpp"

#include <atomic>
#include <chrono>
#include <list>
#include <mutex>
#include <thread>

namespace gangway::hsa {

/// What a dispatch packet needs to know of a kernel.
struct KernelCode {
  std::uint64_t object = 0;
  std::uint32_t group_bytes = 0;
  std::uint32_t private_bytes = 0;
};

/// Kernels and copies of one GPU, in order. HSA orders nothing by itself, so each piece of work
/// depends on the completion signal of the one before, except that no copy depends on a kernel: it
/// would wait inside a ring that the whole process shares. Such a copy is deferred, and submitted
/// by the thread that sees the kernel end. Once the queue has failed, every call gives that
/// failure. Thread-safe.
class Queue {
public:
  /// The arguments of `hsa_amd_memory_async_copy_rect`.
  struct Rect {
    struct Side {
      hsa_pitched_ptr_t memory;
      hsa_dim3_t offset;
    };
    Side to;
    Side from;
    hsa_dim3_t size;
    hsa_amd_copy_direction_t direction;
  };

  /// A wait spins for `spin_time` before it sleeps.
  Queue(const Library &library, HardwareQueues &hardware, PinnedMemory &pinned, HostPools host,
        std::chrono::microseconds spin_time)
      : library_(library), hardware_(hardware), pinned_(pinned), host_(host),
        spin_time_(spin_time) {}
  Queue(const Queue &) = delete;
  Queue &operator=(const Queue &) = delete;
  ~Queue() = default;

  Result<> create();
  /// Waits for queued work first.
  Result<> destroy();

  /// The host's side must be pinned. Neither waits for a kernel.
  Result<> upload(void *to, const void *from, std::size_t bytes) {
    return copy({to, agent(), from, host_.processor, bytes});
  }
  Result<> download(void *to, const void *from, std::size_t bytes) {
    return copy({to, host_.processor, from, agent(), bytes});
  }
  /// Each GPU must have access to both ranges. It does not wait for a kernel.
  Result<> copy_to_peer(hsa_agent_t peer, void *to, const void *from, std::size_t bytes) {
    return copy({to, peer, from, agent(), bytes});
  }
  /// It waits for the queue's kernel, and then queues the copy.
  Result<> copy_rect(const Rect &rect);
  Result<> launch(const KernelCode &kernel, const LaunchShape &shape,
                  std::span<const std::byte> arguments, HostRpc *host_rpc);
  Result<> wait(std::chrono::microseconds spin_time);
  Result<> wait() { return wait(spin_time_); }
  /// Waits only if the queue has a kernel.
  Result<> wait_for_kernel() { return has_kernel() ? wait() : outcome(); }
  /// A wait that also covers the packets that the program has written to the native queue.
  Result<> wait_for_packets();
  /// Calls `add_work`, which adds one piece of work, and times that. One thread at a time.
  Result<std::shared_ptr<Timer>> timed(const std::function<Result<>()> &add_work);
  /// A hardware queue for the program alone, made at the first call. If none can be had, it is null
  /// and this queue has failed.
  hsa_queue_t *native();

  /// Runs a blocking call of the runtime's after all queued work, and before any that comes later.
  template <class Call>
  Result<> in_order(Call call) {
    const Lock order = GANGWAY_TRY(lock_after_kernel(spin_time_));
    GANGWAY_TRY(wait_for_submitted(spin_time_));
    if (const std::shared_ptr<KnownTime> timer = timer_for_new_work())
      timer->span.start = TimeSpan::Clock::now();
    return call();
  }

  hsa_agent_t agent() const { return hardware_.agent(); }
  bool is_busy();
  /// Keeps the first failure. Without `wake`, waiters learn of it at their next timeout.
  void fail(Failure failure, bool wake = true);

private:
  using Lock = std::unique_lock<std::mutex>;
  using Duration = std::chrono::microseconds;

  /// A completion signal, which is used again only when no work and no waiter can still read it.
  struct Signal {
    hsa_signal_t handle{};
    int users = 0;
  };
  struct Work {
    Signal *completion = nullptr;
    Signal *dependency = nullptr;
    /// Null for a copy.
    HardwareQueue *hardware = nullptr;
    bool is_kernel = false;
    HostRpc *host_rpc = nullptr;
    std::shared_ptr<KnownTime> timer;
  };
  /// The agents choose the ring: there is one for each direction.
  struct Copy {
    void *to;
    hsa_agent_t to_agent;
    const void *from;
    hsa_agent_t from_agent;
    std::size_t bytes;
    std::shared_ptr<KnownTime> timer;
  };

  std::shared_ptr<KnownTime> timer_for_new_work() const;
  Result<Work> prepare(std::shared_ptr<KnownTime> timer);
  void record(const Work &work);
  void release(const Work &work);
  void abandon(const Work &work);
  Result<> copy(Copy copy);
  Result<> submit(const Copy &copy);
  Result<> submit_deferred();
  Result<> reserve_arguments(std::size_t bytes);
  bool has_kernel();
  Result<Lock> lock_after_kernel(Duration spin_time);
  Result<> wait_for_submitted(Duration spin_time);
  void await(hsa_signal_t signal, Duration spin_time);
  Result<> read_times(const Work &work) const;
  void check_copies();
  void check_hardware();
  bool serve_rpc();
  Result<> outcome() const;

  const Library &library_;
  HardwareQueues &hardware_;
  PinnedMemory &pinned_;
  const HostPools host_;
  const Duration spin_time_;
  std::uint64_t ticks_per_second_ = 0;
  std::atomic<bool> times_copies_{false};
  /// The thread that is inside `timed`, and the timer for the work that it adds.
  std::atomic<std::thread::id> timing_thread_;
  std::shared_ptr<KnownTime> timer_;

  /// Held while work is submitted, and never during a wait for a kernel. Taken before `mutex_`.
  std::mutex order_mutex_;
  /// These three are guarded by `order_mutex_`.
  std::span<std::byte> arguments_;
  std::vector<Copy> deferred_;
  HardwareQueue *programs_queue_ = nullptr;
  /// False once all deferred copies are in flight.
  std::atomic<bool> has_deferred_{false};
  /// Guards what follows. The runtime's callbacks take it, so nothing blocks under it.
  std::mutex mutex_;
  std::list<Signal> signals_;
  std::vector<Work> in_flight_;
  Failure failure_; ///< written once, before `has_failed_`
  std::atomic<bool> has_failed_{false};
};

} // namespace gangway::hsa

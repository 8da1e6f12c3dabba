/// A GPU's AQL queues. Each takes one of the few slots that all processes on the GPU share, and a
/// save area of up to hundreds of MiB, so one is made only when a kernel or the program needs it.
#pragma once

#include "plugin/hal/hsa/library.hpp"

#include <atomic>
#include <list>
#include <mutex>
#include <span>

namespace gangway::hsa {

/// One `hsa_queue_t`. It belongs to a HardwareQueues. Thread-safe.
class HardwareQueue {
public:
  explicit HardwareQueue(const Library &library) : library_(library) {}

  hsa_queue_t *native() const { return queue_; }
  /// Writes the packets to consecutive slots, and rings the doorbell once.
  Result<> publish(std::span<const hsa_kernel_dispatch_packet_t> packets);
  /// Call when the kernel for which it was borrowed has ended.
  void give_back() { --kernels_; }

  /// What the error callback got. After an error no packet of this queue completes.
  hsa_status_t error() const { return error_; }
  Failure failure() const;

private:
  friend class HardwareQueues;

  const Library &library_;
  hsa_queue_t *queue_ = nullptr;
  std::atomic<int> kernels_{0};
  std::atomic<hsa_status_t> error_{HSA_STATUS_SUCCESS};
  bool is_profiled_ = false;
};

/// The hardware queues of one GPU, which live until `close`. Thread-safe.
class HardwareQueues {
public:
  /// `limit` bounds those for Gangway's own kernels.
  HardwareQueues(const Library &library, hsa_agent_t agent, unsigned limit)
      : library_(library), agent_(agent), limit_(limit) {}

  hsa_agent_t agent() const { return agent_; }
  /// Makes the first.
  Result<> open();
  Result<> close();

  /// Lends one kernel an idle queue, or else a new one, or else the least busy. It never waits.
  Result<HardwareQueue *> borrow(bool is_timed);
  /// No kernel of Gangway's goes into this one.
  Result<HardwareQueue *> make_for_program();

private:
  Result<HardwareQueue *> add_to(std::list<HardwareQueue> &queues);

  const Library &library_;
  const hsa_agent_t agent_;
  std::mutex mutex_;
  std::size_t limit_;
  std::list<HardwareQueue> for_kernels_;
  std::list<HardwareQueue> for_program_;
};

} // namespace gangway::hsa

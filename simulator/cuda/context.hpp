#pragma once

#include "simulator/api/cuda.hpp"
#include "simulator/engine/scheduler.hpp"
#include "simulator/ptx/builtins.hpp"

#include <atomic>
#include <list>
#include <set>
#include <thread>

namespace gangway::simulator::cuda {

/// A new context has this much local memory for each thread.
inline constexpr std::uint64_t default_stack_bytes = 1024;
inline constexpr std::uint64_t default_heap_bytes = 8 << 20;

/// One queue of work. Guarded by the driver's lock.
struct Queue {
  bool blocking = true;
  std::size_t hardware_queue = 0;
  bool destroyed = false;
  Ticket last;
};

/// A context: its queues and their implicit order, the error that stays set, and what it does for
/// running kernels. Queued work holds it alive. The queues, the limits and the public fields are
/// guarded by the driver's lock; the rest is also used by running work, and is thread-safe.
class Context final : public std::enable_shared_from_this<Context> {
public:
  Context(CUdevice ordinal, unsigned long long number, unsigned hardware_queues,
          AddressSpace &memory, Scheduler &scheduler)
      : device(ordinal), id(number), runtime(memory, this, default_heap_bytes),
        scheduler_(scheduler), hardware_queues_(hardware_queues) {}

  const CUdevice device;
  const unsigned long long id;
  bool destroyed = false;
  std::uint64_t allocated_bytes = 0;
  /// Asynchronous copies to pageable memory that may be unfinished.
  std::vector<Ticket> pageable_downloads;
  /// The ids of the contexts whose memory this one has been given access to.
  std::set<unsigned long long> peers;
  /// Serves kernels' printf and malloc. It has a lock of its own.
  ptx::DeviceRuntime runtime;

  std::shared_ptr<Queue> legacy_queue() const { return legacy_; }
  std::shared_ptr<Queue> this_threads_queue();
  std::shared_ptr<Queue> create_queue(bool blocking);
  /// What new work in this queue must follow.
  std::vector<Ticket> predecessors(const Queue &queue);
  std::vector<Ticket> all_work() const;
  /// The step is dropped, even half done, once the context has failed.
  Ticket enqueue(Queue &queue, Scheduler::Step step, const Ticket &also_after = nullptr,
                 Scheduler::Kind kind = Scheduler::Kind::transfer);
  void enqueue_callback(Queue &queue, std::function<void(CUresult)> callback);

  CUresult error() const { return error_.load(); }
  /// Only the first failure counts, and only its report is printed.
  void fail(CUresult code, std::string_view report = {});

  std::size_t limit(CUenum which) const { return limits_.at(which); }
  /// False if kernels already rely on the old value.
  bool set_limit(CUenum which, std::size_t value);

private:
  /// Streams share these. Work starts in the order of submission, so a piece that waits for
  /// something holds up the other streams' work behind it. One that is running does not.
  struct HardwareQueue {
    const Queue *last_stream = nullptr;
    std::vector<Ticket> last_waits_for;
  };

  /// Adds to `after` what holds up the queue's hardware queue.
  void take_place_in_hardware(const Queue &queue, std::vector<Ticket> &after);

  Scheduler &scheduler_;
  std::shared_ptr<Queue> legacy_ = std::make_shared<Queue>();
  std::list<std::shared_ptr<Queue>> queues_;
  std::map<std::thread::id, std::shared_ptr<Queue>> per_thread_queues_;
  std::vector<HardwareQueue> hardware_queues_;
  std::size_t queues_made_ = 0;
  std::atomic<CUresult> error_{CUDA_SUCCESS};
  std::mutex mutex_;
  std::array<std::size_t, 3> limits_{default_stack_bytes, 1 << 20, default_heap_bytes};
};

} // namespace gangway::simulator::cuda

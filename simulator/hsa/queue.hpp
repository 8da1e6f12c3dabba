#pragma once

#include "simulator/hsa/work.hpp"

#include <hsa/amd_hsa_queue.h>

namespace gangway::simulator::hsa {

/// An AQL queue: the ring that the program fills, and the packet processor that reads it. Its
/// packets hold it alive. Guarded by the driver's lock.
class Queue : public std::enable_shared_from_this<Queue> {
public:
  using Callback = void (*)(hsa_status_t, hsa_queue_t *, void *);

  Queue(Driver &driver, Agent &gpu, std::uint32_t size, hsa_queue_type32_t type, Callback callback,
        void *data);
  Queue(const Queue &) = delete;
  Queue &operator=(const Queue &) = delete;
  ~Queue();

  /// Kernels read it too.
  amd_queue_t &descriptor() const { return *reinterpret_cast<amd_queue_t *>(memory_.start); }
  /// Takes the valid packets up to this index. Nothing else makes it look at the ring.
  void ring(std::uint64_t index);
  /// Starts the oldest packet if a producer is waiting for a slot.
  std::uint64_t poll_read_index();
  /// A clause that says why a packet in the ring is not being run, or nothing.
  std::string describe_stall() const;

  /// The call of the error callback, if there is one.
  const Ticket &error_report() const { return error_report_; }
  /// Ends the process in the cases in which ROCr would wait for ever.
  void abort_unless_closable(std::string_view call) const;
  /// Unfinished packets are dropped.
  void close();

  bool is_profiled = false;

private:
  class Packet;
  /// Any packet has this one's size, header and completion signal.
  using PacketSlot = hsa_kernel_dispatch_packet_t;
  struct Taken {
    PacketSlot contents;
    Ticket ticket;
  };

  PacketSlot &slot(std::uint64_t index) const;
  bool is_published(std::uint64_t index) const;
  std::uint64_t next_index() const { return descriptor().read_dispatch_id + taken_.size(); }
  bool is_stopped() const { return stopped_ || gpu_.halted; }
  void take_packet();
  void free_slots_through(std::uint64_t index);
  void fail_packet(std::uint64_t index, const ExplainedRefusal &refusal);
  void fail(int code, std::string_view report);

  Driver &driver_;
  Agent &gpu_;
  Callback callback_;
  void *callback_data_;
  const std::uint32_t size_;
  const bool has_one_producer_;
  Range memory_;
  std::uint64_t doorbell_ = 0;
  /// One past the highest index that was rung.
  std::uint64_t rung_ = 0;
  /// The packets from the read index on, as they were when the doorbell announced them.
  std::deque<Taken> taken_;
  /// What every new packet follows, and what one with the barrier bit follows.
  std::vector<Ticket> before_any_;
  std::vector<Ticket> before_barrier_;
  unsigned scope_since_host_ = HSA_FENCE_SCOPE_NONE;
  /// A kernel whose writes to host memory no system-scope release has followed.
  std::string unreleased_writer_;
  bool stopped_ = false;
  bool had_memory_fault_ = false;
  Ticket error_report_;
};

} // namespace gangway::simulator::hsa

#pragma once

#include "simulator/amdgpu/dispatch.hpp"
#include "simulator/driver/running_kernel.hpp"
#include "simulator/hsa/fences.hpp"

#include <set>

namespace gangway::simulator::hsa {

/// The kernel of one dispatch packet: the checks of the packet's fields, and the kernel's rights to
/// memory. Used by the thread that runs queued work, with the driver's lock unless stated.
class KernelRun {
public:
  /// Throws ExplainedRefusal, with the code that the queue's callback is to get.
  KernelRun(Driver &driver, const Reader &reader, const hsa_kernel_dispatch_packet_t &packet,
            const hsa_queue_t &queue, std::uint64_t index);
  KernelRun(const KernelRun &) = delete;
  KernelRun &operator=(const KernelRun &) = delete;
  ~KernelRun();

  std::string name() const;
  bool is_loaded() const;
  /// Runs for a moment, without the lock. True once the kernel has ended. Throws KernelFault.
  bool step() { return running_.step(); }
  /// Whether the fault was a read that lacked a fence.
  bool lacked_fence() const { return !missing_fences_.empty(); }
  /// Marks the memory that the kernel wrote. True if any of it is the host's.
  bool record_writes();

private:
  const char *refusal_of(const Range &range, bool writing);

  Driver &driver_;
  Reader reader_;
  std::shared_ptr<const ExecutableSymbol> kernel_;
  std::uint64_t packet_copy_ = 0; ///< its address; 0 if the kernel is skipped
  RunningKernel running_;
  /// Guards all below while the kernel takes a step, on several threads.
  std::mutex rights_mutex_;
  /// The starts of the ranges that it may read and write, as of this generation of memory.
  std::array<std::set<std::uint64_t>, 2> granted_;
  std::uint64_t generation_ = 0;
  std::set<std::uint64_t> written_;
  std::set<std::string> missing_fences_;
};

} // namespace gangway::simulator::hsa

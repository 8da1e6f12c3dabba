#pragma once

#include "plugin/device/transfer_engine.hpp"

namespace gangway {

/// All that one launch of a kernel needs. The front end makes it, and keeps what it points to.
struct Launch {
  LaunchShape shape;
  /// A smaller shape would do, so `retry` is a possible verdict.
  bool can_shrink = false;
  /// The kernel's parameters. The launcher adds the scratch memory's address to some of them.
  std::span<std::uint64_t> arguments;
  /// Device memory that only this launch uses.
  std::size_t scratch_bytes = 0;
  /// One bit for each argument that is an offset in the scratch memory.
  unsigned scratch_arguments = 0;
  HostRpc *host_rpc = nullptr;
  SharedState shared_state;
  /// The program's own threads go on meanwhile, and may need the processor.
  bool in_background = false;
  /// The kernel waits for copies that its `host_rpc` makes. It runs alone.
  bool needs_copies = false;
  /// The kernel may use up what all kernels of the device share, such as its heap.
  bool runs_alone = false;
  /// For a driver that checks accesses: the stacks, which start at an offset in the scratch memory.
  std::optional<StackLayout> stacks;
};

/// Runs kernels on one device, and tries a launch again that found too little memory or was too
/// large. Owned by the Device. Thread-safe: kernels from several threads overlap, each in a queue
/// of its own.
class Launcher {
public:
  /// Gives the first launch for null, and for a failure a smaller one than it gave last.
  using Plan = std::function<Launch(const Failure *)>;

  Launcher(DeviceContext &device, QueuePool &queues, Allocator &allocator,
           TransferEngine &transfers)
      : device_(device), queues_(queues), allocator_(allocator), transfers_(transfers) {}

  /// Returns when the kernel has ended.
  Result<> run(Kernel &kernel, const Plan &plan, Region *region);
  Result<> run(Kernel &kernel, const Launch &launch, Region *region = nullptr) {
    return run(kernel, [&](const Failure *) { return launch; }, region);
  }
  /// Only queues a kernel, in a queue of the program's. Call it attached. The launch may have no
  /// scratch memory, host RPC or shared state.
  Result<> enqueue(QueueHandle queue, const Kernel &kernel, const Launch &launch);

private:
  Result<DevicePointer> enter(DeviceLock &lock, PendingLaunch &pending);
  Result<> launch_and_wait(DeviceLock &lock, PendingLaunch &pending, const Launch &launch,
                           Region *region);
  bool trim_may_help(const Failure &failure, const PendingLaunch &pending);
  /// `should_trim` comes in as "may", and goes out as "must, before a retry".
  Result<> run_once(Kernel &kernel, const Launch &launch, Region *region, bool &should_trim);

  DeviceContext &device_;
  QueuePool &queues_;
  Allocator &allocator_;
  TransferEngine &transfers_;
};

} // namespace gangway

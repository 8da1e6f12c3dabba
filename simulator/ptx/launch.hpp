#pragma once

#include "simulator/engine/crew.hpp"
#include "simulator/engine/progress_watch.hpp"
#include "simulator/ptx/block.hpp"
#include "simulator/ptx/program.hpp"

#include <chrono>
#include <memory>

namespace gangway::simulator::ptx {

struct LaunchRequest {
  Function *kernel;
  Triple grid;
  Triple block;
  std::uint32_t dynamic_shared_bytes;
  /// The kernel's parameters, in slots.
  std::vector<std::uint64_t> parameters;
  /// How many blocks the device holds at once.
  std::size_t resident_blocks;
  std::chrono::seconds stuck_after;
  unsigned host_threads = 1;
  /// All those of the context, since a kernel may call into any.
  std::vector<std::shared_ptr<Program>> programs;
};

/// One run of a kernel. Blocks start in order, and the resident ones take turns, because any warp
/// may spin on memory that another will write. Used by one thread at a time.
class Launch {
public:
  Launch(LaunchRequest request, Services &services, const MemoryView &memory);

  /// Runs for a moment; true once the kernel has ended. Throws KernelFault.
  bool step();

private:
  bool run_round();
  void watch_for_spinning();

  LaunchRequest request_;
  Services &services_;
  Crew crew_;
  std::uint64_t next_block_ = 0;
  std::vector<std::unique_ptr<Block>> resident_;
  ProgressWatch progress_;
};

} // namespace gangway::simulator::ptx

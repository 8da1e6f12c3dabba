/// The sample kernels for AMD GPUs, and something for them to work on.
#pragma once

#include "tests/hsa_harness/assembler.hpp"
#include "tests/hsa_harness/runtime.hpp"

namespace gangway::harness::hsa {

/// The kernels of any::Lanes, under the same names but `give_up` for the trap; `large`, which wants
/// 256 vector registers and 1 KiB each of group and private memory; and the variable `numbers`.
extern const std::string sample_source;

class Bench {
public:
  explicit Bench(std::size_t ordinal = 0);

  /// Makes a packet with arguments of its own, which stay untouched for the next thousand packets.
  Packet kernel(const std::string &name, std::uint64_t first, std::uint64_t second,
                hsa_signal_t completion, Order order = {});
  Packet append(std::uint64_t word, std::uint32_t digit, hsa_signal_t completion = {},
                Order order = {}) {
    return kernel("append", word, digit, completion, order);
  }
  /// Between any two of host memory and this GPU's.
  hsa_status_t copy(const void *to, const void *from, hsa_signal_t completion,
                    const std::vector<hsa_signal_t> &dependencies = {},
                    std::size_t bytes = 4) const;

  /// Waits for the signal, the queue's error or a system event. A memory fault gives the code
  /// MEMORY_FAULT, a reset FATAL, and a negative signal the generic error.
  static int outcome(const Queue &queue, hsa_signal_t signal);
  /// Gives the packet a signal, submits it and waits for its outcome.
  int run(Packet packet);

  const System &system = use_runtime();
  const hsa_agent_t gpu;
  const Executable code{gpu, assemble(sample_source, name_of(gpu))};
  const Memory pinned{system.fine_pool, 64, {gpu}};
  const Memory memory{pool_of(gpu), 64};
  const Queue queue{gpu};

private:
  static constexpr std::size_t argument_slots = 1024;

  const Memory arguments_{system.kernarg_pool, argument_slots * 16, {gpu}};
  std::size_t launches_ = 0;
};

} // namespace gangway::harness::hsa

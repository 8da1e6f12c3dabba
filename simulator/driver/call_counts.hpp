#pragma once

#include "simulator/engine/execution_counts.hpp"
#include "simulator/engine/observer.hpp"

#include <atomic>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

namespace gangway::simulator {

/// How often each of a driver's calls was made, for GANGWAY_SIM_CALL_COUNTS. The file is emptied at
/// the start and added to at the end, so that two drivers in one process can share it. Owned by
/// the driver. Thread-safe.
class CallCounts final : public Observer {
public:
  /// A kernel is in progress for as long as this lives.
  class Kernel {
  public:
    explicit Kernel(CallCounts &counts);
    Kernel(const Kernel &) = delete;
    Kernel &operator=(const Kernel &) = delete;
    ~Kernel() { --counts_.kernels_; }

  private:
    CallCounts &counts_;
  };

  /// Without a path, it only counts.
  CallCounts(std::span<const std::string_view> names, std::string path);

  /// Counts a call, and returns which occurrence of it this is, from 1.
  std::uint64_t count(std::size_t call) { return ++counts_[call]; }
  /// Counts a call at which a real driver may keep the host waiting.
  void count_wait() { ++waits_; }
  void on_copy(const CopyEvent &copy) override {
    if (copy.from_device != copy.to_device)
      (copy.to_device ? bytes_to_device_ : bytes_from_device_) += copy.bytes;
  }
  void count_peer_copy(std::uint64_t bytes) { bytes_between_devices_ += bytes; }
  /// Counts a call at which a real driver would pin pages of the program's own memory.
  void count_host_pin() { ++host_pins_; }
  unsigned kernels_in_progress() const { return kernels_; }
  void write() const;

  /// Only the PTX interpreter adds to these.
  ExecutionTotals execution;

private:
  std::span<const std::string_view> names_;
  std::string path_;
  std::vector<std::atomic<std::uint64_t>> counts_;
  std::atomic<std::uint64_t> waits_{0};
  std::atomic<std::uint64_t> bytes_to_device_{0};
  std::atomic<std::uint64_t> bytes_from_device_{0};
  std::atomic<std::uint64_t> bytes_between_devices_{0};
  std::atomic<std::uint64_t> host_pins_{0};
  std::atomic<unsigned> kernels_{0};
  std::atomic<unsigned> most_kernels_{0};
};

} // namespace gangway::simulator

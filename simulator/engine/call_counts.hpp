#pragma once

#include <atomic>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

namespace gangway::simulator {

/// How often each of a driver's calls was made, for GANGWAY_SIM_CALL_COUNTS. The file is emptied at
/// the start and added to at the end, so that two drivers in one process can share it. Thread-safe.
class CallCounts {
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

  /// Which occurrence of the call this is, from 1.
  std::uint64_t count(std::size_t call) { return ++counts_[call]; }
  /// One more call at which a real driver may keep the host waiting.
  void count_wait() { ++waits_; }
  void count_copy(bool from_device, bool to_device, std::uint64_t bytes) {
    if (from_device != to_device)
      (to_device ? bytes_to_device_ : bytes_from_device_) += bytes;
  }
  unsigned kernels_in_progress() const { return kernels_; }
  void write() const;

private:
  std::span<const std::string_view> names_;
  std::string path_;
  std::vector<std::atomic<std::uint64_t>> counts_;
  std::atomic<std::uint64_t> waits_{0};
  std::atomic<std::uint64_t> bytes_to_device_{0};
  std::atomic<std::uint64_t> bytes_from_device_{0};
  std::atomic<unsigned> kernels_{0};
  std::atomic<unsigned> most_kernels_{0};
};

} // namespace gangway::simulator

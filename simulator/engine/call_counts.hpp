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
  /// Without a path, it only counts.
  CallCounts(std::span<const std::string_view> names, std::string path);

  /// Which occurrence of the call this is, from 1.
  std::uint64_t count(std::size_t call) { return ++counts_[call]; }
  /// One more call at which a real driver may keep the host waiting.
  void count_wait() { ++waits_; }
  void write() const;

private:
  std::span<const std::string_view> names_;
  std::string path_;
  std::vector<std::atomic<std::uint64_t>> counts_;
  std::atomic<std::uint64_t> waits_{0};
};

} // namespace gangway::simulator

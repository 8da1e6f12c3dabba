#pragma once

#include "simulator/check/labels.hpp"
#include "simulator/engine/kernel_fault.hpp"

namespace gangway::simulator {

/// One mistake of the program's, as `--check` reports it.
struct Finding {
  enum class Kind { unmapped, overrun, freed, unwritten, misaligned, stack_overflow, deadlock };

  Kind kind;
  std::string kernel;
  FaultLocation location;
  std::uint64_t address = 0;
  std::optional<Labels::Data> nearest;
  /// The address is one of the host's, and `nearest` is so by its original.
  bool is_on_host = false;

  std::string report() const;
};

/// What a driver's checks have found. Each is printed once, and its repeats are counted. Once there
/// is one, the process does not exit with 0. Owned by the Checker. Thread-safe.
class Findings {
public:
  using Count = std::atomic<std::uint64_t>;

  /// Records a finding, and gives the count of its occurrences, which the caller raises for further
  /// ones.
  Count &add(const Finding &finding);
  /// Prints the repeats since it was last called.
  void sum_up();

private:
  struct Entry {
    std::string title;
    Count count{0};
    std::uint64_t told = 0;
  };

  std::mutex mutex_;
  std::map<std::string, Entry> entries_;
};

} // namespace gangway::simulator

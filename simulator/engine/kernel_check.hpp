#pragma once

#include "simulator/engine/findings.hpp"

#include <chrono>
#include <functional>

namespace gangway::simulator {

/// What a driver needs for `--check`. It does nothing unless it is wanted.
struct Checks {
  Checks(AddressSpace &space, bool wanted);

  AddressSpace &memory;
  const bool are_wanted;
  Labels labels;
  Findings findings;
};

/// Each driver's library defines it, for label_calls.cpp.
Checks &checks_of_this_driver();

/// An instruction and the lane that runs it, for any instruction set.
struct Culprit {
  const void *instruction;
  /// It is costly, and is called only for an instruction's first finding. It leaves out `what`.
  std::function<Scene()> describe;
};

/// Observes one launch. A kernel goes on after a stray access, so that one run shows all that it
/// does wrong, and fails at its end. One that only reads junk does not fail. Thread-safe.
class KernelCheck {
public:
  KernelCheck(Checks &checks, std::string kernel) : checks_(checks), kernel_(std::move(kernel)) {}

  Labels &labels() { return checks_.labels; }
  /// Takes a step of the kernel, and gives its answer. Throws KernelFault.
  bool supervise(const std::function<bool()> &step);

  struct Access {
    std::uint64_t address;
    unsigned bytes;
    bool writes;

    std::string text() const;
  };
  void note_stray(const Access &access, const Culprit &culprit);
  void note_unwritten(const Access &access, const Culprit &culprit);

private:
  using Clock = std::chrono::steady_clock;

  void note(const Access &access, const Culprit &culprit, bool is_stray);
  void note(const KernelFault &fault);
  void classify_stray(Finding &finding) const;

  Checks &checks_;
  const std::string kernel_;
  std::mutex mutex_;
  std::map<std::pair<const void *, bool>, Findings::Count *> counts_;
  std::optional<Clock::time_point> first_stray_time_;
  std::uint64_t first_stray_ = 0;
};

} // namespace gangway::simulator

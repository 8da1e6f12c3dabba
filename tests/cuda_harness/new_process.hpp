/// For tests that need a driver that has not started, or that leave it unusable.
#pragma once

#include <functional>
#include <string>
#include <vector>

namespace gangway::harness {

struct Process {
  /// Settings such as "NAME=value", added to the environment.
  std::vector<std::string> environment;
  /// Texts that the process must write to standard error.
  std::vector<std::string> reports;
  /// And texts that it must not.
  std::vector<std::string> not_reported;
  /// The process must end with SIGABRT before `body` returns.
  bool aborts = false;
};

/// A harness defines one of these, to have its driver opened before each `body`.
struct OpenedInNewProcesses {
  explicit OpenedInNewProcesses(void (*open)());
};

/// Runs `body` in a new copy of this program, with the driver opened but not started. The current
/// test fails if `body` fails, crashes or hangs. The copy runs the test from its start, so a test
/// that calls this must use the driver nowhere else. It may call this several times.
void in_new_process(const Process &process, const std::function<void()> &body);

inline void in_new_process(const std::function<void()> &body) { in_new_process({}, body); }

} // namespace gangway::harness

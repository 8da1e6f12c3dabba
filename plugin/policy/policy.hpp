/// The one place that decides between going on, the host, and a fatal error. docs/policy.md has the
/// table in words.
#pragma once

#include "plugin/policy/overrides.hpp"

namespace gangway {

/// What the place of a failure knows. The policy decides from this and the cause.
struct ErrorContext {
  Step step = Step::start;
  /// The host has the current copy of all data, and the host can do the device's work.
  bool host_can_take_over = true;
  /// The call gives codes such as "not ready" in normal use.
  bool answer_expected = false;
  /// The call served an optimisation, which can be done without.
  bool optional = false;
  /// A retry was the verdict before, and did not help.
  bool retried = false;
  /// Gangway chose the launch's shape, and can choose a smaller one.
  bool can_shrink = false;
  bool exiting = false;
  /// This is a forked child of the process that started the driver.
  bool forked = false;
  /// The machine has a GPU of this vendor that the user has not hidden.
  bool gpu_in_machine = false;
  /// The program may have no host versions of its regions, and can't be told from one that has. A
  /// failed load then moves to the host only on an override's word.
  bool host_versions_may_be_missing = false;
  /// Why the host can't take over. The report has it, if that alone makes the failure fatal.
  std::string_view host_obstacle;
};

/// A pure function. Whatever the overrides say, work moves to the host only up to the step `load`,
/// and only if the host can take over.
Verdict decide(const Failure &failure, const ErrorContext &context,
               const Overrides &overrides = {});

/// For a failure whose verdict is fatal: whether the device is lost, so that all later calls fail
/// alike. `is_shutting_down` says that the process has begun to close its devices.
bool loses_device(const Failure &failure, bool is_shutting_down);

/// For a failed allocation that the program itself asked for: whether the program gets NULL, in
/// place of a fatal error. It may have a use for that answer, and the device is sound.
bool returns_null(const Failure &failure);

/// Whether the call or the code shows that the driver never started in this process.
bool is_failure_to_start(const Failure &failure);

/// For a call that the program made itself, which Gangway can't repeat and of whose data it knows
/// nothing. It sets the context's step. The verdict is never `retry`.
Verdict decide_programs_call(const Failure &failure, ErrorContext context,
                             const Overrides &overrides = {});

} // namespace gangway

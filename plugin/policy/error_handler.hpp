#pragma once

#include "plugin/policy/policy.hpp"

#include <sys/types.h>

namespace gangway {

/// Puts failures before the policy, and carries out the verdicts that need no face: `retry` and
/// `proceed`. Immutable, and made by the process that starts the driver.
class ErrorHandler {
public:
  explicit ErrorHandler(Overrides overrides);

  /// Sets the failure's step and verdict, unless it has them already.
  Verdict rule(Failure &failure, ErrorContext context) const;
  /// The failure with its verdict, to be returned.
  std::unexpected<Failure> refuse(Failure failure, ErrorContext context) const {
    rule(failure, context);
    return std::unexpected(std::move(failure));
  }
  bool in_forked_child() const;

  /// Runs the operation until it succeeds or has a verdict other than `retry`. `make_room` runs
  /// before the retry of a failure for lack of memory.
  template <class Operation, class MakeRoom>
  auto attempt(ErrorContext context, Operation operation, MakeRoom make_room) const
      -> decltype(operation()) {
    for (int retries = 0;; ++retries) {
      auto result = operation();
      if (result) [[likely]]
        return result;
      Failure &failure = result.error();
      context.retried = retries >= retries_for(failure);
      if (failure.verdict || rule(failure, context) != Verdict::retry ||
          context.step == Step::launch)
        return result;
      prepare_retry(failure, retries);
      if (failure.cause == Cause::out_of_memory)
        GANGWAY_TRY(make_room());
    }
  }

  template <class Operation>
  auto attempt(ErrorContext context, Operation operation) const {
    return attempt(context, operation, [] { return Result<>{}; });
  }

private:
  static int retries_for(const Failure &failure);
  static void prepare_retry(const Failure &failure, int retries);

  Overrides overrides_;
  pid_t process_;
};

/// The program may have a use for such a refusal, and the device is sound.
inline bool lacks_memory(const Failure &failure) {
  return failure.cause == Cause::out_of_memory || failure.cause == Cause::too_large;
}

/// Success, if the verdict was `proceed`.
inline Result<> unless_ignored(Result<> result) {
  return !result && result.error().verdict == Verdict::proceed ? Result<>{} : std::move(result);
}

} // namespace gangway

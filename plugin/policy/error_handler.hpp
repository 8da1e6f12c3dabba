#pragma once

#include "plugin/policy/policy.hpp"

namespace gangway {

/// Gives each failure its context and the policy's verdict, once, and carries out the verdicts that
/// need no front end: `retry` and `proceed`. Each front end owns one. Immutable.
class ErrorHandler {
public:
  explicit ErrorHandler(Overrides overrides) : overrides_(std::move(overrides)) {}

  /// Sets the failure's step and verdict, unless it has them already.
  Verdict rule(Failure &failure, ErrorContext context) const;
  /// The failure with its verdict, to be returned.
  std::unexpected<Failure> refuse(Failure failure, const ErrorContext &context) const {
    rule(failure, context);
    return std::unexpected(std::move(failure));
  }

  /// The plugin's one retry loop: runs the operation until it succeeds or has a verdict other than
  /// `retry`. Before each retry `recover` gets the failure, and may free memory or shrink a launch.
  template <class Operation, class Recover>
  auto attempt(ErrorContext context, Operation operation, Recover recover) const
      -> decltype(operation()) {
    for (int retries = 0;; ++retries) {
      auto result = operation();
      if (result)
        return result;
      Failure &failure = result.error();
      context.retried = retries >= retries_for(failure);
      if (rule(failure, context) != Verdict::retry)
        return result;
      if (failure.step != Step::launch)
        back_off(failure, retries);
      GANGWAY_TRY(recover(failure));
    }
  }
  template <class Operation>
  auto attempt(const ErrorContext &context, Operation operation) const {
    return attempt(context, operation, [](const Failure &) { return Result<>{}; });
  }

private:
  static int retries_for(const Failure &failure);
  static void back_off(const Failure &failure, int retries);

  Overrides overrides_;
};

/// Turns a failure whose verdict is `proceed` into success, with a null value if there is one.
template <class T>
Result<T> unless_ignored(Result<T> result) {
  return !result && result.error().verdict == Verdict::proceed ? Result<T>{} : std::move(result);
}

} // namespace gangway

#include "plugin/policy/error_handler.hpp"

#include "plugin/os/forks.hpp"
#include "plugin/os/log.hpp"

#include <chrono>
#include <thread>

namespace gangway {

Verdict ErrorHandler::rule(Failure &failure, ErrorContext context) const {
  if (failure.verdict)
    return *failure.verdict;
  // A callback's news comes out of whichever call is next.
  if (failure.step == Step::event)
    context.step = Step::event;
  context.forked = is_forked_child();
  if (context.forked && failure.cause == Cause::not_initialized)
    failure.cure = "a forked child can't use its parent's driver: fork before the first device "
                   "construct, or exec";
  const Verdict verdict = decide(failure, context, overrides_);
  context.host_can_take_over = true;
  if (verdict == Verdict::fatal && !context.host_obstacle.empty() &&
      decide(failure, context, overrides_) != Verdict::fatal)
    failure.detail += "\nthe host can't take over: " + std::string(context.host_obstacle);
  failure.step = context.step;
  failure.verdict = verdict;
  if (verdict == Verdict::proceed && logs(LogLevel::debug))
    log(LogLevel::debug, "going on although " + cause_of(failure));
  return verdict;
}

/// Freeing memory helps at once or never. Anything else gets pauses that double from 50 ms, which
/// makes 1.55 s in all.
int ErrorHandler::retries_for(const Failure &failure) {
  return failure.cause == Cause::out_of_memory ? 1 : 5;
}

void ErrorHandler::back_off(const Failure &failure, int retries) {
  if (retries == 0)
    log(LogLevel::info, "trying again: " + cause_of(failure));
  if (failure.cause != Cause::out_of_memory)
    std::this_thread::sleep_for(std::chrono::milliseconds(50 << retries));
}

} // namespace gangway

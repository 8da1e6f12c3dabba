#include "plugin/policy/policy.hpp"

namespace gangway {
namespace {

/// The rows that no override can change.
std::optional<Verdict> settled(const Failure &failure, const ErrorContext &at) {
  if (failure.cause == Cause::success)
    return Verdict::proceed;
  if ((failure.cause == Cause::kernel_fault && at.step >= Step::load) ||
      (failure.vendor == Vendor::hsa && at.step == Step::event))
    return Verdict::fatal;
  if ((failure.cause == Cause::not_an_error && at.answer_expected) || at.optional)
    return Verdict::proceed;
  return std::nullopt;
}

Verdict while_counting(const Failure &failure, const ErrorContext &at) {
  const bool is_hsa = failure.vendor == Vendor::hsa;
  // ROCr reports every failure to reach the kernel driver as a lack of resources.
  if (failure.cause == Cause::no_device || (is_hsa && failure.cause == Cause::out_of_memory))
    return at.gpu_in_machine ? Verdict::fallback : Verdict::absent;
  if (at.step == Step::start)
    return failure.cause == Cause::not_ready && !at.retried ? Verdict::retry : Verdict::fallback;
  switch (failure.cause) {
  case Cause::unmet_requirement: return Verdict::unmet;
  case Cause::no_access:
  case Cause::not_initialized:
  case Cause::broken_installation: return Verdict::fallback;
  // What Gangway finds out about a device or an image, as opposed to a call that fails.
  case Cause::unavailable:
  case Cause::wrong_image: return failure.code ? Verdict::fatal : Verdict::fallback;
  default: return Verdict::fatal;
  }
}

Verdict from_table(const Failure &failure, const ErrorContext &at) {
  const Cause cause = failure.cause;
  const bool is_hsa = failure.vendor == Vendor::hsa;
  const bool driver_is_gone = cause == Cause::exiting || (is_hsa && at.exiting);
  if (driver_is_gone && at.step <= Step::count)
    return Verdict::absent;
  if ((driver_is_gone || cause == Cause::context_destroyed) && at.step == Step::close)
    return Verdict::proceed;
  if (at.forked && (is_hsa || cause == Cause::not_initialized))
    return Verdict::fallback;

  const bool may_find_room = cause == Cause::out_of_memory && !at.retried;
  switch (at.step) {
  case Step::start:
  case Step::count: return while_counting(failure, at);
  case Step::open:
    return cause == Cause::not_ready && !at.retried ? Verdict::retry : Verdict::fallback;
  case Step::load:
    if (may_find_room)
      return Verdict::retry;
    return cause == Cause::wrong_image || cause == Cause::no_compiler ||
                   cause == Cause::out_of_memory || cause == Cause::too_large ||
                   cause == Cause::unmet_requirement
               ? Verdict::fallback
               : Verdict::fatal;
  case Step::allocate: return may_find_room ? Verdict::retry : Verdict::fatal;
  case Step::launch:
    return at.can_shrink && (cause == Cause::launch_too_large || cause == Cause::out_of_memory)
               ? Verdict::retry
               : Verdict::fatal;
  default: return Verdict::fatal;
  }
}

} // namespace

Verdict decide(const Failure &failure, const ErrorContext &context, const Overrides &overrides) {
  if (const std::optional<Verdict> verdict = settled(failure, context))
    return *verdict;
  std::optional<Verdict> verdict = overrides.find(failure, context.step);
  if (!verdict || (verdict == Verdict::retry && context.retried)) {
    verdict = from_table(failure, context);
    if (verdict == Verdict::fallback && context.step == Step::load &&
        context.host_versions_may_be_missing)
      return Verdict::fatal;
  }
  const bool moves_to_host =
      verdict == Verdict::absent || verdict == Verdict::fallback || verdict == Verdict::unmet;
  if (moves_to_host && (!context.host_can_take_over || context.step > Step::load))
    return Verdict::fatal;
  return *verdict;
}

bool returns_null(const Failure &failure) { return failure.lacks_memory(); }

bool loses_device(const Failure &failure, bool is_shutting_down) {
  const bool never_reached_driver =
      !failure.code && failure.cause != Cause::kernel_fault && failure.step != Step::event;
  // A driver that has shut down says so to each call, and some work can go on without it.
  const bool driver_is_gone = failure.cause == Cause::exiting && is_shutting_down;
  const bool was_refused_memory = failure.step == Step::allocate && returns_null(failure);
  return !was_refused_memory && !never_reached_driver && !driver_is_gone;
}

bool is_failure_to_start(const Failure &failure) {
  const std::string_view call = failure.what;
  return failure.cause == Cause::no_device || failure.cause == Cause::stub_library ||
         call.substr(0, call.find_first_of("( ")) ==
             (failure.vendor == Vendor::hsa ? "hsa_init" : "cuInit");
}

Verdict decide_programs_call(const Failure &failure, ErrorContext context,
                             const Overrides &overrides) {
  if (failure.vendor == Vendor::nvrtc || failure.vendor == Vendor::nccl) {
    if (failure.cause == Cause::success || failure.cause == Cause::in_progress)
      return Verdict::proceed;
    // Compiling touches no device, so the data is where the program's other path expects it.
    return failure.cause == Cause::compilation ? Verdict::fallback : Verdict::fatal;
  }
  // Once the driver has started, any of the program's kernels may have run.
  context.step = is_failure_to_start(failure) ? Step::start : Step::wait;
  context.answer_expected = true;
  context.retried = true;
  return decide(failure, context, overrides);
}

} // namespace gangway

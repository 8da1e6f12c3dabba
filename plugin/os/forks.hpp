/// Tells a child that was forked after the drivers had begun to start. It must not touch its
/// parent's devices, nor wait for a lock of theirs: the thread that held it was not forked along.
#pragma once

#include "plugin/policy/error_handler.hpp"

#include <pthread.h>

#include <atomic>
#include <mutex>

namespace gangway {

inline std::atomic<bool> has_forked{false};

/// Call it before starting a driver.
inline void watch_for_forks() {
  static std::once_flag registered;
  std::call_once(registered, [] { pthread_atfork(nullptr, nullptr, [] { has_forked = true; }); });
}

/// It makes no system call.
inline bool is_forked_child() { return has_forked.load(std::memory_order_relaxed); }

/// With its verdict, for a child that turns to a device which its parent had opened.
inline Failure refusal_for_child(const ErrorHandler &errors) {
  Failure failure = Failure::found(Cause::not_initialized,
                                   "the parent of this process had opened the device", {});
  errors.rule(failure, {.step = Step::open, .host_can_take_over = false, .retried = true});
  return failure;
}

} // namespace gangway

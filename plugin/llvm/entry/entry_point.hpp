/// How libgangway.so defines what libomptarget exports. interpose/functions.cmake has the list.
#pragma once

#include "plugin/process/fatal.hpp"
#include "plugin/llvm/devices.hpp"
#include "plugin/llvm/libomp/ompt.hpp"

#include <new>
#include <utility>

/// Declares the function that libomptarget's `name` jumps to.
#define GANGWAY_LLVM_ENTRY(result, name)                                                           \
  extern "C" __attribute__((visibility("default"))) result gangway_private_llvm_##name

namespace gangway::llvm {

/// Notes the call site, and keeps the one exception that our code can throw from reaching the
/// program. Each function between it and the entry point must be inlined too.
template <class Body>
[[gnu::always_inline]] inline auto guarded(Body body) noexcept {
  const struct Restore {
    const void *outer;
    ~Restore() { ompt::call_site = outer; }
  } restore{std::exchange(ompt::call_site, __builtin_return_address(0))};
  try {
    return body();
  } catch (const std::bad_alloc &) {
    abort_with(out_of_host_memory);
  }
}

} // namespace gangway::llvm

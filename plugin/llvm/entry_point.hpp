/// How libgangway.so defines what libomptarget exports. `exports.cpp` has the list.
#pragma once

#include "plugin/llvm/devices.hpp"

#include <new>

/// Declares the function that libomptarget's `name` jumps to.
#define GANGWAY_LLVM_ENTRY(result, name)                                                           \
  extern "C" __attribute__((visibility("default"))) result gangway_private_llvm_##name

namespace gangway::llvm {

/// Keeps the one exception that our code can throw from reaching the program.
template <class Body>
auto guarded(Body body) noexcept {
  try {
    return body();
  } catch (const std::bad_alloc &) {
    abort_with("the host has no memory left\n  cause: an allocation failed\n  cure:  ask the "
               "scheduler for more memory");
  }
}

} // namespace gangway::llvm

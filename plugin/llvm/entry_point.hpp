/// How libgangway.so defines what libomptarget exports. `exports.cpp` has the list.
#pragma once

#include "plugin/core/ending.hpp"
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
    abort_with(out_of_host_memory);
  }
}

} // namespace gangway::llvm

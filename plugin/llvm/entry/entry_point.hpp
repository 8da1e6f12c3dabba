/// How libgangway.so defines what libomptarget exports. interpose/functions.cmake has the list.
#pragma once

#include "plugin/llvm/devices.hpp"
#include "plugin/llvm/kernel_abi/messages.hpp"

/// Declares the function that libomptarget's `name` jumps to.
#define GANGWAY_LLVM_ENTRY(result, name)                                                           \
  extern "C" __attribute__((visibility("default"))) result gangway_private_llvm_##name

/// Inside such a function: the return address in the program.
#define GANGWAY_CALL_SITE __builtin_return_address(0)

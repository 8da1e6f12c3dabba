/// How libgangway.so defines what libgomp looks up in a plugin. The files that include this are
/// compiled once for each target, since libgomp passes nothing that tells two plugins apart.
///
/// libgomp holds a lock around most calls, so those print and return failure, and don't exit.
#pragma once

#include "plugin/gcc/devices.hpp"

#define GANGWAY_GCC_NAME(target, name) gangway_private_##target##_##name
#define GANGWAY_GCC_NAME_FOR(target, name) GANGWAY_GCC_NAME(target, name)
/// Declares the function that the plugin's GOMP_OFFLOAD_`name` jumps to.
#define GANGWAY_GCC_ENTRY(result, name)                                                            \
  extern "C" __attribute__((visibility("default"))) result GANGWAY_GCC_NAME_FOR(GANGWAY_VENDOR,    \
                                                                                name)

namespace gangway::gcc {

/// libgomp calls on them from an exit handler.
static Devices &devices() { return Devices::of(Vendor::GANGWAY_VENDOR); }

} // namespace gangway::gcc

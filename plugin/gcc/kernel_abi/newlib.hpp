/// Which kernels for AMD GPUs use state of the device's C library that their whole image shares.
///
/// Two such kernels must not overlap. Newlib's locks know their owner only by its team and thread
/// number, so each kernel would take the other's lock for its own; older releases lock no stream at
/// all. And two kernels may exhaust a heap that is large enough for each. Pure functions.
#pragma once

#include <set>
#include <string_view>

namespace gangway::gcc {

/// The functions that use no stream, lock or heap of the C library, unless it is to end the program
/// or for libgomp's own needs. The code object must outlive the result.
std::set<std::string_view> functions_without_libc_state(std::string_view code_object);

} // namespace gangway::gcc

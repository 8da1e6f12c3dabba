/// Rules on the constructs that libgomp would run on the host or skip, of which it tells no plugin.
/// That is right only while the host has all data. Each of these warns once, or ends the process,
/// so none may be called under a lock of libgomp's. Thread-safe.
#pragma once

#include "plugin/gcc/gcc_device.hpp"
#include "plugin/gcc/libgomp/construct.hpp"

namespace gangway::gcc {

/// The device has been closed for the exit. Where another thread's construct would be fatal, that
/// thread is stopped instead. False if the call must be left out.
bool rule_on_closed_device(const Construct &construct, GccDevice &target);

/// The device has no code for the region whose host version is at this address.
void rule_on_missing_code(const void *function, GccDevice &target);

/// Looks for a `declare target` variable among a directive's items whose image is not registered.
void check_variables(const Construct &construct, GccDevice &target);

} // namespace gangway::gcc

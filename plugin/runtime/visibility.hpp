/// Explains what is amiss with the variables that choose GPUs, which drivers accept in silence.
/// Thread-safe.
#pragma once

#include "plugin/os/system_probe.hpp"
#include "plugin/status/failure.hpp"

namespace gangway {

/// For a driver that has shown no GPU or refused its list: quotes the list, and makes it the
/// subject of the cure if nothing else in the machine is amiss.
void blame_visibility_list(Failure &failure, Vendor vendor, const SystemProbe &probe);

/// Warns if the `count` GPUs that a driver shows are not those that the variables ask for.
void check_visibility_lists(Vendor vendor, int count);

} // namespace gangway

/// The process's open GPUs, for the public API. Thread-safe.
#pragma once

#include "plugin/status/failure.hpp"

namespace gangway {

class Device;

/// A device must be delisted before it is closed or destroyed. Both wait for a trim in progress.
void list_open_device(Device &device);
void delist_open_device(const Device &device);

/// Whether a GPU of this vendor has been opened and not given up, so that it may hold data. A
/// forked child gets its parent's answer.
bool has_open_device(Vendor vendor);

/// Does nothing in a forked child, whose devices are its parent's.
Result<> trim_open_devices();

} // namespace gangway

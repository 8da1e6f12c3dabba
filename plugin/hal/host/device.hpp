#pragma once

#include "plugin/hal/backend.hpp"

namespace gangway::host {

/// A device whose memory is the host's heap, and whose copies are finished at once. It stands in
/// for a GPU that fails after the program has been told of it. It loads no code: a front end runs
/// the host version of a region on this memory. The caller owns it. Thread-safe.
std::unique_ptr<Backend> open_device();

} // namespace gangway::host

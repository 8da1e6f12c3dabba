/// Automatic zero-copy: on an APU, LLVM's runtime leaves mapped data in the host's memory even if
/// the program does not require `unified_shared_memory`.
#pragma once

#include "plugin/llvm/llvm_device.hpp"

namespace gangway::llvm {

/// Turns it on for the devices that would have it under the runtime of the libraries' compiler.
/// Call it before any of them is opened.
void choose_zero_copy(std::deque<LlvmDevice> &targets, const Libraries &libraries);

/// Whether the device's copy of a variable gets the host's contents at load, under zero-copy. A
/// `link` variable must, since it points to the host's. From LLVM 19 on, all do.
bool starts_from_host(const Entry &variable);

} // namespace gangway::llvm

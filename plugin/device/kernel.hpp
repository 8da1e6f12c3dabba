#pragma once

#include "plugin/hal/backend.hpp"

#include <atomic>

namespace gangway {

/// A loaded kernel, and what its launches have shown so far. A front end's image owns it, and all
/// threads share it.
struct Kernel {
  std::string name;
  KernelInfo info;
  /// How many more read-ahead copies may go unused before the kernel stops getting them.
  std::atomic<int> read_ahead_credit{2};
  /// Launches left for which this kernel is assumed to run beside other work, and so waits for its
  /// uploads first. Guarded by the device's lock.
  int overlap_credit = 2;
};

} // namespace gangway

#include "plugin/device/device.hpp"

#include "plugin/process/shutdown.hpp"

namespace gangway {

bool Device::is_copying() {
  const DeviceLock lock(mutex);
  return queues_.has_waiters();
}

bool Device::can_run_destructors() {
  if (backend().is_reset())
    return false;
  const DeviceLock lock(mutex);
  return !shutdown::has_begun() || gate.inside().empty();
}

} // namespace gangway

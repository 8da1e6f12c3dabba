#include "plugin/runtime/open_devices.hpp"

#include "plugin/device/device.hpp"
#include "plugin/os/forks.hpp"

#include <unistd.h>

#include <map>

namespace gangway {
namespace {

struct Registry {
  std::mutex mutex;
  std::map<Device *, Vendor, std::less<>> devices;
  // Read without the mutex, which a thread that was not forked along may hold.
  std::atomic<pid_t> owner{0};
  std::array<std::atomic<int>, all_vendors.size()> counts{};

  std::atomic<int> &count_of(Vendor vendor) { return counts.at(static_cast<std::size_t>(vendor)); }
};

/// Never destroyed: devices are closed from exit handlers.
Registry &registry() {
  static Registry *const instance = std::make_unique<Registry>().release();
  return *instance;
}

} // namespace

void list_open_device(Device &device) {
  const std::scoped_lock lock(registry().mutex);
  const Vendor vendor = device.info().vendor;
  registry().devices.emplace(&device, vendor);
  registry().owner = process_id();
  ++registry().count_of(vendor);
}

void delist_open_device(const Device &device) {
  const std::scoped_lock lock(registry().mutex);
  if (const auto entry = registry().devices.find(&device); entry != registry().devices.end()) {
    --registry().count_of(entry->second);
    registry().devices.erase(entry);
  }
}

bool has_open_device(Vendor vendor) { return registry().count_of(vendor) != 0; }

Result<> trim_open_devices() {
  if (registry().owner != process_id())
    return {};
  const std::scoped_lock lock(registry().mutex);
  for (const auto &[device, vendor] : registry().devices)
    GANGWAY_TRY(device->allocator.trim());
  return {};
}

} // namespace gangway

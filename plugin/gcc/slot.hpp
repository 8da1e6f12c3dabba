#pragma once

#include "plugin/gcc/convention.hpp"

#include <list>

namespace gangway::gcc {

/// One of the devices that libgomp was told of, and its images. The GPU is opened on first use. If
/// it fails before it holds anything, the host takes its place, since the count can't be taken
/// back. A failure that comes out of here is fatal. Calls come under libgomp's lock for the device.
class Slot {
public:
  Slot(int number, DeviceFacts facts, Driver &driver, const Process &process)
      : number_(number), facts_(std::move(facts)), driver_(driver), process_(process) {}

  Result<> open();
  Result<> close();
  Result<const LoadedImage *> load(unsigned version, const void *descriptor);
  Result<> unload(const void *descriptor);

  /// Call before anything is put on the device: from then on the host can't take over.
  Device &device_for_data() {
    holds_data_.store(true, std::memory_order_relaxed);
    return *device_;
  }
  Device &device() { return *device_; }
  Convention &convention() { return *convention_; }
  const DeviceFacts &facts() const { return facts_; }

  /// The report for a fatal failure.
  std::string explain_fatal(const Failure &failure) const;

private:
  Result<> run_destructors(LoadedImage &image);
  std::string obstacle_to_fallback() const;
  Result<> fall_back_or_fail(Failure failure, const std::string &obstacle);

  const int number_;
  const DeviceFacts facts_;
  Driver &driver_;
  const Process &process_;
  std::unique_ptr<Device> device_;
  std::unique_ptr<Convention> convention_;
  std::list<LoadedImage> images_;
  std::atomic<bool> holds_data_{false};
};

} // namespace gangway::gcc

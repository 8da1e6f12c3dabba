#pragma once

#include "plugin/llvm/kernel_abi/kernel_abi.hpp"
#include "plugin/llvm/kernel_abi/registry.hpp"
#include "plugin/llvm/mapping/data_operations.hpp"
#include "plugin/llvm/mapping/mapping_table.hpp"

#include <list>
#include <shared_mutex>
#include <unordered_map>

namespace gangway::llvm {

/// One of the counted devices, with its images and its mapping table. If the GPU fails before it
/// holds anything, and the policy allows, it falls back: its regions' host versions then run on the
/// host's own data. Never destroyed. Thread-safe.
class LlvmDevice final : public OffloadDevice {
public:
  /// Whether the program has given it work, and whether that has been checked against the work of
  /// the other devices.
  enum class Work { none, requested, admitted };

  /// Without a driver it is an x86-64 device.
  LlvmDevice(Place place, const DeviceInfo &info, Driver *driver, const Settings &settings,
             const ErrorHandler &errors)
      : OffloadDevice(place.number, info, driver, settings, errors), place_(place) {}

  /// Whether it has seen the libraries as they were at that change.
  bool is_up_to(std::uint64_t change) const {
    return change_seen_.load(std::memory_order_acquire) >= change;
  }
  /// Opens the device, and loads the libraries that it lacks. Aborts where the verdict is fatal.
  /// It asks for them under its own lock, so that none is unloaded while it is being loaded.
  void catch_up();
  /// The constructs and routines that are in progress on it. The exit waits for them.
  std::atomic<int> uses{0};
  /// Call before a construct in a forked child, or once the exit has begun. It aborts for a GPU
  /// that is the parent's, and falls back from one that holds nothing and whose driver has shut
  /// down.
  void check_reach();

  /// Whether its data can't come back: this is a forked child, or its driver has shut down.
  bool is_out_of_reach();
  Work work() const { return work_; }
  void set_work(Work work) { work_ = work; }
  /// Aborts, with the reason why the host can't do the work of this failed device after all.
  [[noreturn]] void refuse_host(std::string_view reason);
  /// Runs the device's destructors if its driver may be gone by the time that the libraries are
  /// unregistered: NVIDIA's has an exit handler, which is younger than theirs.
  void begin_exit();
  /// At exit only the destructors run, and the rest stays for other threads and the process's end.
  void unload(const Library &library, bool is_exiting);

  /// Waits for what the program has put in the streams of `interop` objects.
  void await_streams();
  /// Whether kernels can follow these addresses. The device must be open.
  bool is_accessible(DeviceRange range);

  /// Whether items stay in the host's memory although the program does not require that. Set when
  /// the devices are counted.
  bool is_zero_copy() const { return is_zero_copy_; }
  void use_zero_copy() { is_zero_copy_ = true; }

  MappingTable &table() { return table_; }
  /// Returns when the kernel has ended.
  Result<> launch(const LaunchRequest &request, Region &region);

private:
  bool is_ready() const { return change_seen_ != 0 && !has_fallen_back(); }
  Result<> open();
  Result<> bring_in(const Libraries &libraries);
  Result<> take_out(std::list<LoadedImage>::iterator image);
  Result<> load(const std::shared_ptr<const Library> &library, bool is_empty);
  Result<> start(LoadedImage &image);
  Result<> run_entries(LoadedImage &image, Entry::Flag kind);
  Result<> destroy(LoadedImage &image);

  const Place place_;
  bool is_zero_copy_ = false;
  MappingTable table_;

  std::atomic<std::uint64_t> change_seen_{0};
  std::atomic<Work> work_{Work::none};
  std::atomic<bool> is_known_to_tool_{false};

  /// Held while the device is opened, and while images come and go. An x86-64 image's constructors
  /// run under it, and may come back here.
  std::recursive_mutex images_mutex_;
  std::unique_ptr<KernelAbi> abi_;
  std::list<LoadedImage> images_;

  std::shared_mutex regions_mutex_;
  std::unordered_map<const void *, OutlinedRegion *> regions_;
};

struct EndUse {
  void operator()(LlvmDevice *device) const { --device->uses; }
};
/// One of a device's `uses`.
using DeviceUse = std::unique_ptr<LlvmDevice, EndUse>;
inline DeviceUse begin_use(LlvmDevice &device) {
  ++device.uses;
  return DeviceUse(&device);
}

} // namespace gangway::llvm

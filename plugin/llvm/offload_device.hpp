#pragma once

#include "plugin/os/forks.hpp"
#include "plugin/device/user_queues.hpp"
#include "plugin/llvm/kernel_abi/kernel_abi.hpp"
#include "plugin/device/pinned_ranges.hpp"
#include "plugin/llvm/mapping/mapping_table.hpp"

#include <list>
#include <shared_mutex>
#include <unordered_map>

namespace gangway::llvm {

using Libraries = std::vector<std::shared_ptr<const Library>>;

/// One of the counted devices, and its images. It is opened on first use. If it fails before it
/// holds anything, and the policy allows, it is retired: its work is then the host's. Thread-safe.
class Slot {
public:
  /// Whether the program has given it work, and whether that has been checked against the work of
  /// the other devices.
  enum class Work { none, requested, admitted };

  /// Without a driver it is an x86-64 device.
  Slot(Place place, DeviceInfo info, Driver *driver, const Settings &settings, const ErrorHandler &errors)
      : place_(place), info_(std::move(info)), driver_(driver), settings_(settings),
        errors_(errors) {}

  /// Whether it has seen the libraries as they were at that change.
  bool is_up_to(std::uint64_t change) const {
    return change_seen_.load(std::memory_order_acquire) >= change;
  }
  /// Opens the device, and loads the libraries that it lacks. Aborts where the verdict is fatal.
  /// It asks for them under its own lock, so that none is unloaded while it is being loaded.
  void catch_up(std::pair<Libraries, std::uint64_t> (*registered)());
  /// This is a forked child, and the GPU is its parent's.
  bool is_inherited() const { return is_forked_child() && is_touched_ && !is_retired_; }
  bool is_busy() const { return is_ready() && device_->is_busy(); }
  /// Call before a construct in a forked child, or once the exit has begun. It aborts for a GPU
  /// that is the parent's, and retires one that holds nothing and whose driver has shut down.
  void check_reach();
  bool is_retired() const { return is_retired_; }
  /// Its data can't come back to the host: this is a forked child, or its driver has shut down.
  bool is_out_of_reach();
  Work work() const { return work_; }
  void set_work(Work work) { work_ = work; }
  /// For a retired device. Aborts, with the reason why the host can't do its work after all.
  [[noreturn]] void refuse_host(std::string_view reason);
  /// Runs the device's destructors if its driver may be gone by the time that the libraries are
  /// unregistered: NVIDIA's has an exit handler, which is younger than theirs.
  void begin_exit();
  /// At exit only the destructors run, and the rest stays for other threads and the process's end.
  void unload(const Library &library, bool is_exiting);

  /// Waits for what the program has put in the streams of `interop` objects.
  void await_streams();
  /// Whether the range is the device's own memory, or is locked for it. The device must be open.
  bool owns(DeviceRange range);
  /// Whether the range lies in a block from `allocate_shared`.
  bool shares(DeviceRange range);
  const DeviceInfo &info() const { return info_; }

  int number() const { return place_.number; }
  bool is_gpu() const { return driver_ != nullptr; }
  Device &device() { return *device_; }
  MappingTable &table() { return table_; }
  LockedMemory &locked_memory() { return locked_memory_; }
  UserQueues &queues() { return *queues_; }
  /// Returns when the kernel has ended.
  Result<> launch(const LaunchRequest &request);
  /// Host memory that the device can reach, for `llvm_omp_target_alloc_host` and `_shared`.
  Result<void *> allocate_shared(std::size_t bytes);
  Result<> release_shared(void *memory);
  /// Reports the failure, and aborts.
  [[noreturn]] void fail(const Failure &failure);

private:
  bool is_ready() const { return change_seen_ != 0 && !is_retired_; }
  Result<> open();
  Result<> bring_in(const Libraries &libraries);
  Result<> take_out(std::list<LoadedImage>::iterator image);
  Result<> load(const std::shared_ptr<const Library> &library, bool is_empty);
  Result<> start(LoadedImage &image);
  Result<> run_entries(LoadedImage &image, Entry::Flag kind);
  Result<> destroy(LoadedImage &image);
  void retire(const Failure &failure);
  bool has_shared_blocks();

  const Place place_;
  const DeviceInfo info_;
  Driver *const driver_;
  const Settings &settings_;
  const ErrorHandler &errors_;
  MappingTable table_;
  LockedMemory locked_memory_;
  std::atomic<std::uint64_t> change_seen_{0};
  /// The process that counted it has begun to open the GPU.
  std::atomic<bool> is_touched_{false};
  std::atomic<bool> is_retired_{false};
  /// Written once, before `is_retired_`.
  Failure retirement_;
  std::atomic<Work> work_{Work::none};
  std::atomic<bool> is_known_to_tool_{false};

  /// Held while the device is opened, and while images come and go. An x86-64 image's constructors
  /// run under it, and may come back here.
  std::recursive_mutex images_mutex_;
  std::unique_ptr<Device> device_;
  std::unique_ptr<UserQueues> queues_;
  std::unique_ptr<KernelAbi> abi_;
  std::list<LoadedImage> images_;

  std::mutex shared_blocks_mutex_;
  /// The sizes of the blocks from `allocate_shared`.
  recycling::Map<DevicePointer, std::size_t> shared_blocks_;

  std::shared_mutex regions_mutex_;
  std::unordered_map<const void *, Region *> regions_;
};

} // namespace gangway::llvm

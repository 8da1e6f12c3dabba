#pragma once

#include "plugin/device/device.hpp"
#include "plugin/os/forks.hpp"
#include "plugin/runtime/settings.hpp"

namespace gangway {

/// One of the devices that a program has been told of, and what both front ends do alike with it:
/// opening the GPU on first use, giving it up for the host, host memory that it shares, and the
/// report of its failure. Each front end extends it with its images, and never destroys it. The
/// public functions are thread-safe; the front end keeps calls of the protected ones apart.
class OffloadDevice {
public:
  /// `number` is OpenMP's. Without a driver, it is one of Clang's x86-64 devices.
  OffloadDevice(int number, DeviceInfo info, Driver *driver, const Settings &settings,
                const ErrorHandler &errors)
      : number_(number), info_(std::move(info)), driver_(driver), settings_(settings),
        errors_(errors) {}

  int number() const { return number_; }
  const DeviceInfo &info() const { return info_; }
  const Settings &settings() const { return settings_; }
  const ErrorHandler &errors() const { return errors_; }
  bool is_gpu() const { return driver_ != nullptr; }
  /// The result lives for ever.
  Result<const Identity *> identity();

  bool is_open() const { return device_ != nullptr && !device_->is_closed(); }
  /// The device must have been opened.
  Device &device() const { return *device_; }
  /// The GPU has failed, and its work is the host's.
  bool has_fallen_back() const { return has_fallen_back_; }
  /// This is a forked child, and the GPU is its parent's.
  bool is_inherited() const { return is_forked_child() && is_claimed_ && !has_fallen_back_; }

  /// Host memory for the program, which all GPUs of this vendor can reach.
  Result<void *> allocate_shared(std::size_t bytes, HostMemory kind);
  /// `kind` counts only for a block that is not on the list, as one from the vendor's own runtime.
  Result<> release_shared(void *memory, HostMemory kind) const;
  /// Takes a shared block off the list without freeing it, where the driver is no longer to be had.
  static void forget_shared(void *memory);
  /// Whether the range lies in such a block, from this device or else another of its vendor.
  bool shares(DeviceRange range) const;
  bool has_shared_blocks() const;

  /// The queue for copies to other GPUs, in which no kernel holds them up unless it is the vendor's
  /// default stream. Call it attached.
  Result<QueueHandle> queue_for_peers();

  /// Runs `launch` for one of the program's regions, which `--check` counts. A failure that the
  /// driver does not blame on some kernel is this one's.
  template <class Launch>
  Result<> run_region(const Kernel &kernel, Launch launch) {
    if (device_->is_checked())
      ++regions_checked;
    Result<> result = launch();
    if (!result && result.error().cause != Cause::kernel_fault)
      result.error().kernel = kernel.name;
    return result;
  }
  static inline std::atomic<std::uint64_t> regions_checked{0};

  /// The whole report for a fatal failure: the device, the kernels in flight, cause and cure.
  std::string explain_fatal(Failure failure) const;

protected:
  ~OffloadDevice() = default;

  bool was_opened() const { return device_ != nullptr; }
  /// Call before the GPU is opened, and before any lock that a forked child could find taken.
  void claim() {
    if (is_gpu() && !is_forked_child())
      is_claimed_ = true;
  }
  Result<> open_gpu(StockRuntime stock, const ErrorContext &context);
  /// Makes the host's heap the device's memory.
  void open_host(const DeviceOptions &options);
  Result<> close_device(const ErrorContext &context);
  /// Carries out the verdict `fallback`: closes the GPU, tells the user, and keeps the cause.
  Result<> fall_back(const Failure &failure);
  const Failure &fallback_cause() const { return fallback_cause_; }

private:
  const int number_;
  const DeviceInfo info_;
  Driver *const driver_;
  const Settings &settings_;
  const ErrorHandler &errors_;
  std::unique_ptr<Device> device_;
  std::atomic<bool> is_claimed_{false};
  std::atomic<bool> has_fallen_back_{false};
  Failure fallback_cause_; ///< written before `has_fallen_back_`
  std::mutex peer_queue_mutex_;
  std::optional<QueueHandle> peer_queue_;
  std::mutex identity_mutex_;
  std::optional<Identity> identity_;
};

/// Whether a GPU of this vendor is open, and so may hold data. A child gets its parent's answer.
bool has_open_device(Vendor vendor);
/// Gives all open GPUs' idle memory back. Does nothing in a forked child.
Result<> trim_open_devices();
/// The failure, with its verdict, of a forked child that turns to a device of its parent's.
Failure refusal_for_child(const ErrorHandler &errors);

} // namespace gangway

#pragma once

#include "plugin/os/forks.hpp"
#include "plugin/device/user_queues.hpp"
#include "plugin/gcc/kernel_abi/kernel_abi.hpp"

#include <list>

namespace gangway::gcc {

/// One of the devices that libgomp was told of, and its images. The GPU is opened on first use. If
/// it fails before it holds anything, the host takes its place, since the count can't be taken
/// back. A failure that comes out of here is fatal. Calls come under libgomp's lock for the device.
class Slot {
public:
  Slot(int number, DeviceInfo info, Driver &driver, const Process &process)
      : number_(number), info_(std::move(info)), driver_(driver), process_(process) {}

  Result<> open();
  Result<> close(bool gives_back_memory);
  Result<const LoadedImage *> load(unsigned version, const void *descriptor,
                                   LoadedImage::Needs needs);
  Result<> unload(const void *descriptor);

  /// Call before anything is put on the device: from then on the host can't take over.
  Device &device_for_data() {
    holds_data_.store(true, std::memory_order_relaxed);
    return *device_;
  }
  Device &device() { return *device_; }
  UserQueues &queues() { return *queues_; }
  bool is_open() const { return device_ != nullptr && !device_->is_closed(); }
  /// These may be called without libgomp's lock.
  bool is_in_use() const { return has_code_ || holds_data_; }
  bool holds_lasting_data() const { return is_in_use() && device_->holds_lasting_blocks(); }
  std::uint64_t images_unloaded() const { return images_unloaded_; }
  /// This is a forked child, and the GPU is its parent's.
  bool is_inherited() const { return is_forked_child() && is_touched_ && !is_host_; }
  bool is_closed_for_exit() const { return fate_ != Fate::open; }
  bool has_lost_data() const { return fate_ == Fate::closed_with_data; }
  const Process &process() const { return process_; }
  int number() const { return number_; }
  KernelAbi &abi() { return *abi_; }
  const DeviceInfo &info() const { return info_; }

  Result<DevicePointer> allocate(std::size_t bytes);
  /// Of a copy, which a program may ask for with any.
  Result<> check_addresses(const void *device, const void *host, std::size_t bytes);
  /// It lives for ever.
  Result<const Identity *> identity();

  std::unexpected<Failure> refuse(Step step, const char *what, const char *cure) const;
  /// The report for a fatal failure.
  std::string explain_fatal(Failure failure);

  /// For `check_variables`: when every object with variables was last found to have its image here.
  std::atomic<std::uint64_t> all_registered_at{0};

private:
  void use(std::unique_ptr<Backend> backend, const Settings &settings);
  Result<> run_destructors(LoadedImage &image);
  std::string obstacle_to_fallback() const;
  Result<> fall_back_or_fail(Failure failure, const std::string &obstacle);

  const int number_;
  const DeviceInfo info_;
  Driver &driver_;
  const Process &process_;
  std::unique_ptr<Device> device_;
  std::unique_ptr<UserQueues> queues_;
  std::unique_ptr<KernelAbi> abi_;
  std::list<LoadedImage> images_;
  std::atomic<bool> holds_data_{false};
  std::atomic<bool> has_code_{false};
  /// The process that counted it has begun to open it.
  bool is_touched_ = false;
  enum class Fate { open, closed_empty, closed_with_data };
  std::atomic<Fate> fate_{Fate::open};
  bool is_host_ = false;
  /// After one, a close need not be the process's end.
  std::atomic<std::uint64_t> images_unloaded_{0};
  std::mutex identity_mutex_;
  std::optional<Identity> identity_;
};

} // namespace gangway::gcc

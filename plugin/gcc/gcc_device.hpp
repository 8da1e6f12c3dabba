#pragma once

#include "plugin/gcc/copy_batch.hpp"
#include "plugin/gcc/kernel_abi/kernel_abi.hpp"

#include <list>

namespace gangway::gcc {

/// One of the devices that libgomp was told of, and its images. If the GPU fails before it holds
/// anything, the host's heap and the host versions of the regions take its place, since the count
/// can't be taken back. A failure that comes out of here is fatal. Owned by `Devices`. Calls come
/// under libgomp's lock for the device, unless they say otherwise.
class GccDevice final : public OffloadDevice {
public:
  GccDevice(int number, const DeviceInfo &info, Driver &driver, const Process &process)
      : OffloadDevice(number, info, &driver, process.settings, process.errors), process_(process) {}

  static GccDevice &of(const OutlinedRegion &outlined) {
    return static_cast<GccDevice &>(*outlined.target);
  }

  Result<> open();
  Result<> close(bool gives_back_memory);
  Result<const LoadedImage *> load(unsigned version, const void *descriptor,
                                   LoadedImage::Needs needs);
  Result<> unload(const void *descriptor);

  /// Call before anything is put on the device: from then on the host can't take over.
  Device &device_for_data() {
    holds_data_.store(true, std::memory_order_relaxed);
    return device();
  }
  KernelAbi &abi() { return *abi_; }
  /// Checks the two ends of a copy, which may be any that the program has passed.
  Result<> check_addresses(const void *on_gpu, const void *host, std::size_t bytes);
  std::unexpected<Failure> refuse(Step step, const char *what, const char *cure) const;

  // The rest of the public part needs no lock.
  const Process &process() const { return process_; }
  bool is_in_use() const { return has_code_ || holds_data_; }
  bool holds_lasting_data() const {
    return is_in_use() && device().allocator.holds_lasting_blocks();
  }
  std::uint64_t images_unloaded() const { return images_unloaded_; }
  bool is_closed_for_exit() const { return state_ != State::open; }
  bool has_lost_data() const { return state_ == State::closed_with_data; }
  CopyBatch batch{*this};
  /// For `check_variables`: when every object with variables was last found to have its image here.
  std::atomic<std::uint64_t> all_registered_at{0};

private:
  Result<> run_destructors(LoadedImage &image);
  std::string obstacle_to_fallback() const;
  Result<> stand_in_or_fail(Failure failure);

  const Process &process_;
  std::unique_ptr<KernelAbi> abi_;
  std::list<LoadedImage> images_;
  std::atomic<bool> holds_data_{false};
  std::atomic<bool> has_code_{false};
  enum class State { open, closed_empty, closed_with_data };
  std::atomic<State> state_{State::open};
  /// Once an image has been unloaded, a close need not be the process's end.
  std::atomic<std::uint64_t> images_unloaded_{0};
};

} // namespace gangway::gcc

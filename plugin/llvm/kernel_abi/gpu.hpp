#pragma once

#include "plugin/llvm/kernel_abi/kernel_abi.hpp"

namespace gangway::llvm {

/// What Clang's device runtime asks of the host on any GPU.
class GpuKernelAbi : public KernelAbi {
public:
  GpuKernelAbi(Device &device, Place place, const Tuning &tuning)
      : device_(device), place_(place), tuning_(tuning) {}

  Result<> load(LoadedImage &image, const ErrorContext &context) final;
  Result<> unload(LoadedImage &image) final;
  Result<> launch(OutlinedRegion &outlined, const LaunchRequest &request, Region *region) final;

protected:
  struct Defaults {
    std::int64_t threads;
    std::int64_t teams;
    std::uint64_t resident_warps;
  };
  virtual Defaults defaults() const = 0;
  /// Fills in what the vendor knows of a long loop, for teams of that many warps. Leaving `wave` at
  /// 0 keeps the default number of teams.
  virtual Result<> describe_loop(const OutlinedRegion &outlined, std::uint32_t warps,
                                 LongLoop &loop) const = 0;
  /// What else the vendor's kernels and images need, at the step `load`.
  virtual void describe(OutlinedRegion &) const {}
  virtual Result<> prepare(LoadedImage &, const ImageLoader &) { return {}; }
  /// Refuses a launch that would ruin the queue, or in which the kernel would read a missing word.
  virtual Result<> check_launch(const OutlinedRegion &, std::size_t /*arguments*/) { return {}; }
  /// What goes after a kernel's parameters. Returns the number of words.
  virtual std::size_t add_implicit_arguments(std::span<std::uint64_t>, const LaunchShape &) const {
    return 0;
  }
  /// The vendor's own line for a launch, under LIBOMPTARGET_INFO.
  virtual void trace_resources(const OutlinedRegion &, const LaunchShape &,
                               std::size_t /*arguments*/, std::uint64_t /*trip_count*/) const {}

  /// The size is known on any vendor.
  static Result<DeviceRange> find_variable(const LoadedImage &image, const std::string &name,
                                           const ImageLoader &loader);
  /// Runs a kernel that has no entry, as one thread.
  Result<> run_alone(LoadedImage &image, const std::string &name);

  Device &device_;
  const Place place_;
  const Tuning tuning_;

private:
  Result<> load_region(OutlinedRegion &outlined, const ImageLoader &loader);
  Result<> set_device_environment(LoadedImage &image, const ImageLoader &loader);
  Result<> prepare_reductions(LoadedImage &image, const ImageLoader &loader);
  Result<std::int64_t> teams_for_long_loop(const OutlinedRegion &outlined,
                                           const LaunchRequest &request,
                                           std::int64_t threads) const;
  Result<LaunchShape> choose_shape(const OutlinedRegion &outlined,
                                   const LaunchRequest &request) const;
  Result<> run(OutlinedRegion &outlined, LaunchShape shape, const LaunchRequest &request,
               bool takes_environment, Region *region);
};

} // namespace gangway::llvm

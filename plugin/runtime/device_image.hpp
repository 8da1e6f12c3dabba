#pragma once

#include "plugin/device/device.hpp"

namespace gangway {

/// What one of a program's images holds on one device. Each front end extends it, and owns it.
struct DeviceImage {
  ModuleHandle module{};
  /// What the image needs besides its module, and gives back with it.
  std::vector<DevicePointer> memory;

  Result<> unload(Device &device) const;
};

/// The calls that load one image, at the step `load`. Each frees idle memory and tries again if it
/// finds too little, and its failure has a verdict. A short-lived value, used by one thread.
class ImageLoader {
public:
  /// The context for what is loaded or looked up once the host can no longer take over.
  static constexpr ErrorContext too_late_for_host{.step = Step::load, .host_can_take_over = false};

  ImageLoader(Device &device, DeviceImage &image, const ErrorContext &context = too_late_for_host)
      : device_(device), image_(image), context_(context) {}

  /// Runs `operation` on the back end.
  template <class Operation>
  auto step(Operation operation) const {
    const auto make_room = [&](const Failure &failure) {
      return failure.cause == Cause::out_of_memory ? device_.allocator.trim() : Result<>{};
    };
    return device_.attached(context_, [&] {
      return device_.errors().attempt(
          context_, [&] { return operation(device_.backend()); }, make_room);
    });
  }
  /// Rules on the outcome of a check that needs no driver.
  template <class T>
  Result<T> check(const Result<T> &outcome) const {
    return step([&](Backend &) { return outcome; });
  }

  /// `rebuild` is the compiler's cure for code that the driver refuses.
  Result<> load_module(std::span<const std::string_view> texts, LoadOptions options,
                       const std::string &rebuild) const;
  /// Sets the kernel's name and `info`.
  Result<> find_kernel(Kernel &kernel, std::string name) const;
  /// The size is 0 on HSA.
  Result<DeviceRange> find_variable(const std::string &name) const;
  /// The memory is released with the image.
  Result<DevicePointer> allocate(std::size_t bytes) const;
  Result<std::byte *> allocate_pinned(std::size_t bytes) const;
  Result<> download(void *to, DevicePointer from, std::size_t bytes) const;

private:
  Device &device_;
  DeviceImage &image_;
  const ErrorContext context_;
};

} // namespace gangway

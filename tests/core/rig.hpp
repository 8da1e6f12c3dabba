#pragma once

#include "plugin/core/device.hpp"
#include "plugin/cuda/driver.hpp"

#include <vector>

namespace gangway::testing {

using Bytes = std::vector<std::uint8_t>;

/// Throws the failure's report.
[[noreturn]] void throw_failure(const Failure &failure);

template <class T>
T must(Result<T> result) {
  if (!result)
    throw_failure(result.error());
  return *std::move(result);
}

/// Bytes that differ from seed to seed and from place to place.
Bytes pattern(std::size_t size, std::uint32_t seed);

/// What the rig's kernel does to a block, given another block's bytes and a key.
void mix_on_host(Bytes &block, const Bytes &other, std::uint8_t key);

/// A Device on the software driver with a kernel loaded, and another library's way to its memory.
class Rig {
public:
  explicit Rig(const Settings &settings);
  Rig(const Rig &) = delete;
  Rig &operator=(const Rig &) = delete;
  ~Rig();

  Device &device() { return *device_; }

  /// Runs the kernel. The key goes through its scratch memory, of which it asks for
  /// `scratch_bytes`.
  Result<> mix(DeviceRange block, DeviceRange other, std::uint8_t key,
               std::size_t scratch_bytes = 256);
  DeviceRange allocate(const Bytes &bytes);
  Bytes download(DeviceRange range);

  /// These go round the Device, in a stream that nothing orders with its own.
  Bytes peek(DeviceRange range);
  void poke(DevicePointer to, const Bytes &bytes);
  std::size_t free_bytes();

  Kernel kernel;

private:
  Judge judge_{{}};
  cuda::CudaDriver driver_;
  std::unique_ptr<Device> device_;
  cuda::CUcontext context_ = nullptr;
  cuda::CUstream foreign_stream_ = nullptr;
};

} // namespace gangway::testing

#pragma once

#include "plugin/device/device.hpp"
#include "tests/plugin/device/outsider.hpp"

#include <gtest/gtest.h>

namespace gangway::testing {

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

/// A Device on a software driver with a kernel loaded, and another library's way to its memory.
class Rig {
public:
  Rig(Vendor vendor, const DeviceOptions &options, StockRuntime stock = StockRuntime::libomptarget);
  Rig(const Rig &) = delete;
  Rig &operator=(const Rig &) = delete;
  ~Rig();

  Device &device() { return *device_; }
  Outsider &outsider() { return *outsider_; }

  /// Runs the kernel. The key goes through its scratch memory, of which it asks for
  /// `scratch_bytes`.
  Result<> mix(DeviceRange block, DeviceRange other, std::uint8_t key, Region *region = nullptr,
               std::size_t scratch_bytes = 256);
  DeviceRange allocate(const Bytes &bytes, Region *region = nullptr);
  Bytes download(DeviceRange range, const Region *region = nullptr);

  Kernel kernel;

private:
  ErrorHandler errors_{{}};
  std::unique_ptr<Driver> driver_;
  std::unique_ptr<Device> device_;
  std::unique_ptr<Outsider> outsider_;
};

class OnEachBackend : public ::testing::TestWithParam<Vendor> {
protected:
  void SetUp() override;
};

// NOLINTBEGIN(bugprone-macro-parentheses): the argument is a name that is being declared
#define GANGWAY_ON_EACH_BACKEND(suite)                                                             \
  using suite = OnEachBackend;                                                                     \
  INSTANTIATE_TEST_SUITE_P(, suite, ::testing::Values(Vendor::cuda, Vendor::hsa),                  \
                           [](const auto &test) { return vendor_name(test.param); })
// NOLINTEND(bugprone-macro-parentheses)

} // namespace gangway::testing

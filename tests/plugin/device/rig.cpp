#include "tests/plugin/device/rig.hpp"

#include "plugin/os/log.hpp"
#include "plugin/runtime/device_image.hpp"
#include "plugin/runtime/enumerate_devices.hpp"
#include "tests/cuda_harness/missing_tool.hpp"
#include "tests/hsa_harness/assembler.hpp"

#include <cstring>
#include <stdexcept>

namespace gangway::testing {
namespace {

/// The kernel changes at most this many bytes, at even steps through the block.
constexpr std::size_t most_mixed = 64;

} // namespace

void throw_failure(const Failure &failure) {
  throw std::runtime_error(explain("a call failed", failure));
}

Bytes pattern(std::size_t size, std::uint32_t seed) {
  Bytes bytes(size);
  for (std::uint8_t *byte = bytes.data(), *end = byte + size; byte != end; ++byte)
    *byte = static_cast<std::uint8_t>((seed = seed * 1664525 + 1013904223) >> 24);
  return bytes;
}

void mix_on_host(Bytes &block, const Bytes &other, std::uint8_t key) {
  for (std::size_t index = 0; index < block.size(); index += block.size() / most_mixed + 1)
    block[index] = static_cast<std::uint8_t>(block[index] * 3 + other[index % other.size()] + key);
}

Rig::Rig(Vendor vendor, const DeviceOptions &options, StockRuntime stock)
    : driver_(make_driver(vendor)) {
  must(driver_->start());
  must(driver_->count());
  device_ = std::make_unique<Device>(must(driver_->open(0, stock)), must(driver_->describe(0)),
                                     options, errors_);
  outsider_ = vendor == Vendor::hsa ? hsa_outsider() : cuda_outsider();
  const std::string_view code = outsider_->kernel_code();
  DeviceImage image;
  const ImageLoader loader(*device_, image);
  must(loader.load_module({&code, 1}, {}, ""));
  must(loader.find_kernel(kernel, "mix"));
}

Rig::~Rig() {
  [[maybe_unused]] const Result<> trimmed = device_->allocator.trim();
  [[maybe_unused]] const Result<> closed = device_->close({});
}

Result<> Rig::mix(DeviceRange block, DeviceRange other, std::uint8_t key, Region *region,
                  std::size_t scratch_bytes) {
  const std::uint64_t packed = block.size | other.size << 24 | std::uint64_t{key} << 48;
  std::uint64_t words[] = {address_of(block.start), address_of(other.start), packed,
                           scratch_bytes - 1};
  return device_->launcher.run(
      kernel, {.arguments = words, .scratch_bytes = scratch_bytes, .scratch_arguments = 1 << 3},
      region);
}

DeviceRange Rig::allocate(const Bytes &bytes, Region *region) {
  const DevicePointer start = must(device_->allocator.allocate(bytes.size(), region));
  // The caller's memory is its own again as soon as the upload returns.
  Bytes source = bytes;
  must(device_->transfers.upload(start, source.data(), source.size(), region));
  explicit_bzero(source.data(), source.size());
  return {start, bytes.size()};
}

Bytes Rig::download(DeviceRange range, const Region *region) {
  Bytes bytes(range.size);
  must(device_->transfers.download(bytes.data(), range.start, range.size, region));
  return bytes;
}

void OnEachBackend::SetUp() {
  if (GetParam() == Vendor::hsa)
    if (const std::string reason = harness::hsa::missing_assembler(); !reason.empty())
      harness::missing_tool(reason);
}

} // namespace gangway::testing

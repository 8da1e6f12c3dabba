#include "tests/core/rig.hpp"

#include "plugin/core/report.hpp"
#include "tests/cuda_harness/driver.hpp"

#include <cstring>
#include <stdexcept>

namespace gangway::testing {
namespace {

/// The kernel changes at most this many bytes, at even steps through the block.
constexpr std::size_t most_mixed = 64;

// The sizes and the key are packed into one argument: 24 bits, 24 bits and 8 bits.
constexpr std::string_view mix_kernel = R"(.version 6.0
.target sm_30
.address_size 64
.visible .entry mix(.param .u64 block, .param .u64 other, .param .u64 packed, .param .u64 scratch) {
  .reg .u64 %block, %other, %packed, %scratch, %size, %other_size, %step, %index, %place;
  .reg .u32 %key, %byte, %other_byte;
  .reg .pred %more;
  ld.param.u64 %block, [block];
  ld.param.u64 %other, [other];
  ld.param.u64 %packed, [packed];
  ld.param.u64 %scratch, [scratch];
  and.b64 %size, %packed, 0xffffff;
  shr.u64 %packed, %packed, 24;
  and.b64 %other_size, %packed, 0xffffff;
  shr.u64 %packed, %packed, 24;
  st.u8 [%scratch], %packed;
  div.u64 %step, %size, 64;
  add.u64 %step, %step, 1;
  mov.u64 %index, 0;
next:
  rem.u64 %place, %index, %other_size;
  add.u64 %place, %place, %other;
  ld.u8 %other_byte, [%place];
  ld.u8 %key, [%scratch];
  add.u64 %place, %block, %index;
  ld.u8 %byte, [%place];
  mad.lo.u32 %byte, %byte, 3, %other_byte;
  add.u32 %byte, %byte, %key;
  st.u8 [%place], %byte;
  add.u64 %index, %index, %step;
  setp.lt.u64 %more, %index, %size;
  @%more bra next;
  ret;
})";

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

Rig::Rig(const Settings &settings) {
  must(driver_.start());
  device_ =
      std::make_unique<Device>(must(driver_.open(0)), must(driver_.describe(0)), settings, judge_);
  kernel.name = "mix";
  kernel.facts = must(device_->load_step(false, [](Backend &backend) -> Result<KernelFacts> {
    return backend.find_kernel(GANGWAY_TRY(backend.load({&mix_kernel, 1}, {})), "mix");
  }));

  harness::open_driver();
  harness::check(harness::cuDevicePrimaryCtxRetain(&context_, 0));
  harness::check(harness::cuStreamCreate(&foreign_stream_, harness::CU_STREAM_NON_BLOCKING));
}

Rig::~Rig() {
  // The reset gives the next rig a sound context, whatever happened to this one.
  [[maybe_unused]] const Result<> closed = device_->close({});
  Device::end_region();
  harness::cuDevicePrimaryCtxReset_v2(0);
  harness::cuDevicePrimaryCtxRelease_v2(0);
}

Result<> Rig::mix(DeviceRange block, DeviceRange other, std::uint8_t key,
                  std::size_t scratch_bytes) {
  const std::uint64_t packed = block.size | other.size << 24 | std::uint64_t{key} << 48;
  return device_->run(kernel, {.arguments = {address_of(block.start), address_of(other.start),
                                             packed, scratch_bytes - 1},
                               .argument_count = 4,
                               .scratch_bytes = scratch_bytes,
                               .scratch_argument = 3});
}

DeviceRange Rig::allocate(const Bytes &bytes) {
  const DevicePointer start = must(device_->allocate(bytes.size()));
  // The caller's memory is its own again as soon as the upload returns.
  Bytes source = bytes;
  must(device_->upload(start, source.data(), source.size()));
  explicit_bzero(source.data(), source.size());
  return {start, bytes.size()};
}

Bytes Rig::download(DeviceRange range) {
  Bytes bytes(range.size);
  must(device_->download(bytes.data(), range.start, range.size));
  return bytes;
}

Bytes Rig::peek(DeviceRange range) {
  Bytes bytes(range.size);
  harness::check(harness::cuCtxSetCurrent(context_));
  harness::check(harness::cuMemcpyDtoHAsync_v2(bytes.data(), address_of(range.start), range.size,
                                               foreign_stream_));
  harness::check(harness::cuStreamSynchronize(foreign_stream_));
  return bytes;
}

void Rig::poke(DevicePointer to, const Bytes &bytes) {
  harness::check(harness::cuCtxSetCurrent(context_));
  harness::check(
      harness::cuMemcpyHtoDAsync_v2(address_of(to), bytes.data(), bytes.size(), foreign_stream_));
  harness::check(harness::cuStreamSynchronize(foreign_stream_));
}

std::size_t Rig::free_bytes() {
  std::size_t available = 0;
  std::size_t total = 0;
  harness::check(harness::cuMemGetInfo_v2(&available, &total));
  return available;
}

} // namespace gangway::testing

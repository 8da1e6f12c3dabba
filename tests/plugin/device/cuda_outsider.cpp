#include "tests/cuda_harness/driver.hpp"
#include "tests/plugin/device/outsider.hpp"

namespace gangway::testing {
namespace {

using namespace harness;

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

class CudaOutsider final : public Outsider {
public:
  CudaOutsider() {
    open_driver();
    check(cuDevicePrimaryCtxRetain(&context_, 0));
    check(cuCtxSetCurrent(context_));
    check(cuStreamCreate(&stream_, CU_STREAM_NON_BLOCKING));
  }
  CudaOutsider(const CudaOutsider &) = delete;
  CudaOutsider &operator=(const CudaOutsider &) = delete;

  /// The reset gives the next test a sound context, whatever happened to this one.
  ~CudaOutsider() override {
    cuDevicePrimaryCtxReset_v2(0);
    cuDevicePrimaryCtxRelease_v2(0);
  }

  std::string_view kernel_code() override { return mix_kernel; }

  Bytes peek(DeviceRange range) override {
    Bytes bytes(range.size);
    check(cuCtxSetCurrent(context_));
    check(cuMemcpyDtoHAsync_v2(bytes.data(), address_of(range.start), range.size, stream_));
    check(cuStreamSynchronize(stream_));
    return bytes;
  }

  void poke(DevicePointer to, const Bytes &bytes) override {
    check(cuCtxSetCurrent(context_));
    check(cuMemcpyHtoDAsync_v2(address_of(to), bytes.data(), bytes.size(), stream_));
    check(cuStreamSynchronize(stream_));
  }

  std::size_t free_bytes() override {
    std::size_t available = 0;
    std::size_t total = 0;
    check(cuMemGetInfo_v2(&available, &total));
    return available;
  }

private:
  CUcontext context_ = nullptr;
  CUstream stream_ = nullptr;
};

} // namespace

std::unique_ptr<Outsider> cuda_outsider() { return std::make_unique<CudaOutsider>(); }

} // namespace gangway::testing

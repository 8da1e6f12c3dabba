#include "tests/simulator/driver/any_driver.hpp"
#include "tests/simulator/driver/sample_kernels.hpp"

#include <deque>
#include <map>

namespace gangway::harness::any {
namespace {

std::map<int, CUcontext> contexts;

void switch_to(int ordinal) {
  if (!contexts.contains(ordinal))
    check(cuDevicePrimaryCtxRetain(&contexts[ordinal], ordinal));
  check(cuCtxSetCurrent(contexts[ordinal]));
}

} // namespace

const Vocabulary driver = {.start_call = "cuInit",
                           .allocate_call = "cuMemAlloc_v2",
                           .release_call = "cuMemFree_v2",
                           .visible_devices = "CUDA_VISIBLE_DEVICES",
                           .architectures = {"sm_80", "sm_70", "sm_90"},
                           .foreign_architecture = "gfx906",
                           .foreign_fault = "hsa_init:4104",
                           .full_name = "cuda_error_out_of_memory",
                           .full = CUDA_ERROR_OUT_OF_MEMORY,
                           .too_large = CUDA_ERROR_OUT_OF_MEMORY,
                           .bad_argument = CUDA_ERROR_INVALID_VALUE,
                           .not_allocated = CUDA_ERROR_INVALID_VALUE,
                           .not_started = CUDA_ERROR_NOT_INITIALIZED,
                           .in_a_child = CUDA_ERROR_NOT_INITIALIZED,
                           .bad_address = CUDA_ERROR_ILLEGAL_ADDRESS,
                           .trap = {CUDA_ERROR_LAUNCH_FAILED, CUDA_ERROR_ILLEGAL_INSTRUCTION}};

std::string missing_tools() { return {}; }
int start_driver() { return cuInit(0); }
int count_devices(int &count) { return cuDeviceGetCount(&count); }

Gpu::Gpu(int ordinal) : ordinal_(ordinal) {
  contexts[0] = use_device();
  switch_to(ordinal);
}

std::string Gpu::architecture() const {
  return "sm_" + std::to_string(attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, ordinal_)) +
         std::to_string(attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, ordinal_));
}

std::string Gpu::identity() const {
  CUuuid uuid{};
  check(cuDeviceGetUuid_v2(&uuid, ordinal_));
  return {uuid.bytes, sizeof uuid.bytes};
}

bool Gpu::reaches_host_memory() const {
  return attribute(CU_DEVICE_ATTRIBUTE_PAGEABLE_MEMORY_ACCESS, ordinal_) != 0;
}

std::size_t Gpu::total_bytes() const {
  std::size_t bytes = 0;
  check(cuDeviceTotalMem_v2(&bytes, ordinal_));
  return bytes;
}

std::size_t Gpu::free_bytes() const {
  std::size_t bytes = 0;
  std::size_t total = 0;
  switch_to(ordinal_);
  check(cuMemGetInfo_v2(&bytes, &total));
  return total == total_bytes() ? bytes : throw std::runtime_error("the two totals differ");
}

int Gpu::allocate(Address *address, std::size_t bytes) const {
  // A forked child can't switch, and is to get the allocation's own code.
  if (CUcontext current{}; cuCtxGetCurrent(&current) == CUDA_SUCCESS)
    switch_to(ordinal_);
  return cuMemAlloc_v2(reinterpret_cast<CUdeviceptr *>(address), bytes);
}

int Gpu::release(Address address) const {
  switch_to(ordinal_);
  return cuMemFree_v2(address);
}

int Gpu::upload(Address to, const void *from, std::size_t bytes) const {
  switch_to(ordinal_);
  const CUresult result = cuMemcpyHtoD_v2(to, from, bytes);
  return result != CUDA_SUCCESS ? result : cuStreamSynchronize(nullptr);
}

int Gpu::download(void *to, Address from, std::size_t bytes) const {
  switch_to(ordinal_);
  return cuMemcpyDtoH_v2(to, from, bytes);
}

Address Gpu::pin(void *memory, std::size_t bytes) const {
  constexpr unsigned mapped = 2; // CU_MEMHOSTREGISTER_DEVICEMAP
  CUdeviceptr address{};
  switch_to(ordinal_);
  check(cuMemHostRegister_v2(memory, bytes, mapped));
  check(cuMemHostGetDevicePointer_v2(&address, memory, 0));
  return address;
}

void Gpu::unpin(void *memory) const {
  switch_to(ordinal_);
  check(cuMemHostUnregister(memory));
}

struct Lanes::State {
  CUstream stream(Lane lane) const {
    switch_to(ordinal);
    return streams[lane];
  }

  int ordinal;
  Kernels kernels;
  PinnedWords pinned;
  Stream streams[3] = {Stream(CU_STREAM_NON_BLOCKING), Stream(CU_STREAM_NON_BLOCKING),
                       Stream(CU_STREAM_NON_BLOCKING)};
  std::deque<Event> events;
};

Lanes::Lanes(const Gpu &gpu) {
  switch_to(gpu.ordinal());
  state_ = std::make_unique<State>(gpu.ordinal());
}

Lanes::~Lanes() {
  for (const Stream &stream : state_->streams)
    cuStreamSynchronize(stream);
}

volatile std::uint32_t *Lanes::pinned() const { return state_->pinned.data(); }

void Lanes::append(Lane lane, Address word, std::uint32_t digit) {
  check(state_->kernels.append(state_->stream(lane), word, digit));
}

void Lanes::copy_word(Lane lane, Address to, Address from) {
  check(state_->kernels.copy_word(state_->stream(lane), to, from));
}

void Lanes::wait_for_host(Lane lane, Address words) {
  check(state_->kernels.wait_for_host(state_->stream(lane), words));
}

void Lanes::rally(Lane lane, Address word, std::uint32_t skipped) {
  check(state_->kernels.rally(state_->stream(lane), word, skipped));
}

void Lanes::trap(Lane lane) { check(state_->kernels.trap(state_->stream(lane))); }

void Lanes::copy(Lane lane, Address to, Address from, std::size_t bytes) {
  const auto on_host = [](Address address) {
    int type = 0;
    check(cuPointerGetAttribute(&type, CU_POINTER_ATTRIBUTE_MEMORY_TYPE, address));
    return type == CU_MEMORYTYPE_HOST;
  };
  CUstream stream = state_->stream(lane);
  if (on_host(to))
    check(cuMemcpyDtoHAsync_v2(reinterpret_cast<void *>(to), from, bytes, stream));
  else if (on_host(from))
    check(cuMemcpyHtoDAsync_v2(to, reinterpret_cast<void *>(from), bytes, stream));
  else
    check(cuMemcpyDtoDAsync_v2(to, from, bytes, stream));
}

Lanes::Mark Lanes::mark(Lane lane) {
  CUstream stream = state_->stream(lane);
  check(cuEventRecord(state_->events.emplace_back(), stream));
  return state_->events.size() - 1;
}

void Lanes::follow(Lane lane, Mark mark) {
  check(cuStreamWaitEvent(state_->stream(lane), state_->events[mark], 0));
}

void Lanes::wait(Mark mark) { check(cuEventSynchronize(state_->events[mark])); }

bool Lanes::is_idle(Lane lane) {
  const CUresult result = cuStreamQuery(state_->stream(lane));
  if (result != CUDA_ERROR_NOT_READY)
    check(result);
  return result == CUDA_SUCCESS;
}

int Lanes::finish(Lane lane) { return cuStreamSynchronize(state_->stream(lane)); }

} // namespace gangway::harness::any

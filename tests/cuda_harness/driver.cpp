#include "tests/cuda_harness/driver.hpp"

#include "tests/cuda_harness/new_process.hpp"

#include <dlfcn.h>

#include <algorithm>
#include <stdexcept>

namespace gangway::harness {
namespace {

constexpr std::size_t pinned_word_count = 16;
constexpr unsigned host_allocation_mapped = 2; // CU_MEMHOSTALLOC_DEVICEMAP

const OpenedInNewProcesses opened(open_driver);

void *symbol(void *library, const char *name) {
  void *address = dlsym(library, name);
  if (address == nullptr)
    throw std::runtime_error(std::string("libcuda.so.1 lacks ") + name);
  return address;
}

std::string describe(CUresult result) {
  const char *name = nullptr;
  cuGetErrorName(result, &name);
  return std::string(name != nullptr ? name : "unknown code") + " (" + std::to_string(result) + ")";
}

} // namespace

void open_driver() {
  void *library = dlopen("libcuda.so.1", RTLD_NOW);
  if (library == nullptr)
    throw std::runtime_error(std::string(dlerror()) +
                             "; for the software driver, put lib/gangway/simulator/cuda on "
                             "LD_LIBRARY_PATH");
#define GANGWAY_HARNESS_BIND(name, parameters)                                                     \
  name = reinterpret_cast<decltype(name)>(symbol(library, #name));
  GANGWAY_SIMULATOR_CUDA_FUNCTIONS(GANGWAY_HARNESS_BIND)
#undef GANGWAY_HARNESS_BIND
}

CUcontext use_device() {
  static CUcontext primary = nullptr;
  if (primary == nullptr) {
    open_driver();
    check(cuInit(0));
  } else if (cuCtxSetCurrent(primary) == CUDA_SUCCESS && cuCtxSynchronize() == CUDA_SUCCESS) {
    return primary;
  } else {
    // One test's faulty kernel must not fail all the later tests.
    cuDevicePrimaryCtxRelease_v2(0);
  }
  check(cuDevicePrimaryCtxRetain(&primary, 0));
  check(cuCtxSetCurrent(primary));
  return primary;
}

bool on_software_device() {
  std::array<char, 256> name{};
  check(cuDeviceGetName(name.data(), name.size(), 0));
  return std::string(name.data()).contains("Gangway");
}

void check(CUresult result, std::source_location where) {
  if (result != CUDA_SUCCESS)
    throw std::runtime_error(std::string(where.file_name()) + ":" + std::to_string(where.line()) +
                             ": the driver returned " + describe(result));
}

int attribute(CUenum which, CUdevice device) {
  int value = 0;
  check(cuDeviceGetAttribute(&value, which, device));
  return value;
}

DeviceMemory::DeviceMemory(std::size_t bytes, unsigned char fill) : bytes_(bytes) {
  check(cuMemAlloc_v2(&address_, bytes));
  check(cuMemsetD8_v2(address_, fill, bytes));
  check(cuStreamSynchronize(nullptr));
}

void DeviceMemory::write(const void *from, std::size_t bytes) const {
  check(cuMemcpyHtoD_v2(address_, from, bytes));
  check(cuStreamSynchronize(nullptr));
}

PinnedWords::PinnedWords() {
  void *memory = nullptr;
  check(cuMemHostAlloc(&memory, pinned_word_count * sizeof *words_, host_allocation_mapped));
  words_ = static_cast<std::uint32_t *>(memory);
  std::fill_n(words_, pinned_word_count, 0);
}

CUdeviceptr PinnedWords::device_address() const {
  CUdeviceptr address{};
  check(cuMemHostGetDevicePointer_v2(&address, words_, 0));
  return address;
}

Linker::Linker()
    : options_{CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES},
      values_{errors_.data(), reinterpret_cast<void *>(errors_.size())} {
  check(cuLinkCreate_v2(options_.size(), options_.data(), values_.data(), &handle_));
}

CUresult Linker::add(std::string ptx) {
  return cuLinkAddData_v2(handle_, CU_JIT_INPUT_PTX, ptx.data(), ptx.size() + 1, "test.ptx", 0,
                          nullptr, nullptr);
}

CUresult Linker::load(const std::vector<std::string> &sources, CUmodule &module) {
  for (const std::string &source : sources)
    if (const CUresult result = add(source); result != CUDA_SUCCESS)
      return result;
  if (const CUresult result = complete(); result != CUDA_SUCCESS)
    return result;
  return cuModuleLoadData(&module, image_);
}

Module::Module(const std::vector<std::string> &sources) {
  Linker linker;
  if (const CUresult result = linker.load(sources, handle_); result != CUDA_SUCCESS)
    throw std::runtime_error("loading PTX gave " + describe(result) + ": " + linker.errors());
}

CUfunction Module::function(const char *name) const {
  CUfunction found{};
  check(cuModuleGetFunction(&found, handle_, name));
  return found;
}

} // namespace gangway::harness

/// The CUDA driver as its tests see it: whichever libcuda.so.1 is on the library path, so that one
/// binary tests the software driver and a real one. Helpers throw when a call fails, which fails
/// the test; a call whose result is under test is made directly.
#pragma once

#include "simulator/api/cuda.hpp"

#include <array>
#include <cstdint>
#include <source_location>
#include <string>
#include <vector>

namespace gangway::harness {

using namespace simulator::cuda;

// NOLINTNEXTLINE(bugprone-macro-parentheses): the arguments are parts of a declaration
#define GANGWAY_HARNESS_POINTER(name, parameters) inline CUresult(*name) parameters = nullptr;
GANGWAY_SIMULATOR_CUDA_FUNCTIONS(GANGWAY_HARNESS_POINTER)
#undef GANGWAY_HARNESS_POINTER

/// Binds the pointers above, and calls nothing.
void open_driver();
/// Starts the driver and makes device 0's primary context current. It is kept between tests unless
/// it has failed.
CUcontext use_device();
bool on_software_device();

void check(CUresult result, std::source_location where = std::source_location::current());
int attribute(CUenum which, CUdevice device = 0);

inline CUdeviceptr address_of(const volatile void *pointer) {
  return reinterpret_cast<CUdeviceptr>(pointer);
}

class Immovable {
public:
  Immovable() = default;
  Immovable(const Immovable &) = delete;
  Immovable &operator=(const Immovable &) = delete;
};

/// Device memory. Its members return only when the bytes have arrived.
class DeviceMemory : Immovable {
public:
  explicit DeviceMemory(std::size_t bytes, unsigned char fill = 0);
  ~DeviceMemory() { cuMemFree_v2(address_); }

  CUdeviceptr address() const { return address_; }
  void write(const void *from, std::size_t bytes) const;
  template <class T>
  std::vector<T> read() const {
    std::vector<T> values(bytes_ / sizeof(T));
    check(cuMemcpyDtoH_v2(values.data(), address_, values.size() * sizeof(T)));
    return values;
  }
  std::uint32_t first_word() const { return read<std::uint32_t>().front(); }

private:
  CUdeviceptr address_{};
  std::size_t bytes_;
};

/// Sixteen words of pinned host memory, zero at first.
class PinnedWords : Immovable {
public:
  PinnedWords();
  ~PinnedWords() { cuMemFreeHost(words_); }

  volatile std::uint32_t &operator[](std::size_t index) const { return words_[index]; }
  std::uint32_t *data() const { return words_; }
  CUdeviceptr device_address() const;

private:
  std::uint32_t *words_{};
};

class Stream : Immovable {
public:
  explicit Stream(unsigned flags = CU_STREAM_DEFAULT) { check(cuStreamCreate(&handle_, flags)); }
  ~Stream() { cuStreamDestroy_v2(handle_); }
  operator CUstream() const { return handle_; }

private:
  CUstream handle_{};
};

class Event : Immovable {
public:
  explicit Event(unsigned flags = CU_EVENT_DEFAULT) { check(cuEventCreate(&handle_, flags)); }
  ~Event() { cuEventDestroy_v2(handle_); }
  operator CUevent() const { return handle_; }

private:
  CUevent handle_{};
};

/// A link state with an error log.
class Linker : Immovable {
public:
  Linker();
  ~Linker() { cuLinkDestroy(handle_); }

  CUresult add(std::string ptx);
  CUresult complete() { return cuLinkComplete(handle_, &image_, &image_size_); }
  /// Adds, completes and loads, up to the first error.
  CUresult load(const std::vector<std::string> &sources, CUmodule &module);
  std::string errors() const { return errors_.data(); }
  std::string image() const { return {static_cast<const char *>(image_), image_size_}; }

private:
  std::array<char, 4096> errors_{};
  std::array<CUenum, 2> options_;
  std::array<void *, 2> values_;
  CUlinkState handle_{};
  void *image_{};
  std::size_t image_size_{};
};

/// PTX sources, linked and loaded.
class Module : Immovable {
public:
  explicit Module(const std::vector<std::string> &sources);
  explicit Module(const std::string &source) : Module(std::vector{source}) {}
  ~Module() { cuModuleUnload(handle_); }

  operator CUmodule() const { return handle_; }
  CUfunction function(const char *name) const;

private:
  CUmodule handle_{};
};

struct Extent {
  unsigned x = 1;
  unsigned y = 1;
  unsigned z = 1;
  unsigned count() const { return x * y * z; }
};

struct Shape {
  Extent grid;
  Extent block;
  unsigned shared_bytes = 0;
  CUstream stream = nullptr;
};

template <class... Arguments>
CUresult launch(CUfunction function, const Shape &shape, Arguments... arguments) {
  void *pointers[] = {&arguments..., nullptr};
  return cuLaunchKernel(function, shape.grid.x, shape.grid.y, shape.grid.z, shape.block.x,
                        shape.block.y, shape.block.z, shape.shared_bytes, shape.stream, pointers,
                        nullptr);
}

/// What GCC 12 writes. A real driver schedules such code in lock-step, even on a later GPU.
inline const std::string gcc_preamble = ".version 6.0\n.target sm_30\n.address_size 64\n";
/// The oldest GPU that CUDA 13 supports. Lanes make progress independently.
inline const std::string modern_preamble = ".version 7.0\n.target sm_75\n.address_size 64\n";

} // namespace gangway::harness

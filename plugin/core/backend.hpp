/// What the core needs from a vendor. A back end reports; it never prints, exits or decides, and it
/// knows no compiler.
#pragma once

#include "plugin/status/failure.hpp"

#include <memory>
#include <span>

namespace gangway {

/// An address on the device, which the host may not be able to follow.
enum class DevicePointer : std::uint64_t { null };

constexpr std::uint64_t address_of(DevicePointer pointer) {
  return static_cast<std::uint64_t>(pointer);
}
constexpr DevicePointer operator+(DevicePointer pointer, std::uint64_t offset) {
  return DevicePointer{address_of(pointer) + offset};
}

struct DeviceRange {
  DevicePointer start = DevicePointer::null;
  std::size_t size = 0;

  bool holds(DevicePointer address, std::size_t bytes) const {
    const std::uint64_t offset = address_of(address) - address_of(start);
    return offset <= size && bytes <= size - offset;
  }
};

/// The back end's own handles.
enum class ModuleHandle : std::uintptr_t {};
enum class KernelHandle : std::uintptr_t {};

/// What can be learnt of a device without opening it.
struct DeviceFacts {
  int ordinal = 0; ///< the driver's number for it
  std::string name;
  std::string architecture; ///< such as `sm_80`
  int capability = 0;       ///< such as 80
  std::uint64_t memory_bytes = 0;
  int multiprocessors = 0;
  int registers_per_multiprocessor = 0;
  int clock_kilohertz = 0;
  bool unified_addresses = false;
  bool reaches_host_memory = false;
  bool prohibited = false;
};

struct KernelFacts {
  KernelHandle handle{};
  int registers = 0;
  int max_threads = 0;
};

struct LaunchShape {
  std::uint32_t blocks = 1;
  std::uint32_t lanes = 1; ///< a block's extent in x
  std::uint32_t rows = 1;  ///< and in y
  std::uint32_t shared_bytes = 0;
};

struct LoadOptions {
  std::optional<unsigned> optimisation_level;
  std::optional<std::size_t> thread_stack_bytes;
};

/// One open device, with one queue. Queued work runs in order, and keeps its order with what
/// foreign libraries do on the vendor's default stream. Thread-safe; every function but `attach`
/// and `close` needs the calling thread attached.
class Backend {
public:
  virtual ~Backend() = default;

  /// True if `detach` must follow, to give the thread back what it had.
  virtual Result<bool> attach() = 0;
  virtual Result<> detach() = 0;
  /// Gives up the device, and all that was made on it.
  virtual Result<> close() = 0;

  /// Links the texts into one module.
  virtual Result<ModuleHandle> load(std::span<const std::string_view> texts,
                                    const LoadOptions &options) = 0;
  virtual Result<> unload(ModuleHandle module) = 0;
  virtual Result<KernelFacts> find_kernel(ModuleHandle module, const char *name) = 0;
  virtual Result<DeviceRange> find_variable(ModuleHandle module, const char *name) = 0;

  /// Aligned to 256 bytes.
  virtual Result<DevicePointer> allocate(std::size_t bytes) = 0;
  /// It need not wait for queued work that uses the memory.
  virtual Result<> release(DevicePointer pointer) = 0;
  /// Host memory for queued copies. It lives until `close`.
  virtual Result<std::byte *> allocate_pinned(std::size_t bytes) = 0;
  virtual Result<std::size_t> free_bytes() = 0;

  /// These only queue the work: the host's memory is in use until a wait has returned.
  virtual Result<> queue_upload(DevicePointer to, const void *from, std::size_t bytes) = 0;
  virtual Result<> queue_download(void *to, DevicePointer from, std::size_t bytes) = 0;
  virtual Result<> queue_copy(DevicePointer to, DevicePointer from, std::size_t bytes) = 0;
  virtual Result<> queue_fill(DevicePointer to, unsigned char value, std::size_t bytes) = 0;
  virtual Result<> queue_launch(KernelHandle kernel, const LaunchShape &shape,
                                std::span<const std::byte> arguments) = 0;
  virtual Result<> wait() = 0;
  /// Follows all queued work, and is finished on return.
  virtual Result<> download(void *to, DevicePointer from, std::size_t bytes) = 0;
};

/// One vendor's driver. Used by one thread until the devices are counted; `open` is thread-safe.
class Driver {
public:
  virtual ~Driver() = default;

  virtual Vendor vendor() const = 0;
  virtual Result<> start() = 0;
  /// At least 1: a driver that shows no device fails.
  virtual Result<int> count() = 0;
  virtual Result<DeviceFacts> describe(int ordinal) = 0;
  virtual Result<std::unique_ptr<Backend>> open(int ordinal) = 0;
  /// Whether the machine has a GPU of this vendor that the user has not hidden. It may be slow.
  virtual bool gpu_in_machine() const = 0;
};

} // namespace gangway

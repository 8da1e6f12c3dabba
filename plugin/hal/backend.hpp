/// What the layers above need from a vendor. A back end reports; it never prints, exits or decides,
/// and it knows no compiler.
#pragma once

#include "plugin/hal/device_pointer.hpp"
#include "plugin/hal/timing.hpp"
#include "plugin/os/system_probe.hpp"
#include "plugin/os/vendor_library.hpp"
#include "plugin/status/explain.hpp"

#include <functional>
#include <memory>
#include <span>

namespace gangway {

/// The back end's own handles.
enum class ModuleHandle : std::uintptr_t {};
enum class KernelHandle : std::uintptr_t {};
enum class QueueHandle : std::uintptr_t {};

/// What can be learnt of a device without opening it.
struct DeviceInfo {
  Vendor vendor = Vendor::cuda;
  int ordinal = 0; ///< the driver's number for it
  std::string name;
  std::string pci_address;  ///< such as `0000:41:00.0`
  std::string architecture; ///< such as `sm_80` or `gfx90a:sramecc+:xnack-`
  int capability = 0;       ///< NVIDIA's, such as 80
  /// AMD's: the architecture, and the generic ones that it also runs.
  std::vector<std::string> instruction_sets;
  std::uint64_t memory_bytes = 0;
  int multiprocessors = 0;
  int registers_per_multiprocessor = 0;
  int clock_kilohertz = 0;
  bool unified_addresses = false;
  bool reaches_host_memory = false;
  /// AMD's: the GPU and the host's processors share one memory.
  bool is_apu = false;
  bool prohibited = false;
  /// How many kernels may be in progress at once, each in a queue of its own.
  unsigned most_kernels = 8;
  /// The ranks of this job that may use it, and so share its limit of idle memory.
  unsigned ranks = 1;
};

/// A report of a failure on that device, with a line that says where in the machine it is.
inline std::string explain(std::string_view headline, const Failure &failure,
                           const DeviceInfo &device) {
  return explain(headline, failure) + gpu_line(device.vendor, device.ordinal, device.pci_address);
}

/// The runtime whose place Gangway takes. A program may rely on how that one uses the driver.
enum class StockRuntime { libgomp, libomptarget };

struct KernelInfo {
  KernelHandle handle{};
  int registers = 0;
  int max_threads = 0;
  /// The shared memory that a block has in any case.
  std::uint32_t shared_bytes = 0;
};

struct LaunchShape {
  std::uint32_t blocks = 1;
  std::array<std::uint32_t, 3> extent{1, 1, 1}; ///< of a block, in threads
  std::uint32_t shared_bytes = 0;               ///< besides the kernel's own
  /// Each argument has 8 bytes, and the kernel may take only the first few.
  bool may_ignore_arguments = false;
  /// AMD's: the least private memory for each thread.
  std::uint32_t private_bytes = 0;
  /// The grid's second and third dimensions.
  std::uint32_t block_rows = 1;
  std::uint32_t block_planes = 1;
};

/// Serves a kernel that talks to the host through pinned memory while it runs. A failure is the
/// kernel's own word that it has failed. It must outlive the device's use.
class HostRpc {
public:
  virtual void before_launch() {}
  /// Any thread that waits for the device calls this now and then. True if it found a request.
  virtual Result<bool> poll() = 0;

protected:
  ~HostRpc() = default;
};

/// The vendor's own, for a program that calls the vendor's libraries itself. Null if there are
/// none.
struct NativeHandles {
  /// The address of the device's handle.
  void *device = nullptr;
  void *context = nullptr;
};

struct Identity {
  /// Empty if it has none.
  std::string unique_id;
  /// The driver's name and version.
  std::string driver;
  /// The driver's for the device, where that is not the product's.
  std::string name;
};

/// A copy of rows that lie at equal distances, in planes that do too.
struct RectCopy {
  struct End {
    std::uint64_t start;
    bool is_on_device;
    std::size_t pitch;
    std::size_t rows_per_plane;
  };
  std::size_t row_bytes;
  std::size_t rows;
  std::size_t planes;
  End to;
  End from;
};

class ImageCache;

struct LoadOptions {
  std::optional<unsigned> optimisation_level;
  std::optional<unsigned> most_registers;
  std::optional<std::size_t> thread_stack_bytes;
  /// The size of the heap for the `malloc` that NVIDIA's driver gives device code.
  std::optional<std::size_t> heap_bytes;
  /// Keeps the result of linking PTX. May be null.
  const ImageCache *cache = nullptr;
};

/// The order with other libraries' work that the stock runtime gives a program, as a side effect of
/// the driver calls that it makes.
struct ImplicitOrder {
  /// The first queue is the vendor's default stream, and all work must follow what that follows.
  /// A synchronous launch ends by waiting for all of the device's work.
  bool uses_default_stream = false;
  /// Freeing a block of this size or more waits for all of the device's work.
  std::size_t smallest_waiting_release = SIZE_MAX;
};

/// What `Backend::attach` does to the device that the thread's own calls to the vendor go to.
enum class Attachment {
  /// The device becomes the thread's current one, as after the stock runtime's own calls.
  lasting,
  /// The thread's current device stays as it is.
  temporary,
};

/// What `Backend::wait` covers besides Gangway's work in the queue, and how it waits.
enum class Wait {
  queue,
  /// It leaves the processor to other threads, and ends later for that.
  asleep,
  /// The other queues, and other libraries' work. Only `ImplicitOrder` calls for it.
  device,
  /// What the program has added to the native queue.
  native_queue,
};

/// Host memory that the device reaches at the same address. The driver may move managed memory.
enum class HostMemory { pinned, managed };

/// One open device. The work of one queue runs in order; two queues have no order between them.
/// Thread-safe; every function but `attach`, `close`, `is_reset`, `implicit_order` and
/// `first_queue` needs the calling thread attached.
class Backend {
public:
  virtual ~Backend() = default;

  /// True if `detach` must follow, to give the thread back what it had.
  virtual Result<bool> attach(Attachment) { return false; }
  virtual Result<> detach() { return {}; }
  /// Whether the program has reset the device, which takes away all its memory, code and queues.
  virtual bool is_reset() { return false; }
  virtual ImplicitOrder implicit_order() const { return {}; }
  /// Gives up the device. Memory and modules that are left may stay until the process ends.
  virtual Result<> close() = 0;

  /// Makes one module of PTX texts, of one cubin, or of code objects, which must outlive it.
  virtual Result<ModuleHandle> load(std::span<const std::string_view> texts,
                                    const LoadOptions &options) = 0;
  virtual Result<> unload(ModuleHandle module) = 0;
  virtual Result<KernelInfo> find_kernel(ModuleHandle module, const char *name) = 0;
  /// How many of the kernel's blocks one multiprocessor holds at once. 0 if the driver can't tell.
  virtual Result<int> resident_blocks(KernelHandle, std::uint32_t /*threads*/,
                                      std::uint32_t /*shared_bytes*/) {
    return 0;
  }
  /// The size is 0 on HSA, whose query for it is deprecated: the code object has it.
  virtual Result<DeviceRange> find_variable(ModuleHandle module, const char *name) = 0;

  /// Aligned to 256 bytes.
  virtual Result<DevicePointer> allocate(std::size_t bytes) = 0;
  /// The driver need not wait for queued work that uses the memory.
  virtual Result<> release(DevicePointer pointer) = 0;
  /// The memory lives until `close` at most.
  virtual Result<std::byte *> allocate_host(std::size_t bytes, HostMemory kind) = 0;
  virtual Result<> release_host(std::byte *memory, HostMemory kind) = 0;
  /// Pins the program's own memory, which makes its copies faster. Gives the device's address.
  virtual Result<void *> pin(void *memory, std::size_t bytes) = 0;
  virtual Result<> unpin(void *memory) = 0;
  virtual Result<std::size_t> free_bytes() = 0;
  /// The rate of the clock that device code reads as the time of day.
  virtual Result<std::uint64_t> clock_hertz() = 0;

  /// Queues live until `close`.
  virtual QueueHandle first_queue() = 0;
  virtual Result<QueueHandle> open_queue() = 0;

  /// These may only queue the work: the host's memory is in use until a wait has returned.
  virtual Result<> queue_upload(QueueHandle queue, DevicePointer to, const void *from,
                                std::size_t bytes) = 0;
  virtual Result<> queue_download(QueueHandle queue, void *to, DevicePointer from,
                                  std::size_t bytes) = 0;
  virtual Result<> queue_copy(QueueHandle queue, DevicePointer to, DevicePointer from,
                              std::size_t bytes) = 0;
  /// Copies from this device to another open GPU of the same driver, whose `native` is `peer`.
  /// False, with nothing done, if the data must go through the host.
  virtual Result<bool> queue_peer_copy(QueueHandle, NativeHandles /*peer*/, DevicePointer /*to*/,
                                       DevicePointer /*from*/, std::size_t /*bytes*/) {
    return false;
  }
  virtual Result<> queue_fill(QueueHandle queue, DevicePointer to, unsigned char value,
                              std::size_t bytes) = 0;
  virtual Result<> queue_launch(QueueHandle queue, KernelHandle kernel, const LaunchShape &shape,
                                std::span<const std::byte> arguments, HostRpc *host_rpc) = 0;
  virtual Result<> wait(QueueHandle queue, Wait kind) = 0;

  /// A copy for the step `load`, finished on return. It may wait for any queue's work, and need
  /// not.
  virtual Result<> download(void *to, DevicePointer from, std::size_t bytes) = 0;
  /// The copy is finished on return. False, with nothing done, if it must be made row by row.
  virtual Result<bool> copy_rect(const RectCopy &) { return false; }
  /// The same, from this device to another, as for `queue_peer_copy`.
  virtual Result<bool> copy_rect_to_peer(NativeHandles /*peer*/, const RectCopy &) { return false; }

  virtual bool is_gpu() const { return true; }
  /// Calls `add_work`, which queues one piece, and has the device time that. No other thread may
  /// add to the queue meanwhile. By default the work is finished on return, and the host times it.
  virtual Result<std::shared_ptr<Timer>> timed(QueueHandle,
                                               const std::function<Result<>()> &add_work) {
    auto timer = std::make_shared<KnownTime>();
    GANGWAY_TRY(add_work());
    timer->span.end = TimeSpan::Clock::now();
    return timer;
  }
  /// The driver's functions for labels, if it has any. Needs no attachment.
  virtual Labeller labeller() const { return {}; }

  // The rest is for queues that the program sees, and for its own calls to the vendor.

  /// False for host memory that the driver reads and writes in a queue's order, long after the
  /// call: pinned, registered and managed memory.
  virtual Result<bool> is_pageable(const void *) { return true; }
  /// Whether a native queue of the program's has no order with the vendor's default stream.
  virtual Result<bool> is_non_blocking(void *) { return false; }
  /// Whether kernels can use a range of memory that the program had from the driver.
  virtual Result<bool> reaches(DeviceRange) { return false; }
  /// Opens a queue that keeps its order with the vendor's default stream, if there is one.
  virtual Result<QueueHandle> open_user_queue() { return open_queue(); }
  /// Whether the host can add any work to a queue without waiting for or serving the earlier work.
  virtual bool can_run_ahead() const { return false; }
  virtual Result<bool> is_idle(QueueHandle queue) {
    GANGWAY_TRY(wait(queue, Wait::native_queue));
    return true;
  }
  /// Later work of `second` follows what `first` has now.
  virtual Result<> order(QueueHandle first, QueueHandle /*second*/) {
    return wait(first, Wait::native_queue);
  }
  /// These three functions need no attachment.
  virtual NativeHandles native() { return {}; }
  virtual void *native_queue(QueueHandle) { return nullptr; }
  /// Uses the program's native queue in place of the queue's own, or with null its own again.
  virtual void adopt(QueueHandle, void *) {}
};

/// One vendor's driver. Used by one thread until the devices are counted; `identify` and `open` are
/// thread-safe.
class Driver {
public:
  virtual ~Driver() = default;

  virtual Vendor vendor() const = 0;
  virtual Result<> start() = 0;
  /// For a process that will use one GPU. A driver that sets up all that it shows may show only the
  /// one that `local_rank` chooses.
  virtual Result<> start_bound(unsigned /*local_rank*/) { return start(); }
  /// At least 1: a driver that shows no device fails.
  virtual Result<int> count() = 0;
  virtual Result<DeviceInfo> describe(int ordinal) = 0;
  virtual Result<Identity> identify(int ordinal) = 0;
  virtual Result<std::unique_ptr<Backend>> open(int ordinal, StockRuntime stock) = 0;
  /// Reads what the machine's files say about this vendor's GPUs, which is slow.
  virtual SystemProbe probe() const = 0;
  /// Empty unless `start` has found the library.
  virtual const std::string &library_path() const = 0;

protected:
  /// Starts with the vendor's list of visible GPUs set to one, for as long as the driver reads it.
  Result<> start_with_only(const std::string &gpu) {
    const char *const variable = visibility_variable(vendor());
    const char *const list = std::getenv(variable);
    const auto kept = list != nullptr ? std::optional<std::string>(list) : std::nullopt;
    setenv(variable, gpu.c_str(), 1);
    Result<> started = start();
    kept ? setenv(variable, kept->c_str(), 1) : unsetenv(variable);
    return started;
  }
};

} // namespace gangway

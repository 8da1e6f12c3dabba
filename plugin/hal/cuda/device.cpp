#include "plugin/hal/cuda/device.hpp"

#include "formats/environment.hpp"
#include "plugin/hal/cuda/context.hpp"
#include "plugin/hal/cuda/copies.hpp"
#include "plugin/hal/cuda/linker.hpp"
#include "plugin/hal/cuda/stopwatch.hpp"
#include "plugin/os/recycling.hpp"

#include <atomic>
#include <list>
#include <thread>
#include <utility>

namespace gangway::cuda {
namespace {

/// A block may have this much shared memory without asking.
constexpr std::uint32_t usual_shared_bytes = 48 << 10;

/// GCC's plugin works on the legacy default stream, ends a region with cuCtxSynchronize, and frees
/// every block with cuMemFree, which waits for the context. LLVM's keeps small blocks for itself.
ImplicitOrder order_under(StockRuntime stock) {
  if (stock == StockRuntime::libgomp)
    return {.uses_default_stream = true, .smallest_waiting_release = 0};
  std::size_t largest_kept = 8 << 10;
  // LLVM's runtime also ignores a value that it can't read.
  formats::VariableReader()("LIBOMPTARGET_MEMORY_MANAGER_THRESHOLD", largest_kept,
                            formats::parse_size);
  // Its padding for alignment counts too.
  constexpr std::size_t padding = 16;
  return {.smallest_waiting_release = largest_kept - std::min(largest_kept, padding)};
}

class CudaDevice final : public Backend {
public:
  CudaDevice(const Library &library, CUdevice device, Context context, StockRuntime stock)
      : library_(library), device_(device), context_(context), order_(order_under(stock)) {}

  Result<> open_first_queue() {
    if (order_.uses_default_stream) {
      first_queue_ = add_queue(nullptr);
      return {};
    }
    // If the device is given up, nothing of it must stay with the thread.
    const bool must_detach = GANGWAY_TRY(attach(Attachment::temporary));
    const Result<QueueHandle> opened = open_queue();
    Result<> detached = must_detach ? detach() : Result<>{};
    first_queue_ = opened.value_or(QueueHandle{});
    return opened ? detached : std::unexpected(opened.error());
  }

  Result<bool> attach(Attachment attachment) override { return context_.attach(attachment); }
  Result<> detach() override { return context_.detach(); }
  Result<> close() override { return context_.close(); }
  bool is_reset() override { return context_.is_reset(); }
  ImplicitOrder implicit_order() const override { return order_; }
  NativeHandles native() override { return {&device_, context_.handle()}; }

  Result<ModuleHandle> load(std::span<const std::string_view> texts,
                            const LoadOptions &options) override {
    if (options.thread_stack_bytes)
      GANGWAY_TRY(library_.cuCtxSetLimit(CU_LIMIT_STACK_SIZE, *options.thread_stack_bytes));
    // It can't be changed once a kernel has used the heap, so later images leave it alone.
    if (options.heap_bytes && !has_set_heap_.exchange(true))
      GANGWAY_TRY(library_.cuCtxSetLimit(CU_LIMIT_MALLOC_HEAP_SIZE, *options.heap_bytes));
    CUmodule module = GANGWAY_TRY(load_module(library_, device_, texts, options));
    return ModuleHandle{reinterpret_cast<std::uintptr_t>(module)};
  }

  Result<> unload(ModuleHandle module) override {
    {
      const std::scoped_lock lock(mutex_);
      std::erase_if(shared_limits_,
                    [&](const auto &entry) { return entry.second.module == module; });
    }
    return library_.cuModuleUnload(native(module));
  }

  Result<KernelInfo> find_kernel(ModuleHandle module, const char *name) override {
    CUfunction function = nullptr;
    GANGWAY_TRY(about(name, library_.cuModuleGetFunction(&function, native(module), name)));
    KernelInfo info{KernelHandle{reinterpret_cast<std::uintptr_t>(function)}};
    GANGWAY_TRY(library_.cuFuncGetAttribute(&info.registers, CU_FUNC_ATTRIBUTE_NUM_REGS, function));
    GANGWAY_TRY(library_.cuFuncGetAttribute(&info.max_threads,
                                            CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK, function));
    int shared_bytes = 0;
    GANGWAY_TRY(
        library_.cuFuncGetAttribute(&shared_bytes, CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES, function));
    info.shared_bytes = static_cast<std::uint32_t>(shared_bytes);
    const std::scoped_lock lock(mutex_);
    const std::uint32_t room = usual_shared_bytes - std::min(usual_shared_bytes, info.shared_bytes);
    shared_limits_[info.handle] = {module, room};
    least_allowed_shared_bytes_ = std::min(least_allowed_shared_bytes_.load(), room);
    return info;
  }

  Result<int> resident_blocks(KernelHandle kernel, std::uint32_t threads,
                              std::uint32_t shared_bytes) override {
    int blocks = 0;
    GANGWAY_TRY(library_.cuOccupancyMaxActiveBlocksPerMultiprocessor(
        &blocks, reinterpret_cast<CUfunction>(kernel), static_cast<int>(threads), shared_bytes));
    return blocks;
  }

  Result<DeviceRange> find_variable(ModuleHandle module, const char *name) override {
    CUdeviceptr address = 0;
    std::size_t bytes = 0;
    GANGWAY_TRY(about(name, library_.cuModuleGetGlobal_v2(&address, &bytes, native(module), name)));
    return DeviceRange{DevicePointer{address}, bytes};
  }

  Result<DevicePointer> allocate(std::size_t bytes) override {
    CUdeviceptr address = 0;
    GANGWAY_TRY(library_.cuMemAlloc_v2(&address, bytes));
    return DevicePointer{address};
  }

  Result<> release(DevicePointer pointer) override {
    return library_.cuMemFree_v2(address_of(pointer));
  }

  Result<std::byte *> allocate_host(std::size_t bytes, HostMemory kind) override {
    void *pinned = nullptr;
    CUdeviceptr managed = 0;
    GANGWAY_TRY(kind == HostMemory::pinned
                    ? library_.cuMemAllocHost_v2(&pinned, bytes)
                    : library_.cuMemAllocManaged(&managed, bytes, CU_MEM_ATTACH_GLOBAL));
    return static_cast<std::byte *>(pinned != nullptr ? pinned : reinterpret_cast<void *>(managed));
  }

  Result<> release_host(std::byte *memory, HostMemory kind) override {
    return kind == HostMemory::pinned ? library_.cuMemFreeHost(memory) : release(on_device(memory));
  }

  Result<void *> pin(void *memory, std::size_t bytes) override {
    GANGWAY_TRY(library_.cuMemHostRegister_v2(memory, bytes, register_for_all_contexts));
    return memory;
  }

  Result<> unpin(void *memory) override { return library_.cuMemHostUnregister(memory); }

  /// `%globaltimer` counts nanoseconds.
  Result<std::uint64_t> clock_hertz() override { return 1'000'000'000; }

  Result<std::size_t> free_bytes() override {
    std::size_t available = 0;
    std::size_t total = 0;
    GANGWAY_TRY(library_.cuMemGetInfo_v2(&available, &total));
    return available;
  }

  QueueHandle first_queue() override { return first_queue_; }

  /// Beside the default stream, a blocking one would make each copy wait for its kernel. Elsewhere
  /// it gives an order with what other libraries do on the default stream.
  Result<QueueHandle> open_queue() override {
    return create_queue(order_.uses_default_stream ? CU_STREAM_NON_BLOCKING : CU_STREAM_DEFAULT);
  }

  Result<> queue_upload(QueueHandle queue, DevicePointer to, const void *from,
                        std::size_t bytes) override {
    return library_.cuMemcpyHtoDAsync_v2(address_of(to), from, bytes, native(queue).stream);
  }

  Result<> queue_download(QueueHandle queue, void *to, DevicePointer from,
                          std::size_t bytes) override {
    return library_.cuMemcpyDtoHAsync_v2(to, address_of(from), bytes, native(queue).stream);
  }

  Result<> queue_copy(QueueHandle queue, DevicePointer to, DevicePointer from,
                      std::size_t bytes) override {
    return library_.cuMemcpyDtoDAsync_v2(address_of(to), address_of(from), bytes,
                                         native(queue).stream);
  }

  Result<bool> queue_peer_copy(QueueHandle queue, NativeHandles peer, DevicePointer to,
                               DevicePointer from, std::size_t bytes) override {
    return copies_.queue_to_peer(native(queue).stream, peer, to, from, bytes);
  }

  Result<> queue_fill(QueueHandle queue, DevicePointer to, unsigned char value,
                      std::size_t bytes) override {
    return library_.cuMemsetD8Async(address_of(to), value, bytes, native(queue).stream);
  }

  Result<> queue_launch(QueueHandle queue, KernelHandle kernel, const LaunchShape &shape,
                        std::span<const std::byte> arguments, HostRpc *host_rpc) override {
    if (host_rpc != nullptr)
      native(queue).host_rpc = host_rpc;
    if (shape.shared_bytes > least_allowed_shared_bytes_.load(std::memory_order_relaxed))
      GANGWAY_TRY(allow_shared_bytes(kernel, shape.shared_bytes));
    const auto launch = [&](void **pointers, void **extra) {
      return library_.cuLaunchKernel(reinterpret_cast<CUfunction>(kernel), shape.blocks,
                                     shape.block_rows, shape.block_planes, shape.extent[0],
                                     shape.extent[1], shape.extent[2], shape.shared_bytes,
                                     native(queue).stream, pointers, extra);
    };
    std::size_t size = arguments.size();
    // The driver refuses a buffer that is too long, but follows only the pointers that it needs.
    if (shape.may_ignore_arguments && size != 0) {
      recycling::Vector<void *> pointers;
      pointers.reserve(size / sizeof(std::uint64_t) + 1);
      for (std::size_t offset = 0; offset < size; offset += sizeof(std::uint64_t))
        pointers.push_back(const_cast<std::byte *>(&arguments[offset]));
      pointers.push_back(nullptr);
      return launch(pointers.data(), nullptr);
    }
    void *extra[] = {
        reinterpret_cast<void *>(launch_buffer_pointer), const_cast<std::byte *>(arguments.data()),
        reinterpret_cast<void *>(launch_buffer_size), &size, reinterpret_cast<void *>(launch_end)};
    return launch(nullptr, size != 0 ? extra : nullptr);
  }

  Result<> wait(QueueHandle handle, Wait kind) override {
    Queue &queue = native(handle);
    const bool needs_host = queue.host_rpc != nullptr;
    if (needs_host)
      GANGWAY_TRY(serve_rpc(queue));
    if (kind == Wait::device)
      return library_.cuCtxSynchronize();
    if (needs_host)
      return {};
    // Whether a stream's wait spins is a setting of the whole context, which is not ours alone.
    return kind == Wait::asleep ? library_.cuEventSynchronize(GANGWAY_TRY(mark_end(queue)))
                                : library_.cuStreamSynchronize(queue.stream);
  }

  Result<std::shared_ptr<Timer>> timed(QueueHandle queue,
                                       const std::function<Result<>()> &add_work) override {
    Queue &own = native(queue);
    CUevent start = GANGWAY_TRY(stopwatch_.start(own.stream));
    GANGWAY_TRY(add_work());
    if (own.host_rpc == nullptr)
      return stopwatch_.stop(own.stream, start);
    // An event behind a kernel that waits for the host would hold up the host's copies, if their
    // streams share a hardware queue.
    stopwatch_.cancel(start);
    return own.rpc_kernel_time = std::make_shared<KnownTime>();
  }

  Labeller labeller() const override { return library_.labeller; }

  Result<bool> is_pageable(const void *memory) override {
    CUenum name = CU_POINTER_ATTRIBUTE_MEMORY_TYPE;
    unsigned type = 0;
    void *value = &type;
    GANGWAY_TRY(
        library_.cuPointerGetAttributes(1, &name, &value, reinterpret_cast<CUdeviceptr>(memory)));
    return type == 0;
  }

  Result<bool> is_non_blocking(void *stream) override {
    unsigned flags = 0;
    GANGWAY_TRY(library_.cuStreamGetFlags(static_cast<CUstream>(stream), &flags));
    return (flags & CU_STREAM_NON_BLOCKING) != 0;
  }

  Result<bool> reaches(DeviceRange range) override {
    // Unlike the call for one attribute, this one is no error for memory that the driver lacks.
    DeviceRange known;
    CUenum names[] = {CU_POINTER_ATTRIBUTE_RANGE_START_ADDR, CU_POINTER_ATTRIBUTE_RANGE_SIZE};
    void *values[] = {&known.start, &known.size};
    GANGWAY_TRY(library_.cuPointerGetAttributes(2, names, values, address_of(range.start)));
    if (known.size == 0 || !known.holds(range.start, range.size))
      return false;
    int rights = 0;
    GANGWAY_TRY(library_.cuPointerGetAttribute(&rights, CU_POINTER_ATTRIBUTE_ACCESS_FLAGS,
                                               address_of(range.start)));
    return rights != 0;
  }

  Result<QueueHandle> open_user_queue() override { return create_queue(CU_STREAM_DEFAULT); }

  bool can_run_ahead() const override { return true; }

  Result<bool> is_idle(QueueHandle queue) override { return has_finished(native(queue).stream); }

  Result<> order(QueueHandle first, QueueHandle second) override {
    return library_.cuStreamWaitEvent(native(second).stream, GANGWAY_TRY(mark_end(native(first))),
                                      0);
  }

  void *native_queue(QueueHandle queue) override { return native(queue).stream; }

  void adopt(QueueHandle queue, void *stream) override {
    native(queue).stream = stream != nullptr ? static_cast<CUstream>(stream) : native(queue).own;
  }

  Result<bool> copy_rect(const RectCopy &rect) override { return copies_.copy_rect(rect); }

  Result<bool> copy_rect_to_peer(NativeHandles peer, const RectCopy &rect) override {
    return copies_.copy_rect_to_peer(peer, rect);
  }

  Result<> download(void *to, DevicePointer from, std::size_t bytes) override {
    return library_.cuMemcpyDtoH_v2(to, address_of(from), bytes);
  }

private:
  struct Queue {
    CUstream stream = nullptr;
    CUstream own = nullptr;
    /// Marks the end of the queue's work. Made when it is first needed.
    CUevent event = nullptr;
    /// Serves the kernel that is in the queue, if that kernel needs the host.
    std::atomic<HostRpc *> host_rpc{nullptr};
    /// The time of a kernel that needs the host, while work is being timed.
    std::shared_ptr<KnownTime> rpc_kernel_time;
  };

  /// The dynamic shared memory that a kernel may be launched with.
  struct SharedLimit {
    ModuleHandle module{};
    std::uint32_t bytes = 0;
  };

  QueueHandle add_queue(CUstream stream) {
    const std::scoped_lock lock(mutex_);
    return QueueHandle{reinterpret_cast<std::uintptr_t>(&queues_.emplace_back(stream, stream))};
  }

  Result<QueueHandle> create_queue(unsigned flags) {
    CUstream stream = nullptr;
    GANGWAY_TRY(library_.cuStreamCreate(&stream, flags));
    return add_queue(stream);
  }

  Result<> allow_shared_bytes(KernelHandle kernel, std::uint32_t bytes) {
    const std::scoped_lock lock(mutex_);
    std::uint32_t &allowed = shared_limits_[kernel].bytes;
    if (bytes <= allowed)
      return {};
    Result<> result = library_.cuFuncSetAttribute(reinterpret_cast<CUfunction>(kernel),
                                                  CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
                                                  static_cast<int>(bytes));
    if (result) {
      allowed = bytes;
    } else if (result.error().code == CUDA_ERROR_INVALID_VALUE) {
      result.error().detail =
          "a team of this GPU has no room for " + formats::format_size(bytes) + " of shared memory";
      result.error().cure =
          "ask for less in `ompx_dyn_cgroup_mem` or LIBOMPTARGET_SHARED_MEMORY_SIZE";
    }
    return result;
  }

  Result<CUevent> mark_end(Queue &queue) {
    if (const std::scoped_lock lock(mutex_); queue.event == nullptr) {
      CUevent event = nullptr;
      GANGWAY_TRY(library_.cuEventCreate(&event, CU_EVENT_BLOCKING_SYNC | CU_EVENT_DISABLE_TIMING));
      queue.event = event;
    }
    GANGWAY_TRY(library_.cuEventRecord(queue.event, queue.stream));
    return queue.event;
  }

  Result<bool> has_finished(CUstream stream) const {
    Result<> asked = library_.cuStreamQuery(stream);
    if (!asked && asked.error().code != CUDA_ERROR_NOT_READY)
      return std::unexpected(std::move(asked.error()));
    return asked.has_value();
  }

  Result<> serve_rpc(Queue &queue) const {
    HostRpc *host_rpc = queue.host_rpc;
    while (!GANGWAY_TRY(has_finished(queue.stream)))
      if (host_rpc == nullptr || !GANGWAY_TRY(host_rpc->poll()))
        std::this_thread::yield();
    queue.host_rpc = nullptr;
    if (const std::shared_ptr<KnownTime> time = std::exchange(queue.rpc_kernel_time, nullptr))
      time->span.end = TimeSpan::Clock::now();
    // A query is not among the calls that bring out what the kernel has printed.
    return library_.cuStreamSynchronize(queue.stream);
  }

  static Queue &native(QueueHandle queue) { return *reinterpret_cast<Queue *>(queue); }
  static CUmodule native(ModuleHandle module) { return reinterpret_cast<CUmodule>(module); }

  static Result<> about(const char *symbol, Result<> result) {
    if (!result)
      result.error().detail = std::string("the symbol is ") + symbol;
    return result;
  }

  const Library &library_;
  CUdevice device_;
  const Context context_;
  const ImplicitOrder order_;
  QueueHandle first_queue_{};
  std::mutex mutex_;
  std::list<Queue> queues_;
  std::map<KernelHandle, SharedLimit> shared_limits_;
  std::atomic<std::uint32_t> least_allowed_shared_bytes_{usual_shared_bytes};
  std::atomic<bool> has_set_heap_{false};
  Stopwatch stopwatch_{library_};
  Copies copies_{library_, device_, context_.handle(), order_.uses_default_stream};
};

} // namespace

Result<std::unique_ptr<Backend>> open_device(const Library &library, int ordinal,
                                             StockRuntime stock) {
  CUdevice handle = 0;
  GANGWAY_TRY(library.cuDeviceGet(&handle, ordinal));
  auto device = std::make_unique<CudaDevice>(
      library, handle, GANGWAY_TRY(Context::open(library, handle, stock)), stock);
  if (Result<> created = device->open_first_queue(); !created) {
    // The first failure is the one to report.
    [[maybe_unused]] const Result<> closed = device->close();
    return std::unexpected(std::move(created.error()));
  }
  return device;
}

} // namespace gangway::cuda

#include "plugin/cuda/device.hpp"

#include "plugin/core/recycling.hpp"
#include "plugin/cuda/linker.hpp"
#include "plugin/cuda/stopwatch.hpp"

#include <atomic>
#include <list>
#include <mutex>
#include <thread>

namespace gangway::cuda {
namespace {

/// The context that we last left current on this thread.
thread_local CUcontext left_current = nullptr;

class CudaDevice final : public Backend {
public:
  CudaDevice(const Library &library, CUdevice device, CUcontext context)
      : library_(library), device_(device), context_(context) {}

  Result<> open_first_queue() {
    // Pushed even on a thread with no context: if the device is given up, nothing of it must stay.
    GANGWAY_TRY(library_.cuCtxPushCurrent_v2(context_));
    Result<QueueHandle> opened = open_queue();
    Result<> detached = detach();
    first_queue_ = GANGWAY_TRY(std::move(opened));
    return detached;
  }

  Result<bool> attach() override {
    CUcontext current = nullptr;
    GANGWAY_TRY(library_.cuCtxGetCurrent(&current));
    if (current == context_) [[likely]]
      return false;
    // A thread that had no context keeps ours, which saves two calls at each of its later visits.
    GANGWAY_TRY(current == nullptr ? library_.cuCtxSetCurrent(context_)
                                   : library_.cuCtxPushCurrent_v2(context_));
    if (current == nullptr)
      left_current = context_;
    return current != nullptr;
  }

  Result<> make_current() override {
    CUcontext current = nullptr;
    GANGWAY_TRY(library_.cuCtxGetCurrent(&current));
    if (current == context_ || (current != nullptr && current != left_current))
      return {};
    left_current = context_;
    return library_.cuCtxSetCurrent(context_);
  }

  NativeHandles native() override { return {&device_, context_}; }

  Result<> detach() override {
    CUcontext popped = nullptr;
    return library_.cuCtxPopCurrent_v2(&popped);
  }

  Result<> close() override { return library_.cuDevicePrimaryCtxRelease_v2(device_); }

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

  Result<> unload(ModuleHandle module) override { return library_.cuModuleUnload(native(module)); }

  Result<KernelFacts> find_kernel(ModuleHandle module, const char *name) override {
    CUfunction function = nullptr;
    GANGWAY_TRY(about(name, library_.cuModuleGetFunction(&function, native(module), name)));
    KernelFacts facts{KernelHandle{reinterpret_cast<std::uintptr_t>(function)}};
    GANGWAY_TRY(
        library_.cuFuncGetAttribute(&facts.registers, CU_FUNC_ATTRIBUTE_NUM_REGS, function));
    GANGWAY_TRY(library_.cuFuncGetAttribute(&facts.max_threads,
                                            CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK, function));
    return facts;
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

  Result<std::byte *> allocate_pinned(std::size_t bytes) override {
    void *memory = nullptr;
    GANGWAY_TRY(library_.cuMemAllocHost_v2(&memory, bytes));
    return static_cast<std::byte *>(memory);
  }

  Result<> release_pinned(std::byte *memory) override { return library_.cuMemFreeHost(memory); }

  Result<std::byte *> allocate_managed(std::size_t bytes) override {
    CUdeviceptr address = 0;
    GANGWAY_TRY(library_.cuMemAllocManaged(&address, bytes, CU_MEM_ATTACH_GLOBAL));
    return reinterpret_cast<std::byte *>(address);
  }

  Result<> release_managed(std::byte *memory) override {
    return library_.cuMemFree_v2(reinterpret_cast<CUdeviceptr>(memory));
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

  /// The stream is a blocking one, which orders it with the default stream of foreign libraries.
  Result<QueueHandle> open_queue() override {
    CUstream stream = nullptr;
    GANGWAY_TRY(library_.cuStreamCreate(&stream, CU_STREAM_DEFAULT));
    const std::scoped_lock lock(mutex_);
    return QueueHandle{reinterpret_cast<std::uintptr_t>(&queues_.emplace_back(stream, stream))};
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

  Result<> queue_fill(QueueHandle queue, DevicePointer to, unsigned char value,
                      std::size_t bytes) override {
    return library_.cuMemsetD8Async(address_of(to), value, bytes, native(queue).stream);
  }

  Result<> queue_launch(QueueHandle queue, KernelHandle kernel, const LaunchShape &shape,
                        std::span<const std::byte> arguments, Attendant *attendant) override {
    if (attendant != nullptr) [[unlikely]]
      native(queue).attendant = attendant;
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

  Result<> wait(QueueHandle queue) override {
    if (native(queue).attendant.load(std::memory_order_relaxed) != nullptr) [[unlikely]]
      return attend(native(queue));
    return library_.cuStreamSynchronize(native(queue).stream);
  }

  /// Whether a stream's wait spins is a setting of the whole context, which is not ours alone.
  Result<> wait_asleep(QueueHandle handle) override {
    Queue &queue = native(handle);
    if (queue.attendant != nullptr)
      return attend(queue);
    return library_.cuEventSynchronize(GANGWAY_TRY(mark_end(queue)));
  }

  Result<std::shared_ptr<Timer>> timed(QueueHandle queue,
                                       const std::function<Result<>()> &add_work) override {
    return stopwatch_.time(native(queue).stream, add_work);
  }

  Labeller labeller() const override { return library_.labeller; }

  bool can_run_ahead() const override { return true; }

  Result<bool> is_idle(QueueHandle queue) override {
    return library_.cuStreamQuery.is_ready(native(queue).stream);
  }

  Result<> order(QueueHandle first, QueueHandle second) override {
    return library_.cuStreamWaitEvent(native(second).stream, GANGWAY_TRY(mark_end(native(first))),
                                      0);
  }

  void *native_queue(QueueHandle queue) override { return native(queue).stream; }

  void adopt(QueueHandle queue, void *stream) override {
    native(queue).stream = stream != nullptr ? static_cast<CUstream>(stream) : native(queue).own;
  }

  Result<bool> copy_box(const Box &box) override {
    // CU_DEVICE_ATTRIBUTE_MAX_PITCH is this on every GPU.
    if (std::max(box.to.pitch, box.from.pitch) > INT32_MAX)
      return false;
    const auto end_of = [](const Box::End &end) {
      return CUDA_MEMCPY3D::End{.memory_type =
                                    end.is_on_device ? CU_MEMORYTYPE_DEVICE : CU_MEMORYTYPE_HOST,
                                .host = reinterpret_cast<void *>(end.start),
                                .device = end.start,
                                .pitch = end.pitch,
                                .height = end.rows_per_plane};
    };
    const CUDA_MEMCPY3D copy{end_of(box.from), end_of(box.to), box.row_bytes, box.rows, box.planes};
    GANGWAY_TRY(library_.cuMemcpy3D_v2(&copy));
    // Only a copy to the host has arrived by now.
    if (box.to.is_on_device)
      GANGWAY_TRY(library_.cuStreamSynchronize(nullptr));
    return true;
  }

  Result<> download(void *to, DevicePointer from, std::size_t bytes) override {
    return library_.cuMemcpyDtoH_v2(to, address_of(from), bytes);
  }

private:
  struct Queue {
    CUstream stream = nullptr;
    CUstream own = nullptr;
    /// Made when it is first needed.
    CUevent event = nullptr;
    /// Of the kernel in it.
    std::atomic<Attendant *> attendant{nullptr};
  };

  Result<CUevent> mark_end(Queue &queue) {
    if (const std::scoped_lock lock(mutex_); queue.event == nullptr) {
      CUevent event = nullptr;
      GANGWAY_TRY(library_.cuEventCreate(&event, CU_EVENT_BLOCKING_SYNC | CU_EVENT_DISABLE_TIMING));
      queue.event = event;
    }
    GANGWAY_TRY(library_.cuEventRecord(queue.event, queue.stream));
    return queue.event;
  }

  [[gnu::noinline]] Result<> attend(Queue &queue) const {
    Attendant *attendant = queue.attendant;
    while (!GANGWAY_TRY(library_.cuStreamQuery.is_ready(queue.stream)))
      if (attendant == nullptr || !GANGWAY_TRY(attendant->poll()))
        std::this_thread::yield();
    queue.attendant = nullptr;
    return {};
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
  CUcontext context_;
  QueueHandle first_queue_{};
  std::mutex mutex_;
  std::list<Queue> queues_;
  std::atomic<bool> has_set_heap_{false};
  Stopwatch stopwatch_{library_};
};

} // namespace

Result<std::unique_ptr<Backend>> open_device(const Library &library, int ordinal, StockRuntime) {
  CUdevice handle = 0;
  GANGWAY_TRY(library.cuDeviceGet(&handle, ordinal));
  CUcontext context = nullptr;
  GANGWAY_TRY(library.cuDevicePrimaryCtxRetain(&context, handle));
  auto device = std::make_unique<CudaDevice>(library, handle, context);
  if (Result<> created = device->open_first_queue(); !created) {
    // The first failure is the one to report.
    [[maybe_unused]] const Result<> closed = device->close();
    return std::unexpected(std::move(created.error()));
  }
  return device;
}

} // namespace gangway::cuda

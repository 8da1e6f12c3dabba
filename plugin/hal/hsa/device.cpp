#include "plugin/hal/hsa/device.hpp"

#include "plugin/hal/hsa/copies.hpp"
#include "plugin/hal/hsa/pools.hpp"
#include "plugin/hal/hsa/system_events.hpp"
#include "plugin/os/forks.hpp"

#include <fmt/core.h>

namespace gangway::hsa {
namespace {

/// The largest work-group on every GPU that ROCm supports.
constexpr int most_work_items = 1024;

/// The runtime would not notice that it is in a forked child, and would hang.
Result<> check_process() {
  if (is_forked_child())
    return std::unexpected(Failure::found(
        Cause::not_initialized, "the HSA runtime was started by the parent of this process", {}));
  return {};
}

class HsaDevice final : public Backend {
public:
  HsaDevice(const Library &library, PinnedMemory &pinned, PeerAccess &peers, hsa_agent_t agent,
            GpuMemory memory, HostPools host, OpenOptions options)
      : library_(library), pinned_(pinned), peers_(peers), agent_(agent), memory_(memory),
        host_(host), stock_(options.stock), spin_time_(options.spin_time),
        hardware_(library, agent, options.most_hardware_queues),
        copies_(library, pinned, host, options.stock) {}
  HsaDevice(const HsaDevice &) = delete;
  HsaDevice &operator=(const HsaDevice &) = delete;
  ~HsaDevice() override {
    for (const Queue &queue : queues_)
      forget(queue);
  }

  QueueHandle first_queue() override { return handle_of(queues_.front()); }

  /// Makes the first hardware queue, so that a GPU that has none left is found out at once.
  Result<> open() {
    GANGWAY_TRY(hardware_.open());
    GANGWAY_TRY(open_queue());
    return {};
  }

  Result<QueueHandle> open_queue() override {
    std::unique_lock lock(mutex_);
    Queue &queue = queues_.emplace_back(library_, hardware_, pinned_, host_, spin_time_);
    lock.unlock();
    GANGWAY_TRY(queue.create());
    GANGWAY_TRY(watch_for_system_events(library_, queue));
    return handle_of(queue);
  }

  Result<bool> attach(Attachment) override {
    GANGWAY_TRY(check_process());
    return false;
  }

  /// The runtime stays up, because HIP or MPI may be using it.
  Result<> close() override {
    for (Queue &queue : queues_)
      GANGWAY_TRY(queue.destroy());
    GANGWAY_TRY(hardware_.close());
    GANGWAY_TRY(copies_.close());
    return pinned_.release_all(this);
  }

  Result<ModuleHandle> load(std::span<const std::string_view> texts, const LoadOptions &) override {
    Module *module = nullptr;
    {
      const std::scoped_lock lock(mutex_);
      module = &modules_.emplace_back();
    }
    const ModuleHandle handle{reinterpret_cast<std::uintptr_t>(module)};
    if (Result<> loaded = load_into(*module, texts); !loaded) {
      // The first failure is the one to report.
      [[maybe_unused]] const Result<> unloaded = unload(handle);
      return std::unexpected(std::move(loaded.error()));
    }
    return handle;
  }

  Result<> unload(ModuleHandle handle) override {
    const Module &module = native(handle);
    if (module.executable.handle != 0)
      GANGWAY_TRY(library_.hsa_executable_destroy(module.executable));
    for (const hsa_code_object_reader_t reader : module.readers)
      GANGWAY_TRY(library_.hsa_code_object_reader_destroy(reader));
    const std::scoped_lock lock(mutex_);
    modules_.remove_if([&](const Module &each) { return &each == &module; });
    return {};
  }

  Result<KernelInfo> find_kernel(ModuleHandle module, const char *name) override {
    const hsa_executable_symbol_t symbol = GANGWAY_TRY(find(module, name + std::string(".kd")));
    const auto &get_info = library_.hsa_executable_symbol_get_info;
    KernelCode &code = native(module).kernels.emplace_back();
    GANGWAY_TRY(get_info(symbol, HSA_EXECUTABLE_SYMBOL_INFO_KERNEL_OBJECT, &code.object));
    GANGWAY_TRY(
        get_info(symbol, HSA_EXECUTABLE_SYMBOL_INFO_KERNEL_GROUP_SEGMENT_SIZE, &code.group_bytes));
    GANGWAY_TRY(get_info(symbol, HSA_EXECUTABLE_SYMBOL_INFO_KERNEL_PRIVATE_SEGMENT_SIZE,
                         &code.private_bytes));
    return KernelInfo{.handle = KernelHandle{reinterpret_cast<std::uintptr_t>(&code)},
                      .max_threads = most_work_items,
                      .shared_bytes = code.group_bytes};
  }

  Result<DeviceRange> find_variable(ModuleHandle module, const char *name) override {
    const hsa_executable_symbol_t symbol = GANGWAY_TRY(find(module, name));
    return DeviceRange{
        GANGWAY_TRY(ask<DevicePointer>(library_.hsa_executable_symbol_get_info, symbol,
                                       HSA_EXECUTABLE_SYMBOL_INFO_VARIABLE_ADDRESS))};
  }

  Result<DevicePointer> allocate(std::size_t bytes) override {
    void *memory = nullptr;
    Result<> allocated = library_.hsa_amd_memory_pool_allocate(memory_.pool, bytes, 0, &memory);
    if (allocated) {
      const DevicePointer block{reinterpret_cast<std::uint64_t>(memory)};
      // Under LLVM's runtime a kernel may use another GPU's block.
      allocated =
          peers_.add({block, bytes}, agent_, memory_.pool, stock_ == StockRuntime::libomptarget);
      if (allocated)
        return block;
      // The first failure is the one to report.
      [[maybe_unused]] const Result<> freed = library_.hsa_amd_memory_pool_free(memory);
    }
    // The code's own cure must also serve for a failed start.
    if (allocated.error().cause == Cause::out_of_memory)
      allocated.error().cure =
          "map less data at once, or look for other users of the GPU with `rocm-smi --showpids`";
    return std::unexpected(std::move(allocated.error()));
  }

  Result<> release(DevicePointer pointer) override {
    peers_.remove(pointer);
    return library_.hsa_amd_memory_pool_free(native_pointer(pointer));
  }

  Result<std::byte *> allocate_host(std::size_t bytes, HostMemory) override {
    return pinned_.allocate(host_.for_data, bytes, this);
  }

  Result<> release_host(std::byte *memory, HostMemory) override { return pinned_.release(memory); }

  Result<void *> pin(void *memory, std::size_t bytes) override {
    return pinned_.lock(memory, bytes);
  }

  Result<> unpin(void *memory) override { return pinned_.unlock(memory); }

  Result<bool> is_pageable(const void *memory) override { return copies_.is_pageable(memory); }

  /// Gives 0 for an older runtime, which does not know the attribute.
  Result<std::uint64_t> clock_hertz() override {
    Result<std::uint64_t> hertz =
        ask<std::uint64_t>(library_.hsa_agent_get_info, agent_,
                           static_cast<hsa_agent_info_t>(agent_info_timestamp_frequency));
    return !hertz && hertz.error().code == HSA_STATUS_ERROR_INVALID_ARGUMENT ? 0 : hertz;
  }

  Result<std::size_t> free_bytes() override {
    return ask<std::uint64_t>(library_.hsa_agent_get_info, agent_,
                              static_cast<hsa_agent_info_t>(agent_info_memory_available));
  }

  Result<> queue_upload(QueueHandle queue, DevicePointer to, const void *from,
                        std::size_t bytes) override {
    if (bytes != 0 && GANGWAY_TRY(is_anothers(to)))
      return copies_.upload_now(native(queue), to, static_cast<const std::byte *>(from), bytes);
    return copies_.upload(native(queue), to, from, bytes);
  }

  Result<> queue_download(QueueHandle queue, void *to, DevicePointer from,
                          std::size_t bytes) override {
    if (GANGWAY_TRY(is_anothers(from)))
      return copies_.copy_now(native(queue), to, native_pointer(from), bytes);
    return copies_.download(native(queue), to, from, bytes);
  }

  Result<> download(void *to, DevicePointer from, std::size_t bytes) override {
    GANGWAY_TRY(queue_download(first_queue(), to, from, bytes));
    return native(first_queue()).wait();
  }

  Result<> queue_copy(QueueHandle queue, DevicePointer to, DevicePointer from,
                      std::size_t bytes) override {
    return copies_.copy(native(queue), to, from, bytes);
  }

  Result<bool> queue_peer_copy(QueueHandle queue, NativeHandles peer, DevicePointer to,
                               DevicePointer from, std::size_t bytes) override {
    const hsa_agent_t other = agent_of(peer);
    if (may_have_lost_statics() ||
        !GANGWAY_TRY(peers_.connect(agent_, {from, bytes}, other, {to, bytes})))
      return false;
    GANGWAY_TRY(native(queue).copy_to_peer(other, native_pointer(to), native_pointer(from), bytes));
    return true;
  }

  Result<bool> copy_rect(const RectCopy &rect) override {
    for (const RectCopy::End &end : {rect.to, rect.from})
      if (end.is_on_device && GANGWAY_TRY(is_anothers(DevicePointer{end.start})))
        return false;
    return copies_.copy_rect(native(GANGWAY_TRY(rect_queue())), rect);
  }

  Result<bool> copy_rect_to_peer(NativeHandles peer, const RectCopy &rect) override {
    const auto range = [&](const RectCopy::End &end) {
      return DeviceRange{DevicePointer{end.start}, extent(rect, end)};
    };
    return GANGWAY_TRY(peers_.connect(agent_, range(rect.from), agent_of(peer), range(rect.to)))
               ? copy_rect(rect)
               : false;
  }

  Result<> queue_fill(QueueHandle queue, DevicePointer to, unsigned char value,
                      std::size_t bytes) override {
    return copies_.fill(native(queue), to, value, bytes);
  }

  Result<> queue_launch(QueueHandle queue, KernelHandle handle, const LaunchShape &shape,
                        std::span<const std::byte> arguments, HostRpc *host_rpc) override {
    const auto &kernel = *reinterpret_cast<const KernelCode *>(handle);
    // A packet that breaks a limit ruins the queue, and can't be tried again.
    const std::uint64_t items = std::uint64_t{shape.extent[0]} * shape.extent[1] * shape.extent[2];
    const std::size_t group_bytes = std::size_t{kernel.group_bytes} + shape.shared_bytes;
    if (items > most_work_items || group_bytes > memory_.group_bytes ||
        std::uint64_t{shape.blocks} * shape.extent[0] > UINT32_MAX ||
        std::uint64_t{shape.block_rows} * shape.extent[1] > UINT32_MAX ||
        std::uint64_t{shape.block_planes} * shape.extent[2] > UINT32_MAX)
      return std::unexpected(Failure::found(
          Cause::launch_too_large,
          fmt::format("{} work-groups of {} work-items, with {} bytes of LDS, are beyond the "
                      "GPU's limits",
                      shape.blocks, items, group_bytes),
          "ask for fewer teams or threads, or for less low-latency memory"));
    return native(queue).launch(kernel, shape, arguments, host_rpc);
  }

  Result<> wait(QueueHandle queue, Wait kind) override {
    return kind == Wait::native_queue
               ? native(queue).wait_for_packets()
               : native(queue).wait(kind == Wait::asleep ? std::chrono::microseconds{}
                                                         : spin_time_);
  }

  Result<std::shared_ptr<Timer>> timed(QueueHandle queue,
                                       const std::function<Result<>()> &add_work) override {
    return native(queue).timed(add_work);
  }
  Labeller labeller() const override { return library_.labeller; }
  NativeHandles native() override { return {&agent_}; }
  void *native_queue(QueueHandle queue) override { return native(queue).native(); }

private:
  struct Module {
    hsa_executable_t executable{};
    /// The readers must outlive the executable.
    std::vector<hsa_code_object_reader_t> readers;
    std::list<KernelCode> kernels;
  };

  static Queue &native(QueueHandle handle) { return *reinterpret_cast<Queue *>(handle); }
  static QueueHandle handle_of(Queue &queue) {
    return QueueHandle{reinterpret_cast<std::uintptr_t>(&queue)};
  }
  static Module &native(ModuleHandle handle) { return *reinterpret_cast<Module *>(handle); }

  static hsa_agent_t agent_of(NativeHandles gpu) { return *static_cast<hsa_agent_t *>(gpu.device); }

  /// GCC's plugin takes any GPU's memory for the device's side of a copy. An asynchronous copy
  /// would fault on it, as under LLVM's runtime.
  Result<bool> is_anothers(DevicePointer address) {
    if (stock_ != StockRuntime::libgomp || may_have_lost_statics())
      return false;
    return peers_.is_closed_to(agent_, address);
  }

  /// Rectangles have a queue of their own, where no kernel holds them up.
  Result<QueueHandle> rect_queue() {
    const std::scoped_lock lock(rect_mutex_);
    if (!rect_queue_)
      rect_queue_ = GANGWAY_TRY(open_queue());
    return *rect_queue_;
  }

  Result<> load_into(Module &module, std::span<const std::string_view> files) {
    GANGWAY_TRY(library_.hsa_executable_create_alt(
        HSA_PROFILE_FULL, HSA_DEFAULT_FLOAT_ROUNDING_MODE_DEFAULT, nullptr, &module.executable));
    for (const std::string_view file : files) {
      hsa_code_object_reader_t reader{};
      GANGWAY_TRY(
          library_.hsa_code_object_reader_create_from_memory(file.data(), file.size(), &reader));
      module.readers.push_back(reader);
      GANGWAY_TRY(library_.hsa_executable_load_agent_code_object(module.executable, agent_, reader,
                                                                 nullptr, nullptr));
    }
    return library_.hsa_executable_freeze(module.executable, nullptr);
  }

  Result<hsa_executable_symbol_t> find(ModuleHandle module, const std::string &name) {
    auto symbol = ask<hsa_executable_symbol_t>(library_.hsa_executable_get_symbol_by_name,
                                               native(module).executable, name.c_str(), &agent_);
    if (!symbol)
      symbol.error().detail = "the symbol is " + name;
    return symbol;
  }

  const Library &library_;
  PinnedMemory &pinned_;
  PeerAccess &peers_;
  hsa_agent_t agent_;
  const GpuMemory memory_;
  const HostPools host_;
  const StockRuntime stock_;
  const std::chrono::microseconds spin_time_;
  HardwareQueues hardware_;
  Copies copies_;

  std::mutex rect_mutex_;
  std::optional<QueueHandle> rect_queue_;

  std::mutex mutex_;
  std::list<Module> modules_;
  std::list<Queue> queues_;
};

} // namespace

Result<std::unique_ptr<Backend>> open_device(const Library &library, PinnedMemory &pinned,
                                             PeerAccess &peers, hsa_agent_t gpu,
                                             const std::vector<hsa_agent_t> &processors,
                                             OpenOptions options) {
  GANGWAY_TRY(check_process());
  const GpuMemory memory = GANGWAY_TRY(find_gpu_memory(library, gpu));
  const HostPools host = GANGWAY_TRY(find_host_pools(library, gpu, processors));
  auto device = std::make_unique<HsaDevice>(library, pinned, peers, gpu, memory, host, options);
  if (Result<> created = device->open(); !created) {
    // The first failure is the one to report.
    [[maybe_unused]] const Result<> closed = device->close();
    return std::unexpected(std::move(created.error()));
  }
  return device;
}

} // namespace gangway::hsa

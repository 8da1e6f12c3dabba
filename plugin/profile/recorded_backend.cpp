#include "plugin/profile/recorded_backend.hpp"

#include "formats/regions.hpp"
#include "plugin/profile/recorder.hpp"

#include <fmt/format.h>

#include <deque>
#include <utility>

namespace gangway::profile {
namespace {

using Clock = TimeSpan::Clock;

/// Each holds events of the driver's, so a queue that has this many is waited for.
constexpr std::size_t most_pending = 1024;

class RecordedBackend final : public Backend {
public:
  RecordedBackend(std::unique_ptr<Backend> inner, const DeviceInfo &info, Recorder &recorder)
      : inner_(std::move(inner)), recorder_(recorder),
        number_(2 * info.ordinal + (info.vendor == Vendor::hsa ? 1 : 0)) {
    if (recorder_.timeline)
      recorder_.timeline->name_device(
          number_, fmt::format("{} {}: {}{}{}", vendor_name(info.vendor), info.ordinal, info.name,
                               info.pci_address.empty() ? "" : " at ", info.pci_address));
    recorder_.remember(this, [this] { give_up_pending(); });
  }
  RecordedBackend(const RecordedBackend &) = delete;
  RecordedBackend &operator=(const RecordedBackend &) = delete;
  ~RecordedBackend() override {
    recorder_.forget(this);
    give_up_pending();
  }

  Result<bool> attach(Attachment kind) override { return inner_->attach(kind); }
  Result<> detach() override { return inner_->detach(); }
  Result<> close() override { return inner_->close(); }
  Result<> unload(ModuleHandle module) override { return inner_->unload(module); }
  Result<DeviceRange> find_variable(ModuleHandle module, const char *name) override {
    return inner_->find_variable(module, name);
  }
  Result<int> resident_blocks(KernelHandle kernel, std::uint32_t threads,
                              std::uint32_t shared_bytes) override {
    return inner_->resident_blocks(kernel, threads, shared_bytes);
  }
  Result<std::byte *> allocate_host(std::size_t bytes, HostMemory kind) override {
    return inner_->allocate_host(bytes, kind);
  }
  Result<> release_host(std::byte *memory, HostMemory kind) override {
    return inner_->release_host(memory, kind);
  }
  Result<void *> pin(void *memory, std::size_t bytes) override {
    return inner_->pin(memory, bytes);
  }
  Result<> unpin(void *memory) override { return inner_->unpin(memory); }
  Result<std::size_t> free_bytes() override { return inner_->free_bytes(); }
  Result<std::uint64_t> clock_hertz() override { return inner_->clock_hertz(); }
  QueueHandle first_queue() override { return inner_->first_queue(); }
  Result<QueueHandle> open_queue() override { return inner_->open_queue(); }
  bool can_run_ahead() const override { return inner_->can_run_ahead(); }
  Result<> order(QueueHandle first, QueueHandle second) override {
    return inner_->order(first, second);
  }
  NativeHandles native() override { return inner_->native(); }
  void *native_queue(QueueHandle queue) override { return inner_->native_queue(queue); }
  void adopt(QueueHandle queue, void *native) override { inner_->adopt(queue, native); }
  bool is_reset() override { return inner_->is_reset(); }
  ImplicitOrder implicit_order() const override { return inner_->implicit_order(); }
  Result<bool> is_pageable(const void *memory) override { return inner_->is_pageable(memory); }
  Result<bool> is_non_blocking(void *native) override { return inner_->is_non_blocking(native); }
  Result<bool> reaches(DeviceRange range) override { return inner_->reaches(range); }
  Result<QueueHandle> open_user_queue() override { return inner_->open_user_queue(); }
  Labeller labeller() const override { return inner_->labeller(); }

  Result<ModuleHandle> load(std::span<const std::string_view> texts,
                            const LoadOptions &options) override {
    const Call call(*this, "load an image");
    return inner_->load(texts, options);
  }

  Result<KernelInfo> find_kernel(ModuleHandle module, const char *name) override {
    const KernelInfo info = GANGWAY_TRY(inner_->find_kernel(module, name));
    const std::optional<formats::RegionName> region = formats::RegionName::of(name);
    const std::scoped_lock lock(mutex_);
    kernels_[info.handle] = {formats::readable_name(name), region && region->is_from_gcc,
                             recorder_.summary ? &recorder_.summary->row_for(name) : nullptr};
    return info;
  }

  Result<DevicePointer> allocate(std::size_t bytes) override {
    const Call call(*this, "allocate", bytes);
    return inner_->allocate(bytes);
  }

  Result<> release(DevicePointer pointer) override {
    const Call call(*this, "free");
    return inner_->release(pointer);
  }

  Result<> queue_upload(QueueHandle queue, DevicePointer to, const void *from,
                        std::size_t bytes) override {
    return add(queue, copy_of(Direction::up, bytes),
               [&] { return inner_->queue_upload(queue, to, from, bytes); });
  }

  Result<> queue_download(QueueHandle queue, void *to, DevicePointer from,
                          std::size_t bytes) override {
    return add(queue, copy_of(Direction::down, bytes),
               [&] { return inner_->queue_download(queue, to, from, bytes); });
  }

  Result<> queue_copy(QueueHandle queue, DevicePointer to, DevicePointer from,
                      std::size_t bytes) override {
    return add(queue, {"copy", "copy within the device", bytes},
               [&] { return inner_->queue_copy(queue, to, from, bytes); });
  }

  Result<bool> queue_peer_copy(QueueHandle queue, NativeHandles peer, DevicePointer to,
                               DevicePointer from, std::size_t bytes) override {
    const Clock::time_point start = Clock::now();
    if (!GANGWAY_TRY(inner_->queue_peer_copy(queue, peer, to, from, bytes)))
      return false;
    GANGWAY_TRY(wait(queue, Wait::queue));
    record(queue_for(queue), {"copy", "copy to another device", bytes}, {start, Clock::now()});
    return true;
  }

  Result<> queue_fill(QueueHandle queue, DevicePointer to, unsigned char value,
                      std::size_t bytes) override {
    return add(queue, {"copy", "fill", bytes},
               [&] { return inner_->queue_fill(queue, to, value, bytes); });
  }

  Result<> queue_launch(QueueHandle queue, KernelHandle handle, const LaunchShape &shape,
                        std::span<const std::byte> arguments, HostRpc *host_rpc) override {
    std::unique_lock lock(mutex_);
    const KnownKernel kernel = kernels_[handle];
    lock.unlock();
    const auto [teams, threads] = teams_and_threads(shape, kernel.is_from_gcc);
    GANGWAY_TRY(
        add(queue,
            {.category = "kernel",
             .name = kernel.name,
             .row = kernel.row,
             .shape = fmt::format(R"("teams":{},"threads":{})", teams, threads)},
            [&] { return inner_->queue_launch(queue, handle, shape, arguments, host_rpc); }));
    if (recorder_.summary && kernel.row != nullptr)
      recorder_.summary->add_launch(*kernel.row, shape);
    return {};
  }

  Result<> download(void *to, DevicePointer from, std::size_t bytes) override {
    const Clock::time_point start = Clock::now();
    GANGWAY_TRY(inner_->download(to, from, bytes));
    record(queue_for(first_queue()), copy_of(Direction::down, bytes), {start, Clock::now()});
    return {};
  }

  Result<bool> copy_rect(const RectCopy &rect) override {
    const Clock::time_point start = Clock::now();
    if (!GANGWAY_TRY(inner_->copy_rect(rect)))
      return false;
    const std::size_t bytes = rect.row_bytes * rect.rows * rect.planes;
    record(queue_for(first_queue()),
           rect.to.is_on_device == rect.from.is_on_device
               ? Work{"copy", "copy within the device", bytes}
               : copy_of(rect.to.is_on_device ? Direction::up : Direction::down, bytes),
           {start, Clock::now()});
    return true;
  }

  Result<bool> copy_rect_to_peer(NativeHandles peer, const RectCopy &rect) override {
    const Clock::time_point start = Clock::now();
    if (!GANGWAY_TRY(inner_->copy_rect_to_peer(peer, rect)))
      return false;
    record(queue_for(first_queue()),
           {"copy", "copy to another device", rect.row_bytes * rect.rows * rect.planes},
           {start, Clock::now()});
    return true;
  }

  Result<> wait(QueueHandle handle, Wait kind) override {
    Queue &queue = queue_for(handle);
    const std::uint64_t added = queue.added;
    {
      const Call call(*this, "wait");
      GANGWAY_TRY(inner_->wait(handle, kind));
    }
    return collect(queue, added);
  }

  Result<bool> is_idle(QueueHandle handle) override {
    Queue &queue = queue_for(handle);
    const std::uint64_t added = queue.added;
    if (!GANGWAY_TRY(inner_->is_idle(handle)))
      return false;
    GANGWAY_TRY(collect(queue, added));
    return true;
  }

private:
  struct KnownKernel {
    std::string name;
    bool is_from_gcc = false;
    Summary::Row *row = nullptr;
  };
  struct Work {
    const char *category;
    std::string name;
    std::uint64_t bytes = 0;
    std::optional<Direction> direction;
    Summary::Row *row = nullptr;
    /// A kernel's, as JSON.
    std::string shape;
  };
  struct Pending {
    std::uint64_t number;
    Work work;
    Clock::time_point queued;
    std::shared_ptr<Timer> timer;
  };
  struct Queue {
    int number = 0;
    /// Keeps another thread's work from coming between a piece and its timer.
    std::mutex adding;
    std::atomic<std::uint64_t> added{0};
    /// Guarded by the back end's lock.
    std::deque<Pending> pending;
  };

  /// A slice of the calling thread's track.
  class Call {
  public:
    Call(RecordedBackend &backend, std::string name, std::uint64_t bytes = 0)
        : timeline_(backend.recorder_.timeline), name_(std::move(name)), bytes_(bytes) {}
    Call(const Call &) = delete;
    Call &operator=(const Call &) = delete;
    ~Call() {
      if (timeline_)
        timeline_->add({-1, gettid()}, "host", name_, {start_, Clock::now()},
                       bytes_ != 0 ? R"("bytes":)" + std::to_string(bytes_) : "");
    }

  private:
    std::optional<Timeline> &timeline_;
    const std::string name_;
    const std::uint64_t bytes_;
    const Clock::time_point start_ = Clock::now();
  };

  static Work copy_of(Direction direction, std::uint64_t bytes) {
    return {"copy", direction == Direction::up ? "to device" : "from device", bytes, direction};
  }

  Queue &queue_for(QueueHandle handle) {
    const std::scoped_lock lock(mutex_);
    const auto [entry, is_new] = queues_.try_emplace(handle);
    if (is_new)
      entry->second.number = static_cast<int>(queues_.size());
    return entry->second;
  }

  Result<> add(QueueHandle handle, Work work, const std::function<Result<>()> &add_work) {
    Queue &queue = queue_for(handle);
    std::size_t count = 0;
    {
      const Call call(*this, "queue: " + work.name, work.bytes);
      const std::scoped_lock adding(queue.adding);
      const Clock::time_point queued = Clock::now();
      std::shared_ptr<Timer> timer = GANGWAY_TRY(inner_->timed(handle, add_work));
      const std::scoped_lock lock(mutex_);
      queue.pending.push_back({queue.added + 1, std::move(work), queued, std::move(timer)});
      ++queue.added;
      count = queue.pending.size();
    }
    return count >= most_pending ? wait(handle, Wait::queue) : Result<>{};
  }

  std::optional<Pending> take(Queue &queue, std::uint64_t last) {
    const std::scoped_lock lock(mutex_);
    if (queue.pending.empty() || queue.pending.front().number > last)
      return std::nullopt;
    Pending first = std::move(queue.pending.front());
    queue.pending.pop_front();
    return first;
  }

  Result<> collect(Queue &queue, std::uint64_t last) {
    while (const std::optional<Pending> done = take(queue, last))
      record(queue, done->work, GANGWAY_TRY(done->timer->read()));
    return {};
  }

  /// No driver is asked: it may have failed, or be gone.
  void give_up_pending() {
    std::unique_lock lock(mutex_);
    for (auto &[handle, queue] : queues_) {
      lock.unlock();
      while (const std::optional<Pending> left = take(queue, UINT64_MAX))
        record(queue, left->work, {left->queued, left->queued}, R"(,"unfinished":true)");
      lock.lock();
    }
  }

  void record(const Queue &queue, const Work &work, TimeSpan span, const char *more = "") {
    if (work.row != nullptr && recorder_.summary)
      recorder_.summary->add_time(*work.row, span.end - span.start);
    if (work.direction && recorder_.summary)
      recorder_.summary->add_copy(*work.direction, work.bytes, span.end - span.start);
    if (recorder_.timeline)
      recorder_.timeline->add(
          {number_, queue.number}, work.category, work.name, span,
          (work.shape.empty() ? fmt::format(R"("bytes":{})", work.bytes) : work.shape) + more);
  }

  const std::unique_ptr<Backend> inner_;
  Recorder &recorder_;
  const int number_;
  /// Guards what follows. No driver is called under it.
  std::mutex mutex_;
  std::map<KernelHandle, KnownKernel> kernels_;
  std::map<QueueHandle, Queue> queues_;
};

} // namespace

std::unique_ptr<Backend> with_recording(std::unique_ptr<Backend> backend, const DeviceInfo &info) {
  Recorder *const recorder = Recorder::get();
  if (recorder == nullptr || !backend->is_gpu())
    return backend;
  return std::make_unique<RecordedBackend>(std::move(backend), info, *recorder);
}

} // namespace gangway::profile

#include "plugin/runtime/offload_device.hpp"

#include "plugin/hal/host/device.hpp"
#include "plugin/os/recycling.hpp"
#include "plugin/runtime/device_report.hpp"

#include <fmt/format.h>

#include <utility>

namespace gangway {
namespace {

/// What the process's devices have in common. Never destroyed: exit handlers close devices, and a
/// destructor may free a block.
struct ProcessState {
  /// Held during a trim, so that no GPU is closed under it.
  std::mutex gpus_mutex;
  std::vector<Device *> open_gpus;
  /// By vendor. Read without the mutex, which a thread that was not forked along may hold.
  std::array<std::atomic<int>, all_vendors.size()> open_counts{};

  struct Block {
    std::size_t bytes;
    const OffloadDevice *owner;
    HostMemory kind;
  };
  std::mutex blocks_mutex;
  /// A program may allocate a block on one device, and use or free it on another.
  recycling::Map<DevicePointer, Block> shared_blocks;
};

ProcessState &process() {
  static ProcessState *const state = std::make_unique<ProcessState>().release();
  return *state;
}

} // namespace

bool has_open_device(Vendor vendor) {
  return process().open_counts.at(std::to_underlying(vendor)) != 0;
}

Result<> trim_open_devices() {
  if (is_forked_child())
    return {};
  const std::scoped_lock lock(process().gpus_mutex);
  for (Device *device : process().open_gpus)
    GANGWAY_TRY(device->allocator.trim());
  return {};
}

Result<> OffloadDevice::close_device(const ErrorContext &context) {
  if (const std::scoped_lock lock(process().gpus_mutex);
      std::erase(process().open_gpus, device_.get()) != 0)
    --process().open_counts.at(std::to_underlying(info_.vendor));
  return device_ != nullptr ? device_->close(context) : Result<>{};
}

Result<> OffloadDevice::open_gpu(StockRuntime stock, const ErrorContext &context) {
  auto backend =
      GANGWAY_TRY(errors_.attempt(context, [&] { return driver_->open(info_.ordinal, stock); }));
  device_ =
      std::make_unique<Device>(std::move(backend), info_, settings_.device_options(), errors_);
  has_fallen_back_ = false;
  peer_queue_.reset();
  const std::scoped_lock lock(process().gpus_mutex);
  process().open_gpus.push_back(device_.get());
  ++process().open_counts.at(std::to_underlying(info_.vendor));
  return {};
}

void OffloadDevice::open_host(const DeviceOptions &options) {
  device_ = std::make_unique<Device>(host::open_device(), info_, options, errors_);
}

Result<> OffloadDevice::fall_back(const Failure &failure) {
  GANGWAY_TRY(close_device({.optional = true}));
  report_fallback(number_, summary_of(failure), failure, info_);
  fallback_cause_ = failure;
  has_fallen_back_ = true;
  return {};
}

Result<const Identity *> OffloadDevice::identity() {
  const std::scoped_lock lock(identity_mutex_);
  if (!identity_)
    identity_ = GANGWAY_TRY(errors_.attempt({.step = Step::open, .host_can_take_over = false},
                                            [&] { return driver_->identify(info_.ordinal); }));
  return &*identity_;
}

Result<QueueHandle> OffloadDevice::queue_for_peers() {
  Backend &backend = device_->backend();
  if (device_->implicit_order().uses_default_stream)
    return backend.first_queue();
  const std::scoped_lock lock(peer_queue_mutex_);
  if (!peer_queue_) {
    Result<QueueHandle> opened = errors_.attempt({.step = Step::copy, .optional = true},
                                                 [&] { return backend.open_queue(); });
    peer_queue_ = opened.value_or(backend.first_queue());
    GANGWAY_TRY(unless_ignored(std::move(opened)));
  }
  return *peer_queue_;
}

Result<void *> OffloadDevice::allocate_shared(std::size_t bytes, HostMemory kind) {
  void *const memory = GANGWAY_TRY(device_->pinned.allocate(bytes, kind));
  const std::scoped_lock lock(process().blocks_mutex);
  process().shared_blocks[on_device(memory)] = {bytes, this, kind};
  return memory;
}

void OffloadDevice::forget_shared(void *memory) {
  const std::scoped_lock lock(process().blocks_mutex);
  process().shared_blocks.erase(on_device(memory));
}

Result<> OffloadDevice::release_shared(void *memory, HostMemory kind) const {
  if (const std::scoped_lock lock(process().blocks_mutex);
      const auto block = process().shared_blocks.extract(on_device(memory)))
    kind = block.mapped().kind;
  return device_->pinned.release(static_cast<std::byte *>(memory), kind);
}

bool OffloadDevice::shares(DeviceRange range) const {
  const std::scoped_lock lock(process().blocks_mutex);
  const auto above = process().shared_blocks.upper_bound(range.start);
  if (above == process().shared_blocks.begin())
    return false;
  const auto &[start, block] = *std::prev(above);
  return block.owner->driver_ == driver_ &&
         DeviceRange{start, block.bytes}.holds(range.start, range.size);
}

bool OffloadDevice::has_shared_blocks() const {
  const std::scoped_lock lock(process().blocks_mutex);
  return std::ranges::any_of(process().shared_blocks,
                             [&](const auto &each) { return each.second.owner == this; });
}

std::string OffloadDevice::explain_fatal(Failure failure) const {
  if (device_ != nullptr && failure.cause == Cause::kernel_fault)
    describe_kernel_fault(failure, *device_);
  return explain(fmt::format("device {}: {}", number_, summary_of(failure)), failure, info_);
}

Failure refusal_for_child(const ErrorHandler &errors) {
  Failure failure = Failure::found(Cause::not_initialized,
                                   "the parent of this process had opened the device", {});
  errors.rule(failure, {.step = Step::open, .host_can_take_over = false, .retried = true});
  return failure;
}

} // namespace gangway

// A Device's memory and failures. Its queues and copies are in device_queues.cpp, and its launches
// in device_launch.cpp.
#include "plugin/core/device.hpp"

#include "plugin/core/closing.hpp"
#include "plugin/core/device_report.hpp"
#include "plugin/record/recorded_backend.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <thread>
#include <utility>

namespace gangway {
namespace {

/// A destructor may give memory back after the driver has shut down, and nothing is lost by that.
Circumstances for_release() {
  return {.step = closing::has_begun() ? Step::close : Step::allocate, .retried = true};
}

} // namespace

Device::Device(std::unique_ptr<Backend> backend, DeviceFacts facts, const Settings &settings,
               const Judge &judge)
    : backend_(record::with_recording(std::move(backend), *this, facts)), facts_(std::move(facts)),
      judge_(judge), plain_(settings.plain),
      labeller_(settings.check ? backend_->labeller() : Labeller{}),
      cache_(plain_ ? "" : settings.cache_folder),
      pool_(plain_ ? 0 : settings.pool_limit.value_or(facts_.memory_bytes / 32 / facts_.ranks)),
      turnstile_(plain_ ? 1 : facts_.most_kernels, pool_.idle_limit()), can_open_queue_(!plain_) {
  front_->handle = backend_->first_queue();
}

/// A driver tells every thread of a fault, and none of whose it was.
void Device::name_kernels(Failure &failure) {
  const Lock lock(mutex_);
  for (const Turnstile::Entrant *entrant : turnstile_.inside())
    if (entrant->is_launched && std::ranges::count(failure.suspects, entrant->kernel->name) == 0)
      failure.suspects.push_back(entrant->kernel->name);
  if (failure.suspects.size() == 1)
    failure.kernel = std::exchange(failure.suspects, {}).front();
  std::ranges::sort(failure.suspects);
}

/// A copy may fail, with no reason given, because another thread's kernel has faulted.
void Device::await_news_of_kernels() {
  using namespace std::chrono_literals;
  const auto has_kernel = [&] {
    const Lock lock(mutex_);
    return std::ranges::any_of(turnstile_.inside(), &Turnstile::Entrant::is_launched);
  };
  for (int round = 0; round < 1000 && !is_lost_ && has_kernel(); ++round)
    std::this_thread::sleep_for(1ms);
}

bool Device::is_copying() {
  const Lock lock(mutex_);
  return std::ranges::any_of(queues_, &Queue::has_waiters);
}

bool Device::is_busy() {
  const Lock lock(mutex_);
  return pool_.has_region_blocks() || !turnstile_.inside().empty() ||
         std::ranges::any_of(queues_, &Queue::has_waiters);
}

bool Device::has_kernel_inside() {
  const Lock lock(mutex_);
  return !turnstile_.inside().empty();
}

bool Device::holds_blocks() {
  const Lock lock(mutex_);
  return pool_.bytes_in_use() != 0;
}

std::optional<Failure> Device::find_driver_gone() {
  Result<bool> must_detach = backend_->attach();
  if (must_detach.value_or(false))
    std::ignore = backend_->detach();
  if (must_detach || must_detach.error().cause != Cause::exiting)
    return std::nullopt;
  return std::move(must_detach.error());
}

void Device::take_note(Failure &failure, const Circumstances &circumstances) {
  if (judge_.rule(failure, circumstances) != Verdict::fatal)
    return;
  // The program may have a use for a refused allocation, and the device is sound.
  if (failure.step == Step::allocate && lacks_memory(failure))
    return;
  // So it is after a request that never reached the driver.
  if (!failure.code && failure.cause != Cause::kernel_fault && failure.step != Step::event)
    return;
  // The driver will say so to each call, and some may go on without it.
  if (failure.cause == Cause::exiting && closing::has_begun())
    return;
  if (failure.step == Step::copy && failure.cause != Cause::kernel_fault)
    await_news_of_kernels();
  const std::scoped_lock lock(loss_mutex_);
  if (!is_lost_) {
    if (failure.cause == Cause::kernel_fault && failure.kernel.empty())
      name_kernels(failure);
    loss_ = failure;
    is_lost_ = true;
  }
  failure = loss_;
}

std::unexpected<Failure> Device::without_retry(Failure failure, Circumstances circumstances) const {
  circumstances.retried = true;
  circumstances.can_shrink = false;
  return judge_.refuse(std::move(failure), circumstances);
}

std::unexpected<Failure> Device::refuse(Step step, std::string_view what, std::string_view cure) {
  return judge_.refuse(Failure::found(Cause::defect, std::string(what), std::string(cure)),
                       {.step = step});
}

/// The driver can't do this for the pool's blocks: it sees neither their rounding nor their
/// release.
Result<> Device::check_range(DevicePointer address, std::size_t bytes) {
  const std::optional<DeviceRange> block = pool_.find(address);
  if (!block || block->holds(address, bytes)) [[likely]]
    return {};
  return refuse_range(*block, address, bytes);
}

std::unexpected<Failure> Device::refuse_release(DevicePointer pointer) {
  return refuse(
      Step::allocate,
      fmt::format(
          "invalid device address: {:#x} is not the start of a live allocation on this device",
          address_of(pointer)),
      "free only what omp_target_alloc returned, once, and on the same device");
}

std::unexpected<Failure> Device::refuse_range(DeviceRange block, DevicePointer address,
                                              std::size_t bytes) {
  if (block.size == 0)
    return refuse(Step::copy,
                  fmt::format("invalid device address: {:#x} is in memory that was freed",
                              address_of(address)),
                  "free device memory only after its last use");
  return refuse(
      Step::copy,
      fmt::format(
          "invalid size: {} bytes at offset {} do not fit in a device allocation of {} bytes",
          bytes, address_of(address) - address_of(block.start), block.size),
      "check the length and offsets of the copy against the size that was allocated");
}

Result<DeviceRange> Device::allocate_from_driver(std::size_t bytes, std::size_t capacity,
                                                 Circumstances circumstances, bool is_for_launch) {
  const auto make_room = [&] {
    capacity = bytes;
    if (!is_for_launch)
      return trim();
    Lock lock(mutex_);
    Result<> evicted = evict(lock, true);
    return evicted ? evicted : without_retry(std::move(evicted.error()), {.step = Step::allocate});
  };
  Result<DevicePointer> start = judge_.attempt(
      {.step = Step::allocate}, [&] { return backend_->allocate(capacity); }, make_room);
  if (start)
    return DeviceRange{*start, capacity};
  Failure &failure = start.error();
  if (lacks_memory(failure)) {
    const Result<std::size_t> available = backend_->free_bytes();
    const Lock lock(mutex_);
    failure.detail =
        fmt::format("asked for {}; this process has {} in use; {} of the device's {} is free",
                    text::format_size(bytes), text::format_size(pool_.bytes_in_use()),
                    available ? text::format_size(*available) : "an unknown part",
                    text::format_size(facts_.memory_bytes));
    failure.cure = cure_for_bad_length(bytes, facts_.memory_bytes);
    failure.verdict.reset();
    circumstances.retried = true;
    judge_.rule(failure, circumstances);
  }
  return std::unexpected(std::move(failure));
}

Result<DevicePointer> Device::allocate(std::size_t bytes) {
  // Drivers refuse to allocate nothing, but a program may ask for it, and then free it.
  bytes = std::max<std::size_t>(bytes, 1);
  Lock lock(mutex_);
  std::optional<DevicePointer> start = pool_.reuse(bytes);
  if (!start) [[unlikely]] {
    const std::size_t capacity = pool_.capacity_for(bytes);
    lock.unlock();
    const Circumstances circumstances{.step = Step::allocate};
    const DeviceRange block = GANGWAY_TRY(attached(circumstances, [&] {
      return allocate_from_driver(bytes, capacity, circumstances, false);
    }));
    if (is_checked())
      label({block.start, bytes}, 0, "");
    lock.lock();
    pool_.add(block.start, bytes, block.size);
    start = block.start;
  }
  if (is_preparing_region()) {
    this_threads_region().block = {*start, bytes};
    pool_.count_for_region(*start);
  }
  return *start;
}

Result<> Device::evict(Lock &lock, bool all) {
  while (const std::optional<DevicePointer> block = pool_.evict(all)) {
    // Within the pool the order of work protects a block's next user, but the driver may hand it to
    // anyone while a region's upload is still on its way there.
    GANGWAY_TRY(finish_lingering_uploads(lock));
    // The driver may wait here for a running kernel.
    lock.unlock();
    Result<> released = backend_->release(*block);
    lock.lock();
    GANGWAY_TRY(std::move(released));
  }
  return {};
}

Result<> Device::release(DevicePointer pointer) {
  if (pointer == DevicePointer::null)
    return {};
  if (is_finishing_region() && this_threads_region().block.start == pointer)
    end_region();
  {
    const Lock lock(mutex_);
    if (!pool_.retire(pointer))
      return refuse_release(pointer);
    if (!pool_.is_over_limit()) [[likely]]
      return {};
  }
  return unless_excused(attached(for_release(), [&] {
    Lock lock(mutex_);
    return evict(lock, false);
  }));
}

Result<std::byte *> Device::allocate_pinned(std::size_t bytes) {
  return attached({.step = Step::allocate, .retried = true},
                  [&] { return backend_->allocate_pinned(std::max<std::size_t>(bytes, 1)); });
}

Result<> Device::release_pinned(std::byte *memory) {
  return unless_excused(attached(for_release(), [&] { return backend_->release_pinned(memory); }));
}

Result<void *> Device::pin(void *memory, std::size_t bytes) {
  Result<void *> pinned = attached({.step = Step::allocate, .optional = true},
                                   [&] { return backend_->pin(memory, bytes); });
  return pinned || pinned.error().verdict != Verdict::proceed ? pinned : nullptr;
}

Result<> Device::unpin(void *memory) {
  return unless_excused(attached(for_release(), [&] { return backend_->unpin(memory); }));
}

Result<std::byte *> Device::allocate_managed(std::size_t bytes) {
  return on_backend(Step::allocate,
                    [&](Backend &backend) { return backend.allocate_managed(bytes); });
}

Result<> Device::release_managed(std::byte *memory) {
  return on_backend(Step::allocate,
                    [&](Backend &backend) { return backend.release_managed(memory); });
}

bool Device::holds(DevicePointer address, std::size_t bytes) {
  const Lock lock(mutex_);
  const std::optional<DeviceRange> block = pool_.find(address);
  return block && block->size != 0 && block->holds(address, bytes);
}

Result<std::size_t> Device::available_bytes() {
  const std::size_t bytes = GANGWAY_TRY(
      on_backend(Step::allocate, [](Backend &backend) { return backend.free_bytes(); }));
  const Lock lock(mutex_);
  return bytes + pool_.idle_bytes();
}

Result<> Device::make_current() {
  return judge_.attempt({.step = Step::open, .host_can_take_over = false},
                        [&] { return backend_->make_current(); });
}

Result<> Device::trim() {
  return attached({.step = Step::allocate, .retried = true}, [&]() -> Result<> {
    Turnstile::Entrant alone;
    Lock lock(mutex_);
    turnstile_.enter(lock, alone);
    lock.unlock();
    Result<> result = release_scratch();
    lock.lock();
    if (result)
      result = evict(lock, true);
    turnstile_.leave(alone);
    return result;
  });
}

Result<> Device::pin_buffers() {
  pinning_was_tried_ = true;
  const Result<std::byte *> memory =
      judge_.attempt({.step = Step::allocate, .optional = true}, [&] {
        return backend_->allocate_pinned(Staging::capacity +
                                         (1 + all_queues_.size()) * largest_read_ahead);
      });
  if (!memory)
    return unless_excused(std::unexpected(memory.error()));
  staging_ = Staging(*memory);
  std::byte *next = read_ahead_buffer_ = *memory + Staging::capacity;
  for (Queue &queue : all_queues_)
    queue.landing = next += largest_read_ahead;
  return {};
}

Result<> Device::unload(ModuleHandle module, std::span<const DevicePointer> memory) {
  return unless_excused(attached({.step = Step::close}, [&]() -> Result<> {
    GANGWAY_TRY(backend_->unload(module));
    for (const DevicePointer block : memory)
      GANGWAY_TRY(backend_->release(block));
    return {};
  }));
}

Result<> Device::close(Circumstances circumstances) {
  // Nothing is freed one by one: a program that has reset the device has left us stale handles.
  if (is_lost_ || judge_.in_forked_child())
    return {};
  if (const Lock lock(mutex_); !turnstile_.inside().empty() || closed_.exchange(true))
    return {};
  circumstances.step = Step::close;
  return unless_excused(judge_.attempt(circumstances, [&] { return backend_->close(); }));
}

} // namespace gangway

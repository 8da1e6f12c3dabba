// A Device's regions and launches.
#include "plugin/device/device.hpp"

#include <algorithm>
#include <bit>
#include <utility>

namespace gangway {
namespace {

/// A kernel that has had company expects it for this many launches.
constexpr int launches_in_company = 16;

} // namespace

Device::Region &Device::this_threads_region() {
  thread_local Region region;
  return region;
}

void Device::begin_region() { this_threads_region() = {.device = this}; }

void Device::expect_download(DeviceRange range) {
  if (is_preparing_region())
    this_threads_region().block = range;
}

void Device::end_region() { this_threads_region().device = nullptr; }

bool Device::is_preparing_region() const {
  const Region &region = this_threads_region();
  return region.device == this && region.kernel == nullptr;
}

bool Device::is_finishing_region() const {
  const Region &region = this_threads_region();
  return region.device == this && region.kernel != nullptr;
}

Result<> Device::release_scratch() {
  const DeviceRange scratch = std::exchange(scratch_, {});
  return scratch.size != 0 ? backend_->release(scratch.start) : Result<>{};
}

void Device::label_stacks(StackLayout stacks, DevicePointer scratch) const {
  stacks.start += address_of(scratch);
  labeller_.stacks(&stacks);
}

/// Gives the launch's scratch memory.
Result<DevicePointer> Device::enter(Lock &lock, LaunchGate::PendingLaunch &pending, bool can_shrink) {
  const std::size_t bytes = pending.scratch_bytes;
  gate_.enter(lock, pending);
  if (closed_) [[unlikely]]
    return refuse(Step::launch, "the process is exiting, and the device is closed",
                  "let all target regions finish before the program ends");
  // The device may have been lost during the wait.
  if (is_lost_) [[unlikely]]
    return std::unexpected(loss_);
  if (bytes == 0)
    return DevicePointer::null;
  if (pending.borrows) [[unlikely]]
    return borrow_scratch(lock, pending, can_shrink);
  if (bytes > scratch_.size) [[unlikely]] {
    lock.unlock();
    GANGWAY_TRY(release_scratch());
    scratch_ = GANGWAY_TRY(
        allocate_from_driver(bytes, bytes, {.step = Step::launch, .can_shrink = can_shrink}, true));
    lock.lock();
  }
  return scratch_.start;
}

Result<DevicePointer> Device::borrow_scratch(Lock &lock, LaunchGate::PendingLaunch &pending,
                                             bool can_shrink) {
  const std::size_t bytes = pending.scratch_bytes;
  if (const std::optional<DevicePointer> idle = pool_.reuse(bytes, MemoryPool::loan))
    return *idle;
  const std::size_t capacity = pool_.capacity_for(bytes);
  lock.unlock();
  Result<DevicePointer> loan = errors_.attempt({.step = Step::allocate, .optional = true},
                                              [&] { return backend_->allocate(capacity); });
  lock.lock();
  if (loan) {
    pool_.add(*loan, bytes, capacity, MemoryPool::loan);
    return loan;
  }
  GANGWAY_TRY(unless_ignored(std::unexpected(std::move(loan.error()))));
  gate_.leave(pending);
  pending.may_borrow = false;
  return enter(lock, pending, can_shrink);
}

Result<> Device::launch_and_wait(Lock &lock, LaunchGate::PendingLaunch &pending, const Launch &launch) {
  Kernel &kernel = *pending.kernel;
  Region &region = this_threads_region();
  const DeviceRange block = is_preparing_region() ? region.block : DeviceRange{};
  if (launch.needs_copies) [[unlikely]]
    GANGWAY_TRY(make_way_for_copies(pending));
  Queue &queue = *GANGWAY_TRY(queue_for_kernel(lock, pending));
  const int credit = kernel.read_ahead_credit.load(std::memory_order_relaxed);
  // Work that is in progress beside the kernel might change the block behind the copy. And while
  // the copy waits for its kernel, it holds up every stream that shares its hardware queue.
  const bool wants_copy = block.size != 0 && block.size <= largest_read_ahead && credit > 0 &&
                          !pending.had_company && kernel.company_credit == 0 && &queue == front_ &&
                          std::ranges::all_of(queues_, &Queue::is_idle);
  if (wants_copy)
    GANGWAY_TRY(need_buffers());
  std::byte *const buffer = wants_copy ? read_ahead_buffer_ : nullptr;
  const Ticket ticket = ++last_write_;
  const bool follows_front = implicit_order_.uses_default_stream && &queue != front_;
  const Ticket uploads = (follows_front ? *front_ : queue).last_lingering_upload;
  const QueueHandle front = front_->handle;
  Wait ending = Wait::queue;
  if (launch.in_background)
    ending = Wait::asleep;
  else if (implicit_order_.uses_default_stream && !has_background_kernel())
    ending = Wait::device;
  const std::uint64_t quarantined = ending == Wait::device ? pool_.quarantine_count() : 0;
  ++queue.kernels;
  // On record before it can fail, since any thread's call may be the one that learns of that.
  pending.is_launched = true;
  lock.unlock();

  bool is_queued = false;
  Ticket copy_follows = 0;
  Result<> result = [&]() -> Result<> {
    if (launch.host_rpc != nullptr)
      launch.host_rpc->before_launch();
    if (follows_front) [[unlikely]]
      GANGWAY_TRY(backend_->order(front, queue.handle));
    GANGWAY_TRY(backend_->queue_launch(queue.handle, kernel.info.handle, launch.shape,
                                       std::as_bytes(launch.arguments), launch.host_rpc));
    is_queued = true;
    if (buffer != nullptr) {
      kernel.read_ahead_credit.store(credit - 1, std::memory_order_relaxed);
      const Result<> queued = errors_.attempt({.step = Step::copy, .optional = true}, [&] {
        return backend_->queue_download(queue.handle, buffer, block.start, block.size);
      });
      GANGWAY_TRY(unless_ignored(queued));
      if (queued)
        copy_follows = ticket;
    }
    Result<> ended = wait(queue.handle, ending);
    // Even after a fault, since what the kernel said last may explain it.
    if (launch.host_rpc != nullptr)
      if (Result<bool> polled = launch.host_rpc->poll(); !polled) {
        polled.error().kernel = kernel.name;
        return std::unexpected(std::move(polled.error()));
      }
    return ended;
  }();
  if (result && plain_)
    if (Result<> released = release_scratch(); !released)
      result = without_retry(std::move(released.error()), {.step = Step::launch});

  lock.lock();
  --queue.kernels;
  pending.is_launched = is_queued;
  if (!result) [[unlikely]]
    return result;
  finished_ = std::max(finished_, uploads);
  pool_.end_quarantine(quarantined);
  kernel.company_credit =
      pending.had_company ? launches_in_company : std::max(kernel.company_credit - 1, 0);
  if (block.size != 0)
    region = {this, block, &kernel, copy_follows, region.id};
  else
    region.device = nullptr;
  return result;
}

Result<> Device::run_once(Kernel &kernel, const Launch &launch, bool may_retry) {
  LaunchGate::PendingLaunch pending{.kernel = &kernel,
                             .state = launch.shared_state,
                             .scratch_bytes = launch.scratch_bytes,
                             .runs_alone = launch.runs_alone,
                             .needs_host = launch.needs_copies,
                             .in_background = launch.in_background};
  DevicePointer scratch = DevicePointer::null;
  const auto add_to_arguments = [&](std::uint64_t offset) {
    for (unsigned bits = launch.scratch_arguments; bits != 0; bits &= bits - 1)
      launch.arguments[std::countr_zero(bits)] += offset;
  };
  Result<> result = attached({.step = Step::launch, .can_shrink = may_retry}, [&]() -> Result<> {
    Lock lock(mutex_);
    scratch = GANGWAY_TRY(enter(lock, pending, may_retry));
    add_to_arguments(address_of(scratch));
    if (launch.stacks != nullptr) [[unlikely]]
      label_stacks(*launch.stacks, scratch);
    Result<> ran = launch_and_wait(lock, pending, launch);
    if (ran && !pending.borrows) [[likely]]
      gate_.leave(pending);
    return ran;
  });
  if (!pending.is_inside) [[likely]]
    return result;
  // A kernel that failed has stayed until now, to be named. A loan goes back to the pool before
  // the next kernel looks for it there.
  add_to_arguments(-address_of(scratch));
  Lock lock(mutex_);
  if (pending.borrows)
    pool_.retire(scratch);
  gate_.leave(pending);
  const Result<> settled = pool_.is_over_limit() ? settle_pool(lock) : Result<>{};
  return result ? settled : result;
}

/// The driver takes memory for a kernel's local variables at its launch, and as much for a small
/// grid as for a large one. So idle memory gives way before the shape does.
Result<> Device::run_again(Kernel &kernel, const Launch &launch, Failure failure) {
  if (failure.cause == Cause::out_of_memory) {
    Lock lock(mutex_);
    const bool may_find_room = pool_.idle_bytes() != 0 || !gate_.inside().empty() ||
                               scratch_.size > launch.scratch_bytes;
    lock.unlock();
    if (may_find_room) {
      GANGWAY_TRY(trim());
      Launch alone = launch;
      alone.runs_alone = true;
      return run_once(kernel, alone, launch.can_shrink);
    }
  }
  failure.verdict.reset();
  take_note(failure, {.step = Step::launch, .can_shrink = launch.can_shrink});
  return std::unexpected(std::move(failure));
}

Result<> Device::run(Kernel &kernel, const Launch &launch) {
  Result<> result = run_once(kernel, launch, true);
  if (result || result.error().verdict != Verdict::retry) [[likely]]
    return result;
  return run_again(kernel, launch, std::move(result.error()));
}

} // namespace gangway

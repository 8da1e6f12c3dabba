#include "plugin/device/launcher.hpp"

#include "plugin/os/log.hpp"

#include <bit>
#include <utility>

namespace gangway {
namespace {

/// A kernel that has run beside other work expects that for this many launches.
constexpr int launches_with_overlap = 16;

/// Empty for none.
DeviceRange part_to_read_ahead(const Kernel &kernel, DeviceRange block) {
  if (block.size <= TransferEngine::largest_read_ahead)
    return block;
  const auto &[block_size, offset, size] = kernel.last_results;
  return block.size == block_size ? DeviceRange{block.start + offset, size} : DeviceRange{};
}

} // namespace

/// Passes the gate, and gives the launch's scratch memory.
Result<DevicePointer> Launcher::enter(DeviceLock &lock, PendingLaunch &pending) {
  device_.gate.enter(lock, pending);
  if (device_.is_closed())
    return device_.refuse(Step::launch, "the process is exiting, and the device is closed",
                          "let all target regions finish before the program ends");
  // The device may have been lost during the wait.
  GANGWAY_TRY(device_.check_not_lost());
  if (pending.scratch_bytes == 0)
    return DevicePointer::null;
  Result<DevicePointer> scratch = allocator_.take_scratch(lock, pending);
  if (scratch != DevicePointer::null)
    return scratch;
  // With no loan to be had, it waits for the block that is kept.
  device_.gate.leave(pending);
  pending.may_borrow = false;
  return enter(lock, pending);
}

Result<> Launcher::launch_and_wait(DeviceLock &lock, PendingLaunch &pending, const Launch &launch,
                                   Region *region) {
  Kernel &kernel = *pending.kernel;
  if (!precedes_kernel(region))
    region = nullptr;
  const DeviceRange block = region != nullptr ? region->results : DeviceRange{};
  if (launch.needs_copies)
    GANGWAY_TRY(queues_.make_way_for_copies(pending));
  QueuePool::Queue &queue = *GANGWAY_TRY(queues_.queue_for_kernel(lock, pending));
  const int credit = kernel.read_ahead_credit.load(std::memory_order_relaxed);
  const DeviceRange part = part_to_read_ahead(kernel, block);
  // Work that is in progress beside the kernel might change the block behind the copy. And while
  // the copy waits for its kernel, it holds up every stream that shares its hardware queue.
  const bool wants_copy = part.size != 0 && credit > 0 && !pending.was_overlapped &&
                          kernel.overlap_credit == 0 && &queue == &queues_.front() &&
                          queues_.are_idle();
  std::byte *const buffer = wants_copy ? GANGWAY_TRY(transfers_.read_ahead_buffer(lock)) : nullptr;
  const Ticket ticket = transfers_.note_write(lock);
  const bool follows_front =
      device_.implicit_order().uses_default_stream && &queue != &queues_.front();
  const Ticket uploads = (follows_front ? queues_.front() : queue).last_in_flight_upload;
  const QueueHandle front = queues_.front().handle;
  Wait wait = Wait::queue;
  if (launch.in_background)
    wait = Wait::asleep;
  else if (device_.implicit_order().uses_default_stream && !device_.gate.has_background_kernel())
    wait = Wait::device;
  const std::uint64_t quarantined =
      wait == Wait::device ? allocator_.pool(lock).quarantine_count() : 0;
  ++queue.kernels;
  // On record before it can fail, since any thread's call may be the one that learns of that.
  pending.is_launched = true;
  lock.unlock();

  bool is_queued = false;
  Ticket read_ahead = 0;
  Result<> result = [&]() -> Result<> {
    if (launch.host_rpc != nullptr)
      launch.host_rpc->before_launch();
    if (follows_front)
      GANGWAY_TRY(device_.backend().order(front, queue.handle));
    GANGWAY_TRY(device_.backend().queue_launch(queue.handle, kernel.info.handle, launch.shape,
                                               std::as_bytes(launch.arguments), launch.host_rpc));
    is_queued = true;
    if (region != nullptr)
      device_.count_region_bytes(kernel, profile::Direction::up,
                                 std::exchange(region->bytes_uploaded, 0));
    if (buffer != nullptr) {
      kernel.read_ahead_credit.store(credit - 1, std::memory_order_relaxed);
      const Result<> queued = device_.errors().attempt({.step = Step::copy, .optional = true}, [&] {
        return device_.backend().queue_download(queue.handle, buffer, part.start, part.size);
      });
      GANGWAY_TRY(unless_ignored(queued));
      if (queued) {
        read_ahead = ticket;
        device_.count_region_bytes(kernel, profile::Direction::down, part.size);
      }
    }
    Result<> ended = queues_.wait(queue.handle, wait);
    // Even after a fault, since what the kernel said last may explain it.
    if (launch.host_rpc != nullptr)
      if (Result<bool> polled = launch.host_rpc->poll(); !polled) {
        polled.error().kernel = kernel.name;
        return std::unexpected(std::move(polled.error()));
      }
    return ended;
  }();
  if (result && device_.is_plain())
    if (Result<> released = allocator_.release_scratch(); !released)
      result = device_.without_retry(std::move(released.error()), {.step = Step::launch});

  lock.lock();
  --queue.kernels;
  pending.is_launched = is_queued;
  if (!result)
    return result;
  queues_.note_finished(uploads);
  allocator_.pool(lock).end_quarantine(quarantined);
  kernel.overlap_credit =
      pending.was_overlapped ? launches_with_overlap : std::max(kernel.overlap_credit - 1, 0);
  if (region != nullptr) {
    region->kernel = &kernel;
    region->results = block;
    region->part_read_ahead = part;
    region->read_ahead = read_ahead;
  }
  return result;
}

/// The driver takes memory for a kernel's local variables at its launch, and as much for a small
/// grid as for a large one. So idle memory and other kernels give way before the shape does.
bool Launcher::trim_may_help(const Failure &failure, const PendingLaunch &pending) {
  const DeviceLock lock(device_.mutex);
  return failure.cause == Cause::out_of_memory &&
         (allocator_.pool(lock).idle_bytes() != 0 ||
          device_.gate.inside().size() > (pending.is_inside ? 1 : 0) ||
          allocator_.scratch_bytes(lock) > pending.scratch_bytes);
}

Result<> Launcher::run_once(Kernel &kernel, const Launch &launch, Region *region,
                            bool &should_trim) {
  PendingLaunch pending{.kernel = &kernel,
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
  const auto enter_and_launch = [&]() -> Result<> {
    DeviceLock lock(device_.mutex);
    scratch = GANGWAY_TRY(enter(lock, pending));
    add_to_arguments(address_of(scratch));
    if (std::optional<StackLayout> stacks = launch.stacks) {
      stacks->start += address_of(scratch);
      device_.label(*stacks);
    }
    Result<> ran = launch_and_wait(lock, pending, launch, region);
    if (ran && !pending.borrows)
      device_.gate.leave(pending);
    return ran;
  };
  ErrorContext context{.step = Step::launch};
  Result<> result = device_.attached(context, [&] {
    Result<> ran = enter_and_launch();
    should_trim = should_trim && !ran && trim_may_help(ran.error(), pending);
    context.can_shrink = should_trim || launch.can_shrink;
    return ran;
  });
  if (!pending.is_inside)
    return result;

  // A kernel that failed has stayed until now, to be named. A loan goes back to the pool before
  // the next kernel looks for it there.
  add_to_arguments(-address_of(scratch));
  DeviceLock lock(device_.mutex);
  MemoryPool &pool = allocator_.pool(lock);
  if (pending.borrows)
    pool.retire(scratch);
  device_.gate.leave(pending);
  const Result<> settled = pool.is_over_limit() ? allocator_.settle_pool(lock) : Result<>{};
  return result ? settled : result;
}

Result<> Launcher::run(Kernel &kernel, const Plan &plan, Region *region) {
  Launch launch = plan(nullptr);
  bool should_trim = true;
  const auto recover = [&](const Failure &failure) -> Result<> {
    // Each shape gets one trim.
    should_trim = !should_trim;
    if (!should_trim) {
      launch.runs_alone = true;
      return allocator_.trim();
    }
    log(LogLevel::info, "trying a smaller launch: " + cause_of(failure));
    launch = plan(&failure);
    return {};
  };
  return device_.errors().attempt(
      {.step = Step::launch}, [&] { return run_once(kernel, launch, region, should_trim); },
      recover);
}

Result<> Launcher::enqueue(QueueHandle queue, const Kernel &kernel, const Launch &launch) {
  bool has_trimmed = false;
  const auto start = [&] {
    Result<> started = device_.backend().queue_launch(queue, kernel.info.handle, launch.shape,
                                                      std::as_bytes(launch.arguments), nullptr);
    if (!started && started.error().cause == Cause::out_of_memory)
      device_.errors().rule(started.error(), {.step = Step::launch, .can_shrink = !has_trimmed});
    return started;
  };
  return device_.errors().attempt({.step = Step::launch}, start, [&](const Failure &) {
    has_trimmed = true;
    return allocator_.trim();
  });
}

} // namespace gangway

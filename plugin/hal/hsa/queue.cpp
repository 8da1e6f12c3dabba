#include "plugin/hal/hsa/queue.hpp"

#include <algorithm>
#include <bit>
#include <utility>

namespace gangway::hsa {
namespace {

using namespace std::chrono_literals;

/// A process has only some thousand signals that can wake a sleeping thread, so a long run of
/// copies waits. A queue makes no more signals than its longest run has needed.
constexpr std::size_t most_in_flight = 256;
constexpr std::size_t least_argument_bytes = 4096;
/// Timeouts serve a kernel's host RPC, and the failures that wake no waiter. They double while
/// there is nothing to do, since the runtime spins at the start of each wait.
constexpr std::chrono::microseconds first_timeout = 1ms;
constexpr std::chrono::microseconds busy_timeout = 100us;
constexpr std::chrono::microseconds longest_timeout = 20ms;
constexpr std::chrono::microseconds copy_check_interval = 200ms;

/// The host and the copy engines take part in every dependency, which needs system scope.
constexpr std::uint16_t header_for(hsa_packet_type_t type) {
  return type << HSA_PACKET_HEADER_TYPE | 1 << HSA_PACKET_HEADER_BARRIER |
         HSA_FENCE_SCOPE_SYSTEM << HSA_PACKET_HEADER_SCACQUIRE_FENCE_SCOPE |
         HSA_FENCE_SCOPE_SYSTEM << HSA_PACKET_HEADER_SCRELEASE_FENCE_SCOPE;
}

Failure failed_copy() {
  Failure failure = Failure::found(
      Cause::other, "a copy by hsa_amd_memory_async_copy ended with a negative signal",
      "look for amdgpu's errors in `dmesg`, and have the GPU checked");
  failure.step = Step::event;
  return failure;
}

} // namespace

Result<> Queue::create() {
  in_flight_.reserve(most_in_flight + 1);
  ticks_per_second_ = GANGWAY_TRY(
      ask<std::uint64_t>(library_.hsa_system_get_info, HSA_SYSTEM_INFO_TIMESTAMP_FREQUENCY));
  return reserve_arguments(least_argument_bytes);
}

Result<> Queue::reserve_arguments(std::size_t bytes) {
  if (bytes <= arguments_.size())
    return {};
  GANGWAY_TRY(pinned_.release_all(this));
  arguments_ = {};
  bytes = std::bit_ceil(bytes);
  arguments_ = {GANGWAY_TRY(pinned_.allocate(host_.for_arguments, bytes, this)), bytes};
  return {};
}

Result<> Queue::destroy() {
  return in_order([&]() -> Result<> {
    fail(Failure::found(Cause::exiting, "the process is exiting, and the device is closed",
                        "let all device constructs finish before the program ends"));
    GANGWAY_TRY(pinned_.release_all(this));
    const std::scoped_lock lock(mutex_);
    for (const Signal &signal : signals_)
      if (signal.users == 0)
        GANGWAY_TRY(library_.hsa_signal_destroy(signal.handle));
    return {};
  });
}

Result<> Queue::outcome() const {
  if (has_failed_)
    return std::unexpected(failure_);
  return {};
}

void Queue::fail(Failure failure, bool wake) {
  const std::scoped_lock lock(mutex_);
  if (has_failed_)
    return;
  failure_ = std::move(failure);
  has_failed_ = true;
  // A negative value ends a wait. A copy's signal is left alone: another copy may depend on it, and
  // would block its ring for ever.
  for (const Work &work : in_flight_)
    if (wake && work.hardware != nullptr)
      library_.hsa_signal_store_screlease(work.completion->handle, -1);
}

bool Queue::is_busy() {
  const std::scoped_lock lock(mutex_);
  return !in_flight_.empty();
}

std::shared_ptr<KnownTime> Queue::timer_for_new_work() const {
  return timing_thread_ == std::this_thread::get_id() ? timer_ : nullptr;
}

Result<Queue::Work> Queue::prepare(std::shared_ptr<KnownTime> timer) {
  GANGWAY_TRY(outcome());
  std::unique_lock lock(mutex_);
  if (in_flight_.size() >= most_in_flight) {
    lock.unlock();
    GANGWAY_TRY(wait_for_submitted(spin_time_));
    lock.lock();
  }
  auto signal = std::ranges::find(signals_, 0, &Signal::users);
  if (signal != signals_.end()) {
    library_.hsa_signal_silent_store_relaxed(signal->handle, 1);
  } else {
    hsa_signal_t handle{};
    GANGWAY_TRY(library_.hsa_signal_create(1, 0, nullptr, &handle));
    signal = signals_.insert(signals_.end(), {handle});
  }
  Work work{&*signal, in_flight_.empty() ? nullptr : in_flight_.back().completion};
  work.timer = std::move(timer);
  ++work.completion->users;
  if (work.dependency != nullptr)
    ++work.dependency->users;
  return work;
}

void Queue::record(const Work &work) {
  const std::scoped_lock lock(mutex_);
  in_flight_.push_back(work);
}

void Queue::release(const Work &work) {
  --work.completion->users;
  if (work.dependency != nullptr)
    --work.dependency->users;
  if (work.is_kernel)
    work.hardware->give_back();
}

/// Gives back the signals of work that was prepared, and could not be submitted.
void Queue::abandon(const Work &work) {
  const std::scoped_lock lock(mutex_);
  release(work);
}

bool Queue::has_kernel() {
  const std::scoped_lock lock(mutex_);
  return std::ranges::any_of(in_flight_, [](const Work &work) { return work.hardware != nullptr; });
}

Result<> Queue::copy(Copy copy) {
  // The runtime would never touch the signal of an empty copy.
  if (copy.bytes == 0)
    return {};
  copy.timer = timer_for_new_work();
  const std::scoped_lock order(order_mutex_);
  if (has_kernel()) {
    deferred_.push_back(std::move(copy));
    has_deferred_ = true;
    return outcome();
  }
  GANGWAY_TRY(submit_deferred());
  return submit(copy);
}

Result<> Queue::submit(const Copy &copy) {
  const Work work = GANGWAY_TRY(prepare(copy.timer));
  Result<> queued = library_.hsa_amd_memory_async_copy(
      copy.to, copy.to_agent, copy.from, copy.from_agent, copy.bytes,
      work.dependency != nullptr ? 1 : 0,
      work.dependency != nullptr ? &work.dependency->handle : nullptr, work.completion->handle);
  queued ? record(work) : abandon(work);
  return queued;
}

Result<> Queue::copy_rect(const Rect &rect) {
  const Lock order = GANGWAY_TRY(lock_after_kernel(spin_time_));
  const Work work = GANGWAY_TRY(prepare(nullptr));
  Result<> queued = library_.hsa_amd_memory_async_copy_rect(
      &rect.to.memory, &rect.to.offset, &rect.from.memory, &rect.from.offset, &rect.size, agent(),
      rect.direction, work.dependency != nullptr ? 1 : 0,
      work.dependency != nullptr ? &work.dependency->handle : nullptr, work.completion->handle);
  queued ? record(work) : abandon(work);
  return queued;
}

Result<> Queue::submit_deferred() {
  if (deferred_.empty())
    return {};
  for (const Copy &copy : deferred_)
    if (Result<> queued = submit(copy); !queued) {
      // Its caller has been told that it is queued, so nobody can try it again.
      queued.error().step = Step::event;
      fail(std::move(queued.error()));
      return outcome();
    }
  deferred_.clear();
  has_deferred_ = false;
  return {};
}

/// Takes `order_mutex_` at a moment when only copies are in flight, and none is deferred.
Result<Queue::Lock> Queue::lock_after_kernel(Duration spin_time) {
  Lock order(order_mutex_);
  while (has_kernel()) {
    order.unlock();
    GANGWAY_TRY(wait_for_submitted(spin_time));
    order.lock();
  }
  GANGWAY_TRY(submit_deferred());
  return order;
}

Result<> Queue::launch(const KernelCode &kernel, const LaunchShape &shape,
                       std::span<const std::byte> arguments, HostRpc *host_rpc) {
  // Nothing copies a kernel's arguments: their memory is in use until it has completed.
  const Lock order = GANGWAY_TRY(lock_after_kernel(spin_time_));
  GANGWAY_TRY(reserve_arguments(arguments.size()));
  Work work = GANGWAY_TRY(prepare(timer_for_new_work()));
  Result<HardwareQueue *> borrowed = hardware_.borrow(work.timer != nullptr);
  if (!borrowed) {
    abandon(work);
    return std::unexpected(std::move(borrowed.error()));
  }
  work.hardware = *borrowed;
  work.is_kernel = true;
  work.host_rpc = host_rpc;
  std::ranges::copy(arguments, arguments_.begin());

  const hsa_barrier_and_packet_t barrier{
      .header = header_for(HSA_PACKET_TYPE_BARRIER_AND),
      .dep_signal = {work.dependency != nullptr ? work.dependency->handle : hsa_signal_t{}}};
  const hsa_kernel_dispatch_packet_t packets[] = {
      std::bit_cast<hsa_kernel_dispatch_packet_t>(barrier),
      {.header = header_for(HSA_PACKET_TYPE_KERNEL_DISPATCH),
       .setup = 3 << HSA_KERNEL_DISPATCH_PACKET_SETUP_DIMENSIONS,
       .workgroup_size_x = static_cast<std::uint16_t>(shape.extent[0]),
       .workgroup_size_y = static_cast<std::uint16_t>(shape.extent[1]),
       .workgroup_size_z = static_cast<std::uint16_t>(shape.extent[2]),
       .grid_size_x = shape.blocks * shape.extent[0],
       .grid_size_y = shape.block_rows * shape.extent[1],
       .grid_size_z = shape.block_planes * shape.extent[2],
       .private_segment_size = std::max(kernel.private_bytes, shape.private_bytes),
       .group_segment_size = kernel.group_bytes + shape.shared_bytes,
       .kernel_object = kernel.object,
       .kernarg_address = arguments_.data(),
       .completion_signal = work.completion->handle}};
  // On record first, so that a memory fault is known to be ours however soon it comes.
  record(work);
  return work.hardware->publish(std::span(packets).last(work.dependency != nullptr ? 2 : 1));
}

hsa_queue_t *Queue::native() {
  const std::scoped_lock order(order_mutex_);
  if (programs_queue_ == nullptr) {
    Result<HardwareQueue *> made = hardware_.make_for_program();
    if (!made) {
      fail(std::move(made.error()));
      return nullptr;
    }
    programs_queue_ = *made;
  }
  return programs_queue_->native();
}

Result<> Queue::wait_for_packets() {
  const auto add_barrier = [&]() -> Result<> {
    if (programs_queue_ == nullptr)
      return {};
    Work work = GANGWAY_TRY(prepare(nullptr));
    work.hardware = programs_queue_;
    const auto packet = std::bit_cast<hsa_kernel_dispatch_packet_t>(
        hsa_barrier_and_packet_t{.header = header_for(HSA_PACKET_TYPE_BARRIER_AND),
                                 .completion_signal = work.completion->handle});
    record(work);
    return programs_queue_->publish({&packet, 1});
  };
  GANGWAY_TRY(in_order(add_barrier));
  return wait(spin_time_);
}

Result<std::shared_ptr<Timer>> Queue::timed(const std::function<Result<>()> &add_work) {
  if (!times_copies_.exchange(true))
    GANGWAY_TRY(library_.hsa_amd_profiling_async_copy_enable(true));
  std::shared_ptr<KnownTime> timer = timer_ = std::make_shared<KnownTime>();
  timing_thread_ = std::this_thread::get_id();
  Result<> added = add_work();
  timing_thread_ = std::thread::id();
  GANGWAY_TRY(std::move(added));
  // The host has timed a blocking call. Queued work is timed by the device, once it is waited for.
  const std::scoped_lock lock(mutex_);
  if (!timer->is_from_device)
    timer->span.end = TimeSpan::Clock::now();
  return timer;
}

Result<> Queue::read_times(const Work &work) const {
  hsa_amd_profiling_dispatch_time_t ticks{};
  if (work.is_kernel) {
    GANGWAY_TRY(
        library_.hsa_amd_profiling_get_dispatch_time(agent(), work.completion->handle, &ticks));
  } else {
    const auto copy = GANGWAY_TRY(ask<hsa_amd_profiling_async_copy_time_t>(
        library_.hsa_amd_profiling_get_async_copy_time, work.completion->handle));
    ticks = {copy.start, copy.end};
  }
  const auto ticks_now =
      GANGWAY_TRY(ask<std::uint64_t>(library_.hsa_system_get_info, HSA_SYSTEM_INFO_TIMESTAMP));
  const auto on_host = [&, now = TimeSpan::Clock::now()](std::uint64_t then) {
    const std::chrono::duration<double> age(
        static_cast<double>(static_cast<std::int64_t>(ticks_now - then)) /
        static_cast<double>(ticks_per_second_));
    return now - std::chrono::duration_cast<TimeSpan::Clock::duration>(age);
  };
  work.timer->span = {on_host(ticks.start), on_host(ticks.end)};
  work.timer->is_from_device = true;
  return {};
}

/// What depends on a failed copy never starts, and nothing else would tell of it.
void Queue::check_copies() {
  std::unique_lock lock(mutex_);
  const bool has_failed = std::ranges::any_of(in_flight_, [&](const Work &work) {
    return work.hardware == nullptr &&
           library_.hsa_signal_load_relaxed(work.completion->handle) < 0;
  });
  lock.unlock();
  if (has_failed)
    fail(failed_copy());
}

void Queue::check_hardware() {
  std::unique_lock lock(mutex_);
  const auto lost = std::ranges::find_if(in_flight_, [](const Work &work) {
    return work.hardware != nullptr && work.hardware->error() != HSA_STATUS_SUCCESS;
  });
  if (lost == in_flight_.end())
    return;
  const HardwareQueue &hardware = *lost->hardware;
  lock.unlock();
  fail(hardware.failure());
}

/// Polls the running kernel's host RPC. True if that found a request.
bool Queue::serve_rpc() {
  std::unique_lock lock(mutex_);
  const auto kernel = std::ranges::find_if(in_flight_, &Work::is_kernel);
  HostRpc *const host_rpc = kernel != in_flight_.end() ? kernel->host_rpc : nullptr;
  lock.unlock();
  Result<bool> served = host_rpc != nullptr ? host_rpc->poll() : false;
  if (!served)
    fail(std::move(served.error()));
  return served.value_or(false);
}

/// Returns when the signal is 0 or the queue has failed.
void Queue::await(hsa_signal_t signal, Duration spin_time) {
  using Clock = std::chrono::steady_clock;
  std::chrono::microseconds timeout = first_timeout;
  const Clock::time_point start = Clock::now();
  for (Clock::time_point now = start, checked = start; !has_failed_;) {
    const hsa_signal_value_t value = library_.hsa_signal_wait_scacquire(
        signal, HSA_SIGNAL_CONDITION_LT, 1, ticks_per_second_ * timeout.count() / 1'000'000,
        now - start < spin_time ? HSA_WAIT_STATE_ACTIVE : HSA_WAIT_STATE_BLOCKED);
    if (value == 0)
      return;
    if (value < 0)
      return fail(failed_copy());
    timeout = serve_rpc() ? busy_timeout : std::min(2 * timeout, longest_timeout);
    check_hardware();
    now = Clock::now();
    if (now - checked >= copy_check_interval) {
      check_copies();
      checked = now;
    }
  }
}

Result<> Queue::wait(Duration spin_time) {
  if (has_deferred_)
    GANGWAY_TRY(lock_after_kernel(spin_time));
  return wait_for_submitted(spin_time);
}

Result<> Queue::wait_for_submitted(Duration spin_time) {
  std::unique_lock lock(mutex_);
  if (in_flight_.empty())
    return outcome();
  Signal *const last = in_flight_.back().completion;
  ++last->users;
  lock.unlock();
  await(last->handle, spin_time);
  lock.lock();
  --last->users;
  GANGWAY_TRY(outcome());
  // Another waiter may have been here first.
  if (const auto found = std::ranges::find(in_flight_, last, &Work::completion);
      found != in_flight_.end()) {
    for (const Work &work : std::span(in_flight_.begin(), found + 1))
      if (work.timer != nullptr)
        GANGWAY_TRY(read_times(work));
    std::for_each(in_flight_.begin(), found + 1, [&](const Work &work) { release(work); });
    in_flight_.erase(in_flight_.begin(), found + 1);
  }
  return {};
}

} // namespace gangway::hsa

#include "plugin/hsa/queue.hpp"

#include <algorithm>
#include <bit>
#include <cstring>
#include <thread>
#include <utility>

namespace gangway::hsa {
namespace {

using namespace std::chrono_literals;

/// The runtime has few signals that can wake a sleeping thread, so a long run of copies waits.
constexpr std::size_t most_in_flight = 32;
/// A failure's callback wakes the waiter, so timeouts serve only attendants and failed copies. They
/// double while there is nothing to do, since the runtime spins at the start of each wait.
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

void on_queue_error(hsa_status_t code, hsa_queue_t *, void *queue) noexcept {
  Failure failure = Failure::from_code(Vendor::hsa, code, "the queue's error callback");
  // Whatever the code means elsewhere, here the kernel is lost, and the queue with it.
  failure.cause = Cause::kernel_fault;
  failure.step = Step::event;
  static_cast<Queue *>(queue)->fail(std::move(failure));
}

Failure failed_copy() {
  Failure failure = Failure::found(
      Cause::other, "a copy by hsa_amd_memory_async_copy ended with a negative signal",
      "look for amdgpu's errors in `dmesg`, and have the GPU checked");
  failure.step = Step::event;
  return failure;
}

} // namespace

Result<> Queue::create(std::byte *arguments) {
  arguments_ = arguments;
  in_flight_.reserve(most_in_flight + 1);
  ticks_per_second_ = GANGWAY_TRY(
      ask<std::uint64_t>(library_.hsa_system_get_info, HSA_SYSTEM_INFO_TIMESTAMP_FREQUENCY));
  const auto smallest = GANGWAY_TRY(
      ask<std::uint32_t>(library_.hsa_agent_get_info, agent_, HSA_AGENT_INFO_QUEUE_MIN_SIZE));
  // UINT32_MAX leaves the segments' sizes to each packet.
  return library_.hsa_queue_create(agent_, std::max(smallest, 64U), HSA_QUEUE_TYPE_MULTI,
                                   on_queue_error, this, UINT32_MAX, UINT32_MAX, &queue_);
}

Result<> Queue::destroy() {
  return in_order([&]() -> Result<> {
    fail(Failure::found(Cause::exiting, "the process is exiting, and the device is closed",
                        "let all device constructs finish before the program ends"));
    if (queue_ != nullptr)
      GANGWAY_TRY(library_.hsa_queue_destroy(queue_));
    const std::scoped_lock lock(mutex_);
    for (const Signal &signal : signals_)
      if (signal.users == 0)
        GANGWAY_TRY(library_.hsa_signal_destroy(signal.handle));
    return {};
  });
}

Result<> Queue::outcome() const {
  if (has_failed_) [[unlikely]]
    return std::unexpected(failure_);
  return {};
}

void Queue::fail(Failure failure, bool wake) {
  const std::scoped_lock lock(mutex_);
  if (has_failed_)
    return;
  failure_ = std::move(failure);
  has_failed_ = true;
  // A negative value ends a wait, and starts nothing that depends on the signal.
  for (const Work &work : in_flight_)
    if (wake)
      library_.hsa_signal_store_screlease(work.completion->handle, -1);
}

bool Queue::is_busy() {
  const std::scoped_lock lock(mutex_);
  return !in_flight_.empty();
}

Result<Queue::Work> Queue::prepare() {
  GANGWAY_TRY(outcome());
  std::unique_lock lock(mutex_);
  if (in_flight_.size() >= most_in_flight) [[unlikely]] {
    lock.unlock();
    GANGWAY_TRY(wait());
    lock.lock();
  }
  auto signal = std::ranges::find(signals_, 0, &Signal::users);
  if (signal != signals_.end()) [[likely]] {
    library_.hsa_signal_silent_store_relaxed(signal->handle, 1);
  } else {
    hsa_signal_t handle{};
    GANGWAY_TRY(library_.hsa_signal_create(1, 0, nullptr, &handle));
    signal = signals_.insert(signals_.end(), {handle});
  }
  Work work{&*signal, in_flight_.empty() ? nullptr : in_flight_.back().completion};
  if (present_timer_ != nullptr) [[unlikely]]
    work.timer = present_timer_->shared_from_this();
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
}

Result<> Queue::copy(void *to, const void *from, std::size_t bytes) {
  // The runtime would never touch the signal of an empty copy.
  if (bytes == 0)
    return {};
  const std::scoped_lock order(order_mutex_);
  const Work work = GANGWAY_TRY(prepare());
  // Only the GPU reaches both sides, so it is named for both.
  Result<> queued = library_.hsa_amd_memory_async_copy(
      to, agent_, from, agent_, bytes, work.dependency != nullptr ? 1 : 0,
      work.dependency != nullptr ? &work.dependency->handle : nullptr, work.completion->handle);
  if (queued) {
    record(work);
  } else {
    const std::scoped_lock lock(mutex_);
    release(work);
  }
  return queued;
}

Result<> Queue::launch(const KernelCode &kernel, const LaunchShape &shape,
                       std::span<const std::byte> arguments, Attendant *attendant) {
  const std::scoped_lock order(order_mutex_);
  // Nothing copies a kernel's arguments: their memory is in use until it has completed.
  if (std::unique_lock lock(mutex_); std::ranges::any_of(in_flight_, &Work::is_kernel)) {
    lock.unlock();
    GANGWAY_TRY(wait());
  }
  Work work = GANGWAY_TRY(prepare());
  work.is_kernel = true;
  work.attendant = attendant;
  std::ranges::copy(arguments, arguments_);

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
       .kernarg_address = arguments_,
       .completion_signal = work.completion->handle}};
  // On record first, so that a memory fault is known to be ours however soon it comes.
  record(work);
  return publish(std::span(packets).last(work.dependency != nullptr ? 2 : 1));
}

Result<> Queue::wait_for_packets() {
  return in_order([&]() -> Result<> {
    const Work work = GANGWAY_TRY(prepare());
    const auto packet = std::bit_cast<hsa_kernel_dispatch_packet_t>(
        hsa_barrier_and_packet_t{.header = header_for(HSA_PACKET_TYPE_BARRIER_AND),
                                 .completion_signal = work.completion->handle});
    record(work);
    GANGWAY_TRY(publish({&packet, 1}));
    return wait();
  });
}

Result<> Queue::publish(std::span<const hsa_kernel_dispatch_packet_t> packets) {
  const std::uint64_t first = library_.hsa_queue_add_write_index_relaxed(queue_, packets.size());
  const std::uint64_t last = first + packets.size() - 1;
  while (last - library_.hsa_queue_load_read_index_scacquire(queue_) >= queue_->size) {
    GANGWAY_TRY(outcome());
    std::this_thread::yield();
  }
  std::uint64_t index = first;
  for (const hsa_kernel_dispatch_packet_t &packet : packets) {
    // The packet processor may read a slot as soon as its first word is valid, so that goes last.
    const auto words = std::bit_cast<std::array<std::uint32_t, sizeof packet / 4>>(packet);
    auto *slot =
        static_cast<std::uint32_t *>(queue_->base_address) + index++ % queue_->size * words.size();
    std::copy(words.begin() + 1, words.end(), slot + 1);
    std::atomic_ref(*slot).store(words[0], std::memory_order_release);
  }
  library_.hsa_signal_store_screlease(queue_->doorbell_signal,
                                      static_cast<hsa_signal_value_t>(last));
  return {};
}

Result<std::shared_ptr<Timer>> Queue::timed(const std::function<Result<>()> &add_work) {
  if (!std::exchange(is_profiled_, true)) {
    GANGWAY_TRY(library_.hsa_amd_profiling_set_profiler_enabled(queue_, 1));
    GANGWAY_TRY(library_.hsa_amd_profiling_async_copy_enable(true));
  }
  auto timer = std::make_shared<KnownTime>();
  // An attendant may add work to another queue meanwhile.
  KnownTime *const outer = std::exchange(present_timer_, timer.get());
  Result<> added = add_work();
  present_timer_ = outer;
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
        library_.hsa_amd_profiling_get_dispatch_time(agent_, work.completion->handle, &ticks));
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
    return !work.is_kernel && library_.hsa_signal_load_relaxed(work.completion->handle) < 0;
  });
  lock.unlock();
  if (has_failed)
    fail(failed_copy());
}

/// True if the attendant found work.
bool Queue::attend() {
  std::unique_lock lock(mutex_);
  const auto kernel = std::ranges::find_if(in_flight_, &Work::is_kernel);
  Attendant *const attendant = kernel != in_flight_.end() ? kernel->attendant : nullptr;
  lock.unlock();
  Result<bool> served = attendant != nullptr ? attendant->poll() : false;
  if (!served)
    fail(std::move(served.error()));
  return served.value_or(false);
}

/// Returns when the signal is 0 or the queue has failed.
void Queue::await(hsa_signal_t signal) {
  using Clock = std::chrono::steady_clock;
  std::chrono::microseconds timeout = first_timeout;
  for (Clock::time_point checked = Clock::now(); !has_failed_;) {
    const hsa_signal_value_t value = library_.hsa_signal_wait_scacquire(
        signal, HSA_SIGNAL_CONDITION_LT, 1, ticks_per_second_ * timeout.count() / 1'000'000,
        HSA_WAIT_STATE_BLOCKED);
    if (value == 0) [[likely]]
      return;
    if (value < 0)
      return fail(failed_copy());
    timeout = attend() ? busy_timeout : std::min(2 * timeout, longest_timeout);
    if (Clock::now() - checked >= copy_check_interval) {
      check_copies();
      checked = Clock::now();
    }
  }
}

Result<> Queue::wait() {
  std::unique_lock lock(mutex_);
  if (in_flight_.empty())
    return outcome();
  Signal *const last = in_flight_.back().completion;
  ++last->users;
  lock.unlock();
  await(last->handle);
  lock.lock();
  --last->users;
  GANGWAY_TRY(outcome());
  // Another waiter may have been here first.
  if (const auto found = std::ranges::find(in_flight_, last, &Work::completion);
      found != in_flight_.end()) {
    for (const Work &work : std::span(in_flight_.begin(), found + 1))
      if (work.timer != nullptr) [[unlikely]]
        GANGWAY_TRY(read_times(work));
    std::for_each(in_flight_.begin(), found + 1, [&](const Work &work) { release(work); });
    in_flight_.erase(in_flight_.begin(), found + 1);
  }
  return {};
}

} // namespace gangway::hsa

#include "plugin/device/user_queues.hpp"

#include "plugin/os/job_queue.hpp"
#include "plugin/os/stack_snapshots.hpp"
#include "plugin/os/threads.hpp"
#include "plugin/process/fatal.hpp"

#include <algorithm>
#include <utility>

namespace gangway {
namespace {

/// Callbacks hold memory, so a queue that has this many is waited for.
constexpr std::size_t most_callbacks = 1024;

constexpr std::size_t largest_temporary = 64 << 10;

} // namespace

struct UserQueues::Queue {
  bool is_open = true;
  bool is_exposed = false;
  /// The native queue is the program's own, and synchronous work does not follow it.
  bool is_non_blocking = false;
  /// The back end's, from the first time that one is needed.
  std::optional<QueueHandle> handle;
  Ticket added = 0;
  Ticket finished = 0;
  std::deque<std::pair<Ticket, Callback>> callbacks;
  /// The kernels that were launched since the queue was last found idle.
  std::vector<const Kernel *> kernels;
  std::function<void(const Failure &)> on_failure;
  /// Where queues have threads, this holds all of Gangway's work, and a ticket is a job's number.
  JobQueue jobs;
};

UserQueues::UserQueues(DeviceContext &device, TransferEngine &transfers, Launcher &launcher)
    : device_(device), transfers_(transfers), launcher_(launcher),
      snapshots_(std::make_unique<StackSnapshots>()) {}
UserQueues::~UserQueues() = default;

Result<UserQueues::Queue *> UserQueues::open(std::function<void(const Failure &)> on_failure) {
  const std::scoped_lock lock(mutex_);
  const auto closed = std::ranges::find(queues_, false, &Queue::is_open);
  Queue &queue = closed != queues_.end() ? *closed : queues_.emplace_back();
  queue.is_open = true;
  queue.on_failure = std::move(on_failure);
  return &queue;
}

Result<> UserQueues::close(Queue &queue) {
  if (!device_.backend().is_reset())
    GANGWAY_TRY(wait(queue));
  const std::scoped_lock lock(mutex_);
  if (queue.handle)
    device_.backend().adopt(*queue.handle, nullptr);
  queue.is_open = queue.is_exposed = queue.is_non_blocking = false;
  return {};
}

Result<QueueHandle> UserQueues::handle_of(Queue &queue) {
  const std::scoped_lock lock(mutex_);
  if (!queue.handle) {
    queue.handle = GANGWAY_TRY(device_.on_backend(
        Step::launch, [](Backend &backend) { return backend.open_user_queue(); }));
    is_in_use_ = true;
  }
  return *queue.handle;
}

std::optional<QueueHandle> UserQueues::existing_handle(const Queue &queue) {
  const std::scoped_lock lock(mutex_);
  return queue.handle;
}

template <class AddWork>
Result<> UserQueues::add(Queue &queue, Step step, std::initializer_list<DeviceRange> touched,
                         AddWork add_work) {
  const QueueHandle handle = GANGWAY_TRY(handle_of(queue));
  const auto admit_and_add = [&](Backend &backend) -> Result<> {
    GANGWAY_TRY(transfers_.admit_outside_work({touched.begin(), touched.size()}));
    return add_work(backend, handle);
  };
  GANGWAY_TRY(device_.on_backend(step, admit_and_add));
  {
    const std::scoped_lock lock(mutex_);
    ++queue.added;
  }
  return device_.is_plain() ? wait(queue) : Result<>{};
}

Result<> UserQueues::add_job(Queue &queue, std::function<Result<>()> job) {
  const auto run_and_report = [&queue, job = std::move(job)] {
    try {
      Result<> result = job();
      if (!result && queue.on_failure)
        queue.on_failure(result.error());
      return result;
    } catch (const std::bad_alloc &) {
      fatal_exit(ExitMode::without_handlers, out_of_host_memory);
    }
  };
  is_in_use_ = true;
  const Ticket ticket = GANGWAY_TRY(queue.jobs.add(run_and_report));
  const std::scoped_lock lock(mutex_);
  queue.added = std::max(queue.added, ticket);
  return {};
}

/// GCC queues copies from and to temporaries, which may be gone once the construct has returned.
/// NVIDIA's driver is done with pageable memory by then, but does not promise that.
Result<bool> UserQueues::may_be_temporary(const void *memory) {
  if (!is_on_own_stack(memory))
    return false;
  return device_.on_backend(Step::copy,
                            [&](Backend &backend) { return backend.is_pageable(memory); });
}

Result<> UserQueues::upload_in_thread(Queue &queue, DevicePointer to, const void *from,
                                      std::size_t bytes) {
  if (bytes > largest_temporary || !GANGWAY_TRY(may_be_temporary(from)))
    return add_job(queue, [=, this] { return transfers_.upload(to, from, bytes); });
  const auto copy = snapshots_->add(from, bytes, true);
  return add_job(queue, [=, this] {
    const std::vector<std::byte> snapshot = snapshots_->snapshot(copy);
    snapshots_->remove(copy);
    return transfers_.upload(to, snapshot.empty() ? from : snapshot.data(), bytes);
  });
}

/// Any download may be to the stack of a thread that then takes a snapshot, so all are noted.
Result<> UserQueues::download_in_thread(Queue &queue, void *to, DevicePointer from,
                                        std::size_t bytes) {
  const bool wants_snapshot = bytes <= largest_temporary && GANGWAY_TRY(may_be_temporary(to));
  const auto copy = snapshots_->add(to, bytes, wants_snapshot);
  return add_job(queue, [=, this] {
    std::vector<std::byte> buffer = snapshots_->snapshot(copy);
    Result<> copied = transfers_.download(buffer.empty() ? to : buffer.data(), from, bytes);
    if (copied && !buffer.empty())
      snapshots_->deliver(copy, buffer);
    snapshots_->remove(copy);
    return copied;
  });
}

Result<> UserQueues::upload(Queue &queue, DevicePointer to, const void *from, std::size_t bytes) {
  if (bytes != 0 && has_threads())
    return upload_in_thread(queue, to, from, bytes);
  if (bytes == 0 || !device_.backend().can_run_ahead())
    return transfers_.upload(to, from, bytes);
  using Bytes = std::vector<std::byte>;
  std::unique_ptr<Bytes> copy;
  if (bytes <= largest_temporary && GANGWAY_TRY(may_be_temporary(from))) {
    const auto *const first = static_cast<const std::byte *>(from);
    copy = std::make_unique<Bytes>(first, first + bytes);
    from = copy->data();
  }
  GANGWAY_TRY(add(queue, Step::copy, {{to, bytes}}, [&](Backend &backend, QueueHandle handle) {
    return backend.queue_upload(handle, to, from, bytes);
  }));
  const auto discard = [](void *kept) { delete static_cast<Bytes *>(kept); };
  return copy != nullptr ? call_after(queue, {discard, copy.release()}) : Result<>{};
}

Result<> UserQueues::download(Queue &queue, void *to, DevicePointer from, std::size_t bytes) {
  if (bytes != 0 && has_threads())
    return download_in_thread(queue, to, from, bytes);
  if (bytes == 0 || !device_.backend().can_run_ahead())
    return transfers_.download(to, from, bytes);
  GANGWAY_TRY(add(queue, Step::copy, {{from, bytes}}, [&](Backend &backend, QueueHandle handle) {
    return backend.queue_download(handle, to, from, bytes);
  }));
  return GANGWAY_TRY(may_be_temporary(to)) ? wait(queue) : Result<>{};
}

Result<> UserQueues::copy(Queue &queue, DevicePointer to, DevicePointer from, std::size_t bytes) {
  if (bytes != 0 && has_threads())
    return add_job(queue, [=, this] { return transfers_.copy(to, from, bytes); });
  if (bytes == 0 || !device_.backend().can_run_ahead())
    return transfers_.copy(to, from, bytes);
  return add(queue, Step::copy, {{to, bytes}, {from, bytes}},
             [&](Backend &backend, QueueHandle handle) {
               return backend.queue_copy(handle, to, from, bytes);
             });
}

Result<> UserQueues::launch(Queue &queue, Kernel &kernel, const Launch &launch) {
  if (!device_.backend().can_run_ahead())
    return launcher_.run(kernel, launch);
  if (const std::scoped_lock lock(mutex_); std::ranges::count(queue.kernels, &kernel) == 0)
    queue.kernels.push_back(&kernel);
  return add(queue, Step::launch, {}, [&](Backend &, QueueHandle handle) {
    return launcher_.enqueue(handle, kernel, launch);
  });
}

Result<> UserQueues::launch_in_thread(Queue &queue, const Kernel &kernel,
                                      std::function<Result<>()> run) {
  return add_job(queue, [&kernel, run = std::move(run)] {
    Result<> result = run();
    // The device has named the kernels that a fault may be from.
    if (!result && result.error().cause != Cause::kernel_fault)
      result.error().kernel = kernel.name;
    return result;
  });
}

Result<> UserQueues::call_after(Queue &queue, Callback callback) {
  // Earlier callbacks give back memory, which a program that seldom waits would otherwise pile up.
  if (has_threads())
    note_finished(queue, GANGWAY_TRY(queue.jobs.finished()));
  std::unique_lock lock(mutex_);
  queue.callbacks.emplace_back(queue.added, callback);
  const bool is_full = queue.callbacks.size() >= most_callbacks;
  const bool is_due = queue.added == queue.finished && !queue.is_exposed;
  const Ticket finished = queue.finished;
  lock.unlock();
  if (is_due)
    note_finished(queue, finished);
  return is_full ? wait(queue) : Result<>{};
}

std::optional<Ticket> UserQueues::pending(const Queue &queue) {
  const std::scoped_lock lock(mutex_);
  return queue.is_exposed || queue.added != queue.finished ? std::optional(queue.added)
                                                           : std::nullopt;
}

Result<> UserQueues::order(Queue &first, Queue &second) {
  const std::optional<Ticket> ticket = pending(first);
  if (!ticket)
    return {};
  if (has_threads())
    return add_job(second, [&first, ticket] { return first.jobs.wait_for(*ticket); });
  const QueueHandle earlier = GANGWAY_TRY(handle_of(first));
  return add(second, Step::wait, {},
             [&](Backend &backend, QueueHandle later) { return backend.order(earlier, later); });
}

void UserQueues::run_callback(Callback callback) {
  std::vector<std::thread::id> &threads = device_.callback_threads;
  DeviceLock lock(device_.mutex);
  threads.push_back(std::this_thread::get_id());
  lock.unlock();
  callback.function(callback.argument);
  lock.lock();
  threads.erase(std::ranges::find(threads, std::this_thread::get_id()));
}

void UserQueues::note_finished(Queue &queue, Ticket ticket) {
  std::unique_lock lock(mutex_);
  queue.finished = std::max(queue.finished, ticket);
  if (queue.finished == queue.added)
    queue.kernels.clear();
  while (!queue.callbacks.empty() && queue.callbacks.front().first <= ticket) {
    const Callback callback = queue.callbacks.front().second;
    queue.callbacks.pop_front();
    lock.unlock();
    run_callback(callback);
    lock.lock();
  }
}

Result<bool> UserQueues::is_idle(Queue &queue) {
  const std::optional<Ticket> ticket = pending(queue);
  if (!ticket)
    return true;
  bool idle = !has_threads() || GANGWAY_TRY(queue.jobs.finished()) >= *ticket;
  if (const std::optional<QueueHandle> handle = existing_handle(queue); idle && handle)
    idle = GANGWAY_TRY(
        device_.on_backend(Step::wait, [&](Backend &backend) { return backend.is_idle(*handle); }));
  if (idle)
    note_finished(queue, *ticket);
  return idle;
}

Result<> UserQueues::wait(Queue &queue) {
  const std::optional<Ticket> ticket = pending(queue);
  if (!ticket)
    return {};
  if (has_threads())
    GANGWAY_TRY(queue.jobs.wait_for(*ticket));
  if (const std::optional<QueueHandle> handle = existing_handle(queue))
    GANGWAY_TRY(device_.on_backend(
        Step::wait, [&](Backend &backend) { return backend.wait(*handle, Wait::native_queue); }));
  note_finished(queue, *ticket);
  return {};
}

Result<> UserQueues::wait_for_all() {
  return !is_in_use_ || device_.backend().is_reset() ? Result<>{} : wait_for_each(true);
}

Result<> UserQueues::wait_for_each(bool all) {
  if (runs_callback())
    return {};
  std::unique_lock lock(mutex_);
  for (Queue &queue : queues_) {
    const bool is_awaited = all || (has_threads() ? queue.is_exposed : !queue.is_non_blocking);
    lock.unlock();
    if (is_awaited)
      GANGWAY_TRY(wait(queue));
    else
      GANGWAY_TRY(queue.jobs.finished());
    lock.lock();
  }
  return {};
}

Result<void *> UserQueues::expose(Queue &queue) {
  const QueueHandle handle = GANGWAY_TRY(handle_of(queue));
  const std::scoped_lock lock(mutex_);
  queue.is_exposed = true;
  return device_.backend().native_queue(handle);
}

Result<> UserQueues::adopt(Queue &queue, void *native) {
  GANGWAY_TRY(wait(queue));
  const QueueHandle handle = GANGWAY_TRY(handle_of(queue));
  const auto ask = [&](Backend &backend) { return backend.is_non_blocking(native); };
  const bool is_non_blocking = GANGWAY_TRY(device_.on_backend(Step::wait, ask));
  const std::scoped_lock lock(mutex_);
  queue.is_exposed = true;
  queue.is_non_blocking = is_non_blocking;
  device_.backend().adopt(handle, native);
  return {};
}

bool UserQueues::runs_callback() { return device_.runs_callback(DeviceLock(device_.mutex)); }

bool UserQueues::holds_callbacks() {
  const std::scoped_lock lock(mutex_);
  return std::ranges::any_of(queues_, [](const Queue &queue) { return !queue.callbacks.empty(); });
}

std::vector<std::string> UserQueues::kernel_names() {
  std::vector<std::string> names;
  const std::scoped_lock lock(mutex_);
  for (const Queue &queue : queues_)
    for (const Kernel *kernel : queue.kernels)
      if (std::ranges::count(names, kernel->name) == 0)
        names.push_back(kernel->name);
  return names;
}

} // namespace gangway

#include "plugin/device/user_queues.hpp"

#include "plugin/os/threads.hpp"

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
};

UserQueues::UserQueues(DeviceContext &device, TransferEngine &transfers, Launcher &launcher)
    : device_(device), transfers_(transfers), launcher_(launcher) {}
UserQueues::~UserQueues() = default;

Result<UserQueues::Queue *> UserQueues::open() {
  const std::scoped_lock lock(mutex_);
  const auto closed = std::ranges::find(queues_, false, &Queue::is_open);
  Queue &queue = closed != queues_.end() ? *closed : queues_.emplace_back();
  queue.is_open = true;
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

/// GCC queues copies from and to temporaries, which may be gone once the construct has returned.
/// NVIDIA's driver is done with pageable memory by then, but does not promise that.
Result<bool> UserQueues::may_be_temporary(const void *memory) {
  if (!is_on_own_stack(memory))
    return false;
  return device_.on_backend(Step::copy,
                            [&](Backend &backend) { return backend.is_pageable(memory); });
}

Result<> UserQueues::upload(Queue &queue, DevicePointer to, const void *from, std::size_t bytes) {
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
  if (bytes == 0 || !device_.backend().can_run_ahead())
    return transfers_.download(to, from, bytes);
  GANGWAY_TRY(add(queue, Step::copy, {{from, bytes}}, [&](Backend &backend, QueueHandle handle) {
    return backend.queue_download(handle, to, from, bytes);
  }));
  return GANGWAY_TRY(may_be_temporary(to)) ? wait(queue) : Result<>{};
}

Result<> UserQueues::copy(Queue &queue, DevicePointer to, DevicePointer from, std::size_t bytes) {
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

Result<> UserQueues::call_after(Queue &queue, Callback callback) {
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
  if (!pending(first))
    return {};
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
  const QueueHandle handle = GANGWAY_TRY(handle_of(queue));
  const bool idle = GANGWAY_TRY(
      device_.on_backend(Step::wait, [&](Backend &backend) { return backend.is_idle(handle); }));
  if (idle)
    note_finished(queue, *ticket);
  return idle;
}

Result<> UserQueues::wait(Queue &queue) {
  const std::optional<Ticket> ticket = pending(queue);
  if (!ticket)
    return {};
  const QueueHandle handle = GANGWAY_TRY(handle_of(queue));
  GANGWAY_TRY(device_.on_backend(
      Step::wait, [&](Backend &backend) { return backend.wait(handle, Wait::native_queue); }));
  note_finished(queue, *ticket);
  return {};
}

Result<> UserQueues::wait_for_all() {
  return !is_in_use_ || device_.backend().is_reset() ? Result<>{} : wait_for_each(true);
}

Result<> UserQueues::wait_for_each(bool non_blocking_too) {
  if (runs_callback())
    return {};
  std::unique_lock lock(mutex_);
  for (Queue &queue : queues_) {
    if (queue.is_non_blocking && !non_blocking_too)
      continue;
    lock.unlock();
    GANGWAY_TRY(wait(queue));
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

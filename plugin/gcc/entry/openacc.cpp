// OpenACC's launches, queues and properties. A null queue stands for synchronous work.
#include "plugin/gcc/acc_prof.hpp"
#include "plugin/gcc/entry/entry_point.hpp"
#include "plugin/gcc/libgomp/construct.hpp"
#include "plugin/os/forks.hpp"
#include "plugin/os/recycling.hpp"

namespace gangway::gcc {

struct AsyncQueue {
  GccDevice &target;
  UserQueues::Queue &queue;
};

namespace {

using Event = AccProfiler::Event;

/// The device's copy of a kernel's addresses. libgomp 12 leaves it to the plugin.
struct Addresses {
  GccDevice &target;
  recycling::Vector<const void *> words;
  DevicePointer copy = DevicePointer::null;

  std::size_t bytes() const { return std::span(words).size_bytes(); }
  static void discard(void *self) {
    const std::unique_ptr<Addresses> addresses(static_cast<Addresses *>(self));
    devices().perform(addresses->target, [&](GccDevice &target) {
      return target.device().allocator.release(addresses->copy);
    });
  }
};

NativeHandles handles() {
  auto *target = static_cast<GccDevice *>(
      devices().libgomp.attached_device != nullptr ? devices().libgomp.attached_device() : nullptr);
  return target != nullptr && target->is_open() ? target->device().backend().native()
                                                : NativeHandles{};
}

Result<> start(OutlinedRegion &outlined, DevicePointer addresses, Dimensions dimensions,
               AsyncQueue *queue, Region *region) {
  GccDevice &target = GccDevice::of(outlined);
  Device &device = target.device();
  if (queue == nullptr || !device.user_queues.has_threads())
    return target.abi().run_gangs(outlined, addresses, dimensions, [&](const Launch &launch) {
      return queue != nullptr ? device.user_queues.launch(queue->queue, outlined.kernel, launch)
                              : device.launcher.run(outlined.kernel, launch, region);
    });
  // A launch borrows its console until the kernel has ended, so the queue's thread makes all of it.
  const auto run = [&target, &outlined, addresses, dimensions] {
    return target.abi().run_gangs(outlined, addresses, dimensions, [&](Launch launch) {
      launch.in_background = true;
      return target.device().launcher.run(outlined.kernel, launch);
    });
  };
  return device.user_queues.launch_in_thread(queue->queue, outlined.kernel, run);
}

/// Ends the process from a queue's thread, since the program may never ask about the queue. Exit
/// handlers would wait for this very thread. A process that is already ending is left to that.
void end_for(GccDevice &target, const Failure &failure) {
  if (has_fatal_error())
    return;
  devices().perform_with_batch(target,
                               [&](GccDevice &) -> Result<> { return std::unexpected(failure); });
  fatal_exit(ExitMode::without_handlers);
}

Result<> launch(OutlinedRegion &outlined, DevicePointer addresses, const unsigned *asked,
                AsyncQueue *queue, Region *region = nullptr) {
  GccDevice &target = GccDevice::of(outlined);
  const auto chosen = [&](int index, unsigned fixed) {
    if (const unsigned given = fixed != 0 ? fixed : asked[index]; given != 0 || index == 2)
      return given;
    const auto user = devices().libgomp.default_dimension;
    return user != nullptr ? static_cast<unsigned>(std::max(user(index), 0)) : 0;
  };
  const Dimensions wanted{chosen(0, outlined.fixed.gangs), chosen(1, outlined.fixed.workers),
                          chosen(2, outlined.fixed.lanes)};
  const auto run = [&]() -> Result<> {
    const Dimensions dimensions = GANGWAY_TRY(target.abi().complete(outlined, wanted));
    AccProfiler profiler(target);
    profiler.kernel(Event::launch, outlined, dimensions);
    GANGWAY_TRY(start(outlined, addresses, dimensions, queue, region));
    profiler.kernel(Event::launched, outlined, dimensions);
    return {};
  };
  return Devices::run_region(outlined, run);
}

Result<> launch_with(Addresses addresses, OutlinedRegion &outlined, const unsigned *asked,
                     AsyncQueue *queue) {
  GccDevice &target = addresses.target;
  Device &device = target.device_for_data();
  // Tools expect no events for these from an AMD GPU, where they could be kernel arguments.
  AccProfiler profiler(target, target.info().vendor == Vendor::cuda);
  const void *words = addresses.words.data();
  const std::size_t bytes = addresses.bytes();
  const DevicePointer copy = addresses.copy = GANGWAY_TRY(device.allocator.allocate(bytes));
  profiler.data(Event::allocation, copy, bytes);
  profiler.data(Event::upload, copy, bytes, words);
  Region region;
  GANGWAY_TRY(queue != nullptr
                  ? target.device().user_queues.upload(queue->queue, copy, words, bytes)
                  : device.transfers.upload(copy, words, bytes, &region));
  profiler.data(Event::uploaded, copy, bytes, words);
  GANGWAY_TRY(launch(outlined, copy, asked, queue, &region));
  if (queue != nullptr)
    return target.device().user_queues.call_after(
        queue->queue,
        {Addresses::discard, std::make_unique<Addresses>(std::move(addresses)).release()});
  profiler.data(Event::release, copy);
  return device.allocator.release(copy);
}

} // namespace

GANGWAY_GCC_ENTRY(void *, openacc_create_thread_data)(int device) noexcept {
  devices().uses_openacc = true;
  if (Construct::current() != nullptr && Construct::current()->device != Construct::host)
    set_presence(Presence::inside);
  GccDevice &target = devices()[device];
  // The program's own calls to the vendor's libraries are meant for this device from now on.
  if (target.is_open())
    devices().perform(target, [](GccDevice &own) { return own.device().make_current(); });
  return &target;
}

GANGWAY_GCC_ENTRY(void, openacc_async_exec)(void *handle, std::size_t count, void **host_addresses,
                                            void **device_addresses, const unsigned *asked, void *,
                                            AsyncQueue *queue) noexcept {
  OutlinedRegion &outlined = *static_cast<OutlinedRegion *>(handle);
  devices().perform_or_end(GccDevice::of(outlined), [&](GccDevice &target) -> Result<> {
    const PresenceScope stay =
        queue == nullptr ? PresenceScope::for_kernel() : PresenceScope(presence());
    if (queue == nullptr)
      GANGWAY_TRY(target.device().user_queues.drain());
    if (devices().libgomp.release >= 13 || count == 0)
      return launch(outlined, count != 0 ? on_device(device_addresses) : DevicePointer::null, asked,
                    queue);
    Addresses addresses{target};
    for (std::size_t index = 0; index < count; ++index)
      addresses.words.push_back(device_addresses[index] != nullptr ? device_addresses[index]
                                                                   : host_addresses[index]);
    return launch_with(std::move(addresses), outlined, asked, queue);
  });
  Devices::yield_to_exit(GccDevice::of(outlined));
}

GANGWAY_GCC_ENTRY(void, openacc_exec)(void *handle, std::size_t count, void **host_addresses,
                                      void **device_addresses, const unsigned *asked,
                                      void *) noexcept {
  GANGWAY_GCC_NAME_FOR(GANGWAY_VENDOR, openacc_async_exec)(
      handle, count, host_addresses, device_addresses, asked, nullptr, nullptr);
}

/// A thread's data is its device, which stays.
GANGWAY_GCC_ENTRY(void, openacc_destroy_thread_data)(void *) noexcept {}

GANGWAY_GCC_ENTRY(AsyncQueue *, openacc_async_construct)(int device) noexcept {
  AsyncQueue *opened = nullptr;
  devices().perform(devices()[device], [&](GccDevice &target) -> Result<> {
    UserQueues::Queue *const queue =
        GANGWAY_TRY(target.device().user_queues.open(std::bind_front(end_for, std::ref(target))));
    opened = std::make_unique<AsyncQueue>(target, *queue).release();
    return {};
  });
  return opened;
}

/// False would add a second exit to a process that is already ending.
GANGWAY_GCC_ENTRY(bool, openacc_async_destruct)(AsyncQueue *queue) noexcept {
  if (!has_fatal_error() && !is_forked_child() &&
      !devices().perform(queue->target, [&](GccDevice &target) {
        return target.device().user_queues.close(queue->queue);
      }))
    return false;
  delete queue;
  return true;
}

/// libgomp takes the answer for a failure to mean that the work is done.
GANGWAY_GCC_ENTRY(int, openacc_async_test)(AsyncQueue *queue) noexcept {
  bool idle = false;
  const bool is_known = devices().perform(queue->target, [&](GccDevice &target) -> Result<> {
    idle = GANGWAY_TRY(target.device().user_queues.is_idle(queue->queue));
    return {};
  });
  // `acc_async_test_all` holds a lock that libgomp's exit handler takes.
  if (!is_known)
    fatal_exit(ExitMode::without_handlers);
  return idle ? 1 : 0;
}

/// Never false: some callers would exit, and hang, with a lock held that the exit handler takes.
GANGWAY_GCC_ENTRY(bool, openacc_async_synchronize)(AsyncQueue *queue) noexcept {
  if (!devices().perform(queue->target, [&](GccDevice &target) {
        return target.device().user_queues.wait(queue->queue);
      }))
    fatal_exit(ExitMode::without_handlers);
  return true;
}

GANGWAY_GCC_ENTRY(bool, openacc_async_serialize)(AsyncQueue *first, AsyncQueue *second) noexcept {
  return devices().perform(first->target, [&](GccDevice &target) {
    return target.device().user_queues.order(first->queue, second->queue);
  });
}

/// This may come under libgomp's lock, so after a failure the process ends at its next wait.
GANGWAY_GCC_ENTRY(void, openacc_async_queue_callback)(AsyncQueue *queue, void (*function)(void *),
                                                      void *argument) noexcept {
  devices().perform(queue->target, [&](GccDevice &target) {
    return target.device().user_queues.call_after(queue->queue, {function, argument});
  });
}

GANGWAY_GCC_ENTRY(bool, openacc_async_host2dev)(int, void *to, const void *from, std::size_t bytes,
                                                AsyncQueue *queue) noexcept {
  return devices().perform(queue->target, [&](GccDevice &target) -> Result<> {
    GANGWAY_TRY(target.check_addresses(to, from, bytes));
    return target.device().user_queues.upload(queue->queue, on_device(to), from, bytes);
  });
}

GANGWAY_GCC_ENTRY(bool, openacc_async_dev2host)(int, void *to, const void *from, std::size_t bytes,
                                                AsyncQueue *queue) noexcept {
  return devices().perform(queue->target, [&](GccDevice &target) -> Result<> {
    GANGWAY_TRY(target.check_addresses(from, to, bytes));
    return target.device().user_queues.download(queue->queue, to, on_device(from), bytes);
  });
}

GANGWAY_GCC_ENTRY(bool, openacc_async_dev2dev)(int, void *to, const void *from, std::size_t bytes,
                                               AsyncQueue *queue) noexcept {
  return devices().perform(queue->target, [&](GccDevice &target) {
    return target.device().user_queues.copy(queue->queue, on_device(to), on_device(from), bytes);
  });
}

/// libgomp's union of a number and a text is returned as one word is.
GANGWAY_GCC_ENTRY(std::uintptr_t, openacc_get_property)(int device, int which) noexcept {
  enum { memory = 1, free_memory, name = 0x10001, vendor, driver };
  const auto text = [](const char *words) { return reinterpret_cast<std::uintptr_t>(words); };
  std::uintptr_t value = 0;
  devices().perform_or_end(devices()[device], [&](GccDevice &target) -> Result<> {
    if (which == memory)
      value = target.info().memory_bytes;
    else if (which == free_memory)
      value = GANGWAY_TRY(target.device().allocator.available_bytes());
    else if (which == name) {
      const std::string &own = GANGWAY_TRY(target.identity())->name;
      value = text((own.empty() ? target.info().name : own).c_str());
    } else if (which == vendor)
      value = text(target.info().vendor == Vendor::cuda ? "Nvidia" : "AMD");
    else if (which == driver)
      value = text(GANGWAY_TRY(target.identity())->driver.c_str());
    return {};
  });
  return value;
}

GANGWAY_GCC_ENTRY(void *, openacc_cuda_get_current_device)() noexcept { return handles().device; }
GANGWAY_GCC_ENTRY(void *, openacc_cuda_get_current_context)() noexcept { return handles().context; }

GANGWAY_GCC_ENTRY(void *, openacc_cuda_get_stream)(AsyncQueue *queue) noexcept {
  void *native = nullptr;
  devices().perform_or_end(queue->target, [&](GccDevice &target) -> Result<> {
    native = GANGWAY_TRY(target.device().user_queues.expose(queue->queue));
    return {};
  });
  return native;
}

GANGWAY_GCC_ENTRY(int, openacc_cuda_set_stream)(AsyncQueue *queue, void *native) noexcept {
  return devices().perform(queue->target,
                           [&](GccDevice &target) {
                             return target.device().user_queues.adopt(queue->queue, native);
                           })
             ? 1
             : 0;
}

} // namespace gangway::gcc

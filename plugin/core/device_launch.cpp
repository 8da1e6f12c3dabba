// A Device's regions and launches.
#include "plugin/core/device.hpp"

#include <bit>
#include <utility>

namespace gangway {

Device::Region &Device::this_threads_region() {
  thread_local Region region;
  return region;
}

void Device::begin_region() { this_threads_region() = {.device = this}; }

void Device::expect_download(DeviceRange range) {
  if (is_preparing_region())
    this_threads_region().block = range;
}

void Device::end_region() { this_threads_region() = {}; }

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

Result<> Device::launch_and_wait(Kernel &kernel, Launch &launch) {
  if (launch.scratch_bytes > scratch_.size) {
    GANGWAY_TRY(release_scratch());
    scratch_ = GANGWAY_TRY(
        allocate_from_driver(launch.scratch_bytes, launch.scratch_bytes,
                             {.step = Step::launch, .can_shrink = launch.can_shrink}, true));
  }
  for (unsigned bits = launch.scratch_arguments; bits != 0; bits &= bits - 1)
    launch.arguments.at(std::countr_zero(bits)) += address_of(scratch_.start);
  if (launch.attendant != nullptr)
    launch.attendant->before_launch();

  Region &region = this_threads_region();
  const DeviceRange block = is_preparing_region() ? region.block : DeviceRange{};
  const bool wants_copy = block.size != 0 && block.size <= largest_read_ahead &&
                          kernel.read_ahead_credit.load(std::memory_order_relaxed) > 0;
  Lock lock(mutex_);
  if (wants_copy)
    GANGWAY_TRY(pin_buffers());
  const Ticket ticket = ++last_write_;
  // On record before it can fail, since any thread's call may be the one that learns of that.
  running_ = &kernel;
  if (Result<> queued = backend_->queue_launch(
          kernel.facts.handle, launch.shape,
          std::as_bytes(
              launch.argument_count != 0
                  ? std::span<const std::uint64_t>(launch.arguments).first(launch.argument_count)
                  : launch.other_arguments),
          launch.attendant);
      !queued) {
    running_ = nullptr;
    return queued;
  }
  std::optional<Ticket> copy_follows;
  if (wants_copy && read_ahead_buffer_ != nullptr) {
    kernel.read_ahead_credit.fetch_sub(1, std::memory_order_relaxed);
    const Result<> queued = judge_.attempt({.step = Step::copy, .optional = true}, [&] {
      return backend_->queue_download(read_ahead_buffer_, block.start, block.size);
    });
    GANGWAY_TRY(unless_excused(queued));
    if (queued)
      copy_follows = ticket;
  }
  Result<> ended = wait(lock);
  lock.unlock();
  // Even after a fault, since what the kernel said last may explain it.
  if (launch.attendant != nullptr)
    if (Result<bool> polled = launch.attendant->poll(); !polled)
      return std::unexpected(std::move(polled.error()));
  GANGWAY_TRY(std::move(ended));
  region = block.size != 0 ? Region{this, block, &kernel, copy_follows} : Region{};
  if (Result<> released = plain_ ? release_scratch() : Result<>{}; !released)
    return without_retry(std::move(released.error()), {.step = Step::launch});
  return {};
}

Result<> Device::run(Kernel &kernel, Launch launch) {
  const Lock kernel_lock(kernel_mutex_);
  if (closed_) [[unlikely]]
    return refuse(Step::launch, "the process is exiting, and the device is closed",
                  "let all target regions finish before the program ends");
  Result<> result = attached({.step = Step::launch, .can_shrink = launch.can_shrink},
                             [&] { return launch_and_wait(kernel, launch); });
  running_ = nullptr;
  return result;
}

} // namespace gangway

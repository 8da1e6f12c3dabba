#include "plugin/device/large_copies.hpp"

#include "plugin/os/log.hpp"

#include <fmt/core.h>

#include <bit>
#include <chrono>
#include <utility>

namespace gangway {
namespace {

using profile::Direction;

constexpr std::size_t least_parts = 4;

int size_class(std::size_t bytes) {
  return std::min(static_cast<int>(std::bit_width(bytes / LargeCopies::smallest)), 4) - 1;
}

} // namespace

Result<> LargeCopies::upload(QueueHandle queue, DevicePointer to, const void *from,
                             std::size_t bytes) {
  return copy(
      {Direction::up, queue, to, static_cast<std::byte *>(const_cast<void *>(from)), bytes});
}

Result<> LargeCopies::download(QueueHandle queue, void *to, DevicePointer from, std::size_t bytes) {
  return copy({Direction::down, queue, from, static_cast<std::byte *>(to), bytes});
}

Result<> LargeCopies::queue(const Copy &copy, std::byte *host) {
  Backend &backend = device_.backend();
  return copy.direction == Direction::up
             ? backend.queue_upload(copy.queue, copy.device, host, copy.bytes)
             : backend.queue_download(copy.queue, host, copy.device, copy.bytes);
}

Result<bool> LargeCopies::has_slots(std::size_t bytes) {
  bytes_asked_for_ += bytes;
  if (slots_ != nullptr || bytes_asked_for_ < bytes_before_set_up)
    return slots_ != nullptr;
  threads_ = ParallelCopy::of_process();
  if (threads_ == nullptr) {
    log(LogLevel::info, "large copies go to the driver: the process has only one core to itself");
    has_given_up_ = true;
    return false;
  }
  slots_ = GANGWAY_TRY(
      unless_ignored(device_.errors().attempt({.step = Step::allocate, .optional = true}, [&] {
        return device_.backend().allocate_host(2 * slot_bytes, HostMemory::pinned);
      })));
  has_given_up_ = slots_ == nullptr;
  return slots_ != nullptr;
}

Result<> LargeCopies::release_slots() {
  const std::scoped_lock lock(mutex_);
  std::byte *const slots = std::exchange(slots_, nullptr);
  return slots != nullptr ? device_.backend().release_host(slots, HostMemory::pinned) : Result<>{};
}

Result<> LargeCopies::stage_upload(const Copy &copy, std::size_t step, Stores stores) {
  for (std::size_t done = 0; done < copy.bytes; done += step) {
    const Copy part = copy.part(done, step);
    std::byte *const slot = slots_ + done / step % 2 * slot_bytes;
    threads_->copy(slot, part.host, part.bytes, stores);
    // This frees the other slot for the next part.
    if (done != 0)
      GANGWAY_TRY(queues_.wait(copy.queue));
    GANGWAY_TRY(queue(part, slot));
  }
  return queues_.wait(copy.queue);
}

Result<> LargeCopies::stage_download(const Copy &copy, std::size_t step, Stores stores) {
  const auto slot_for = [&](std::size_t offset) { return slots_ + offset / step % 2 * slot_bytes; };
  GANGWAY_TRY(queue(copy.part(0, step), slot_for(0)));
  for (std::size_t done = 0; done < copy.bytes; done += step) {
    GANGWAY_TRY(queues_.wait(copy.queue));
    if (const std::size_t next = done + step; next < copy.bytes)
      GANGWAY_TRY(queue(copy.part(next, step), slot_for(next)));
    const Copy part = copy.part(done, step);
    threads_->copy(part.host, slot_for(done), part.bytes, stores);
  }
  return {};
}

Result<double> LargeCopies::run(const Copy &copy, CopyRoute route) {
  const auto start = std::chrono::steady_clock::now();
  if (route == CopyRoute::driver) {
    GANGWAY_TRY(queue(copy, copy.host));
    GANGWAY_TRY(queues_.wait(copy.queue));
  } else {
    // Nothing overlaps the first part or the last, so a short copy gets small ones. A trial's third
    // has as many as a whole copy, so that it can't hide what each part costs.
    constexpr std::size_t page = 4096;
    const std::size_t step = std::min((copy.bytes / least_parts / page + 1) * page, slot_bytes);
    const Stores stores = route == CopyRoute::staged ? Stores::cached : Stores::non_temporal;
    GANGWAY_TRY(copy.direction == Direction::up ? stage_upload(copy, step, stores)
                                                : stage_download(copy, step, stores));
  }
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

Result<> LargeCopies::run_trial(const Copy &copy, Calibration &calibration) {
  const std::size_t step = copy.bytes / Calibration::routes + 1;
  Calibration::Rates rates{};
  for (int third = 0; third < Calibration::routes; ++third) {
    const Copy part = copy.part(third * step, step);
    const CopyRoute route = calibration.route_for_third(third);
    const double seconds = GANGWAY_TRY(run(part, route));
    rates[static_cast<int>(route)] = static_cast<double>(part.bytes) / std::max(seconds, 1e-9);
  }
  calibration.record_trial(rates);
  return {};
}

void LargeCopies::log_verdict(const Copy &copy, const Calibration &calibration) const {
  const auto gigabytes = [&](CopyRoute route) { return calibration.rate(route) / 1e9; };
  log(LogLevel::info,
      fmt::format("{} from {} MiB {}: {:.1f} GB/s by the driver, and by {} threads {:.1f}, or "
                  "{:.1f} with non-temporal stores",
                  copy.direction == Direction::up ? "uploads" : "downloads",
                  smallest << size_class(copy.bytes) >> 20,
                  calibration.verdict() == CopyRoute::driver ? "go to the driver" : "are staged",
                  gigabytes(CopyRoute::driver), threads_->threads(), gigabytes(CopyRoute::staged),
                  gigabytes(CopyRoute::staged_non_temporal)));
}

Result<> LargeCopies::copy(const Copy &whole) {
  std::unique_lock lock(mutex_, std::try_to_lock);
  const auto leave_to_driver = [&](const Copy &rest) {
    if (lock)
      lock.unlock();
    return queue(rest, rest.host);
  };
  if (!lock || has_given_up_)
    return leave_to_driver(whole);
  Calibration &calibration =
      calibrations_[static_cast<int>(whole.direction)][size_class(whole.bytes)];
  const auto prefers_driver = [&] {
    return !calibration.is_on_trial() && calibration.verdict() == CopyRoute::driver;
  };
  if (prefers_driver()) {
    calibration.record(whole.bytes, 0);
    return leave_to_driver(whole);
  }
  if (!GANGWAY_TRY(device_.backend().is_pageable(whole.host)) ||
      !GANGWAY_TRY(has_slots(whole.bytes)))
    return leave_to_driver(whole);

  // Earlier work in the queue is no part of the time.
  GANGWAY_TRY(queues_.wait(whole.queue));
  Copy rest = whole;
  while (rest.bytes != 0 && calibration.is_on_trial()) {
    const Copy part = rest.part(0, rest.bytes >= 2 * trial_bytes ? trial_bytes : rest.bytes);
    GANGWAY_TRY(run_trial(part, calibration));
    rest = rest.part(part.bytes, rest.bytes);
    if (!calibration.is_on_trial())
      log_verdict(whole, calibration);
  }
  if (rest.bytes == 0)
    return {};
  if (prefers_driver())
    return leave_to_driver(rest);
  calibration.record(rest.bytes, GANGWAY_TRY(run(rest, calibration.verdict())));
  return {};
}

} // namespace gangway

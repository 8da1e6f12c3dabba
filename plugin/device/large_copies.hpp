#pragma once

#include "plugin/device/calibration.hpp"
#include "plugin/device/queue_pool.hpp"
#include "plugin/os/parallel_copy.hpp"

namespace gangway {

/// One device's large copies of pageable memory. A driver moves such memory with one thread, at a
/// fraction of the link's rate. Here several threads fill or empty one pinned slot while the GPU
/// copies the other, wherever a Calibration finds that faster. Only the calling thread calls the
/// driver. Owned by the TransferEngine. Thread-safe: while one thread has the slots, other threads'
/// copies go to the driver.
class LargeCopies {
public:
  static constexpr std::size_t smallest = 4 << 20;
  static constexpr std::size_t slot_bytes = 8 << 20;
  /// Pinning the slots takes milliseconds, so it is put off until this much has been asked for.
  static constexpr std::uint64_t bytes_before_set_up = 64 << 20;
  /// A trial takes at most this much of a copy.
  static constexpr std::size_t trial_bytes = 48 << 20;

  LargeCopies(DeviceContext &device, QueuePool &queues) : device_(device), queues_(queues) {}

  /// Call these attached, and without the device's lock. The queue must be waited for afterwards.
  Result<> upload(QueueHandle queue, DevicePointer to, const void *from, std::size_t bytes);
  Result<> download(QueueHandle queue, void *to, DevicePointer from, std::size_t bytes);
  /// Gives the slots back to the driver. Call it attached.
  Result<> release_slots();

private:
  struct Copy {
    profile::Direction direction;
    QueueHandle queue;
    DevicePointer device;
    std::byte *host;
    std::size_t bytes;

    /// At most `size` bytes, from an offset.
    Copy part(std::size_t offset, std::size_t size) const {
      return {direction, queue, device + offset, host + offset, std::min(size, bytes - offset)};
    }
  };

  Result<> copy(const Copy &whole);
  Result<bool> has_slots(std::size_t bytes);
  /// Queues a copy between its device's side and `host`.
  Result<> queue(const Copy &copy, std::byte *host);
  /// Finishes the copy, and gives the seconds that it took.
  Result<double> run(const Copy &copy, CopyRoute route);
  Result<> run_trial(const Copy &copy, Calibration &calibration);
  Result<> stage_upload(const Copy &copy, std::size_t step, Stores stores);
  Result<> stage_download(const Copy &copy, std::size_t step, Stores stores);
  void log_verdict(const Copy &copy, const Calibration &calibration) const;

  DeviceContext &device_;
  QueuePool &queues_;
  /// Guards what follows, and is held throughout a copy that may use the slots.
  std::mutex mutex_;
  std::uint64_t bytes_asked_for_ = 0;
  bool has_given_up_ = false;
  ParallelCopy *threads_ = nullptr;
  /// Two slots, one after the other.
  std::byte *slots_ = nullptr;
  /// By direction, and for sizes from 4, 8, 16 and 32 MiB.
  std::array<std::array<Calibration, 4>, 2> calibrations_;
};

} // namespace gangway

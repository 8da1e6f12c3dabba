#pragma once

#include "plugin/device/device.hpp"

namespace gangway::gcc {

class Construct;
class GccDevice;

/// The small copies and the releases that libgomp has asked for within one directive, and that have
/// yet to be made. libgomp asks for each by itself; made together, they share one wait. The batch
/// is flushed before the plugin does anything else on its device, and before any construct on it
/// returns, so no thread can find a mapping whose copy is still to come. Owned by a GccDevice.
/// Thread-safe.
class CopyBatch {
public:
  explicit CopyBatch(GccDevice &target) : target_(target) {}

  /// Each of these either adds to the batch, or flushes it and does the work.
  Result<> upload(DevicePointer to, const void *from, std::size_t bytes);
  Result<> download(void *to, DevicePointer from, std::size_t bytes);
  Result<> release(DevicePointer block);

  Result<> flush() { return is_empty() ? Result<>{} : flush_unless({}); }
  /// An allocation must follow downloads and releases, but not its own construct's uploads.
  Result<> flush_for_allocation() { return is_empty() ? Result<>{} : flush_unless(Work::uploads); }

  bool is_empty() const { return owner_ == nullptr; }
  bool belongs_to(const Construct &construct) const { return owner_ == &construct; }
  /// Whether any device's batch holds work.
  static bool any_is_open() { return open_batches != 0; }

private:
  enum class Work { none, uploads, downloads };

  Construct *batching_construct(Work work) const;
  Result<bool> may_read_now(const void *from, bool is_attached) const;
  Result<> flush_unless(Work kept);
  /// These three need the lock.
  Result<> open_for(Construct &construct, Work work);
  Result<> flush_locked();
  Result<> make_copies(Region *region);

  static inline std::atomic<int> open_batches{0};

  GccDevice &target_;
  /// Held throughout a flush, so that other threads wait for it.
  std::mutex mutex_;
  /// Null while the batch is empty. It stays set until a flush has ended.
  std::atomic<Construct *> owner_{nullptr};
  Work work_ = Work::none;
  std::optional<Failure> failure_;
  std::vector<Upload> uploads_;
  /// The uploads' bytes, since most sources are libgomp's temporaries.
  std::vector<std::byte> upload_bytes_;
  /// The page in which the last of those sources began.
  std::atomic<std::uintptr_t> last_source_page_{0};
  std::vector<Download> downloads_;
  /// They follow the downloads.
  std::vector<DevicePointer> releases_;
};

} // namespace gangway::gcc

// The TransferEngine's batches: many small copies that go through one buffer, with one wait.
#include "plugin/device/transfer_engine.hpp"

#include "plugin/os/recycling.hpp"

#include <cstring>
#include <utility>

namespace gangway {
namespace {

/// Downloading this much that nobody wants takes less time than a call for another copy.
constexpr std::size_t widest_gap = 16 << 10;

/// The copies that the driver gets for a batch, and where each piece lies in the batch's buffer.
class Layout {
public:
  struct Copy {
    DeviceRange device;
    std::size_t offset;
  };

  Layout(MemoryPool &pool, std::size_t gap, std::size_t pieces) : pool_(pool), gap_(gap) {
    offsets_.reserve(pieces);
  }

  /// False, with nothing done, if the buffer has no room for the piece.
  bool add(DevicePointer start, std::size_t bytes) {
    const bool joins = joins_last(start, bytes);
    // The drivers' copy engines are fastest from aligned memory.
    const Copy copy = joins ? copies_.back() : Copy{{start, 0}, (size() + 15) / 16 * 16};
    const std::size_t within = address_of(start) - address_of(copy.device.start);
    if (copy.offset + within + bytes > TransferEngine::batch_capacity)
      return false;
    if (!joins) {
      copies_.push_back(copy);
      block_ = pool_.find(start).value_or(DeviceRange{});
    }
    copies_.back().device.size = std::max(copy.device.size, within + bytes);
    offsets_.push_back(copy.offset + within);
    return true;
  }

  /// Whether the piece is known to lie in a live block, and so needs no check.
  bool is_in_last_block(DevicePointer start, std::size_t bytes) const {
    return block_.size != 0 && block_.holds(start, bytes);
  }
  std::size_t size() const {
    return copies_.empty() ? 0 : copies_.back().offset + copies_.back().device.size;
  }
  std::span<const Copy> copies() const { return copies_; }
  std::span<const std::size_t> offsets() const { return offsets_; }

private:
  /// One copy can't span two of the driver's allocations, even if they touch.
  bool joins_last(DevicePointer start, std::size_t bytes) const {
    if (!is_in_last_block(start, bytes))
      return false;
    const DeviceRange &last = copies_.back().device;
    return address_of(start) - address_of(last.start) <= last.size + gap_;
  }

  MemoryPool &pool_;
  const std::size_t gap_;
  /// The pool's block that holds the last copy. Empty for other memory.
  DeviceRange block_;
  recycling::Vector<Copy> copies_;
  recycling::Vector<std::size_t> offsets_;
};

void gather(std::span<const Upload> pieces, const Layout &layout, std::byte *buffer) {
  for (std::size_t index = 0; index < pieces.size(); ++index)
    std::memcpy(buffer + layout.offsets()[index], pieces[index].from, pieces[index].bytes);
}

/// Tells the kernel's next launch which part of its block is worth reading ahead: the one that
/// holds these small pieces, unless that is mostly gaps.
void note_results(const Region &region, std::span<const Download> pieces) {
  const DeviceRange block = region.results;
  std::size_t first = block.size;
  std::size_t last = 0;
  std::size_t wanted = 0;
  for (const Download &piece : pieces)
    if (piece.bytes <= TransferEngine::largest_in_batch && block.holds(piece.from, piece.bytes)) {
      const std::size_t offset = address_of(piece.from) - address_of(block.start);
      first = std::min(first, offset);
      last = std::max(last, offset + piece.bytes);
      wanted += piece.bytes;
    }
  const std::size_t most = std::clamp(2 * wanted, TransferEngine::largest_read_ahead,
                                      TransferEngine::largest_batch_read_ahead);
  const bool is_worth_it = wanted != 0 && last - first <= most;
  region.kernel->last_results = {block.size, first, is_worth_it ? last - first : 0};
}

} // namespace

/// The pinned buffer for a batch, or ordinary memory while another thread has that. It is made and
/// destroyed with the device's lock held.
class TransferEngine::BatchBuffer {
public:
  BatchBuffer(TransferEngine &engine, std::size_t bytes)
      : engine_(engine), pinned_(std::exchange(engine.batch_buffer_, nullptr)),
        pageable_(pinned_ == nullptr ? bytes : 0) {}
  BatchBuffer(const BatchBuffer &) = delete;
  BatchBuffer &operator=(const BatchBuffer &) = delete;
  ~BatchBuffer() {
    if (pinned_ != nullptr)
      engine_.batch_buffer_ = pinned_;
  }

  std::byte *data() { return pinned_ != nullptr ? pinned_ : pageable_.data(); }

private:
  TransferEngine &engine_;
  std::byte *const pinned_;
  recycling::Vector<std::byte> pageable_;
};

Result<> TransferEngine::upload(std::span<const Upload> pieces, Region *region) {
  while (!pieces.empty()) {
    std::size_t count = 0;
    for (std::size_t room = device_.is_plain() ? 0 : batch_capacity; count < pieces.size();
         ++count) {
      const std::size_t bytes = pieces[count].bytes;
      if (bytes == 0 || bytes > largest_in_batch || bytes + 15 > room)
        break;
      room -= bytes + 15;
    }
    GANGWAY_TRY(count > 1 ? upload_batch(pieces.first(count), region)
                          : upload(pieces[0].to, pieces[0].from, pieces[0].bytes, region));
    pieces = pieces.subspan(std::max<std::size_t>(count, 1));
  }
  return {};
}

Result<> TransferEngine::upload_batch(std::span<const Upload> pieces, Region *region) {
  return device_.attached({.step = Step::copy}, [&]() -> Result<> {
    DeviceLock lock(device_.mutex);
    MemoryPool &pool = allocator_.pool(lock);
    Layout layout(pool, 0, pieces.size());
    for (const Upload &piece : pieces) {
      if (!layout.is_in_last_block(piece.to, piece.bytes))
        GANGWAY_TRY(allocator_.check_range(lock, piece.to, piece.bytes));
      layout.add(piece.to, piece.bytes);
    }
    const auto queue_all = [&](QueueHandle handle, std::byte *buffer) -> Result<> {
      gather(pieces, layout, buffer);
      for (const auto &[range, offset] : layout.copies())
        GANGWAY_TRY(
            device_.backend().queue_upload(handle, range.start, buffer + offset, range.size));
      return {};
    };
    GANGWAY_TRY(need_buffers());
    QueuePool::Queue &queue = *GANGWAY_TRY(queues_.queue_for_copy());
    ++last_write_;
    if (precedes_kernel(region)) {
      for (const Layout::Copy &copy : layout.copies())
        region->bytes_uploaded += copy.device.size;
      if (std::byte *room = staging_.take(layout.size(), last_write_, queues_.finished())) {
        for (const Layout::Copy &copy : layout.copies())
          pool.last_upload(copy.device.start) = last_write_;
        queues_.note_in_flight(queue, last_write_);
        return queue_all(queue.handle, room);
      }
    }
    BatchBuffer buffer(*this, layout.size());
    return queues_.finish(lock, queue,
                          [&](QueueHandle handle) { return queue_all(handle, buffer.data()); });
  });
}

Result<> TransferEngine::download(std::span<const Download> pieces, const Region *region) {
  if (pieces.empty())
    return {};
  recycling::Vector<Download> rest;
  rest.reserve(pieces.size());
  {
    const DeviceLock lock(device_.mutex);
    if (region != nullptr && region->kernel != nullptr)
      note_results(*region, pieces);
    for (const Download &piece : pieces)
      if (piece.bytes != 0 && !serve_from_read_ahead(lock, piece, region))
        rest.push_back(piece);
  }
  const auto goes_alone = [&](const Download &piece) {
    return device_.is_plain() || piece.bytes > largest_in_batch;
  };
  for (const Download &piece : rest)
    if (goes_alone(piece))
      GANGWAY_TRY(download(piece.to, piece.from, piece.bytes, region));
  std::erase_if(rest, goes_alone);
  if (rest.size() == 1)
    return download(rest[0].to, rest[0].from, rest[0].bytes, region);
  if (!std::ranges::is_sorted(rest, {}, &Download::from))
    std::ranges::sort(rest, {}, &Download::from);
  for (std::span<const Download> next = rest; !next.empty();)
    next = next.subspan(GANGWAY_TRY(download_batch(next, region)));
  return {};
}

Result<std::size_t> TransferEngine::download_batch(std::span<const Download> pieces,
                                                   const Region *region) {
  return device_.attached({.step = Step::copy}, [&]() -> Result<std::size_t> {
    DeviceLock lock(device_.mutex);
    Layout layout(allocator_.pool(lock), widest_gap, pieces.size());
    for (const Download &piece : pieces) {
      if (!layout.is_in_last_block(piece.from, piece.bytes))
        GANGWAY_TRY(allocator_.check_range(lock, piece.from, piece.bytes));
      if (!layout.add(piece.from, piece.bytes))
        break;
    }
    GANGWAY_TRY(need_buffers());
    QueuePool::Queue &queue = *GANGWAY_TRY(queues_.queue_for_copy());
    BatchBuffer buffer(*this, layout.size());
    std::size_t bytes = 0;
    const auto queue_all = [&](QueueHandle handle) -> Result<> {
      for (const auto &[range, offset] : layout.copies()) {
        GANGWAY_TRY(device_.backend().queue_download(handle, buffer.data() + offset, range.start,
                                                     range.size));
        bytes += range.size;
      }
      return {};
    };
    const std::span<const std::size_t> offsets = layout.offsets();
    GANGWAY_TRY(queues_.finish(lock, queue, queue_all, [&] {
      for (std::size_t index = 0; index < offsets.size(); ++index)
        std::memcpy(pieces[index].to, buffer.data() + offsets[index], pieces[index].bytes);
      if (region != nullptr && region->kernel != nullptr)
        device_.count_region_bytes(*region->kernel, profile::Direction::down, bytes);
    }));
    return offsets.size();
  });
}

} // namespace gangway

#include "plugin/gcc/copy_batch.hpp"

#include "plugin/gcc/acc_prof.hpp"
#include "plugin/gcc/libgomp/construct.hpp"
#include "plugin/profile/recorder.hpp"

#include <utility>

namespace gangway::gcc {
namespace {

/// Bounds the lists, for a directive with very many items.
constexpr std::size_t most_pieces = 4096;

/// The kinds `to` and `force_to`.
bool is_upload(unsigned map_kind) { return (map_kind & 0x7f) == 1; }

std::uintptr_t page_of(const void *memory) {
  return reinterpret_cast<std::uintptr_t>(memory) / 4096;
}

} // namespace

/// The calling thread's construct, if libgomp needs the result of such work only when that returns.
Construct *CopyBatch::batching_construct(Work work) const {
  Construct *const construct = Construct::current();
  if (construct == nullptr || !construct->is_directive || target_.device().is_plain())
    return nullptr;
  if (construct->kind == Kind::region && !construct->is_openacc) {
    // Its uploads stay in flight anyway, and its kernel may ask for copies while it runs.
    const Region *const region = Construct::current_region(target_.device());
    return region != nullptr && region->kernel != nullptr ? construct : nullptr;
  }
  // While it waits for its dependences, libgomp runs other tasks, and reports them complete.
  if (construct->has_dependences || construct->addresses.size() == 1 ||
      construct->kind == Kind::wait || construct->kind == Kind::other)
    return nullptr;
  if (!construct->is_openacc)
    return construct;
  // Between its copies, `acc update device` changes the host's pointers for a moment.
  if (work == Work::downloads && construct->kind == Kind::update &&
      std::ranges::any_of(construct->map_kinds, is_upload))
    return nullptr;
  return target_.device().user_queues.runs_callback() || AccProfiler(target_).is_watched()
             ? nullptr
             : construct;
}

/// A library's stream may have yet to write a pinned source, and the default stream follows it. On
/// HSA, GCC's plugin also takes a source that is on the device.
Result<bool> CopyBatch::may_read_now(const void *from, bool is_attached) const {
  Device &device = target_.device();
  // No page is partly a device's.
  if (is_attached && target_.info().vendor == Vendor::hsa && page_of(from) == last_source_page_)
    return true;
  const auto ask = [&] { return device.backend().is_pageable(from); };
  return is_attached ? device.errors().attempt({.step = Step::copy}, ask)
                     : device.attached({.step = Step::copy}, ask);
}

Result<> CopyBatch::open_for(Construct &construct, Work work) {
  if (owner_ != &construct || work_ != work ||
      uploads_.size() + downloads_.size() + releases_.size() >= most_pieces)
    GANGWAY_TRY(flush_locked());
  if (is_empty()) {
    ++open_batches;
    owner_ = &construct;
    work_ = work;
  }
  return {};
}

Result<> CopyBatch::upload(DevicePointer to, const void *from, std::size_t bytes) {
  Construct *const construct = bytes != 0 && bytes <= TransferEngine::largest_in_batch
                                   ? batching_construct(Work::uploads)
                                   : nullptr;
  if (construct == nullptr || !GANGWAY_TRY(may_read_now(from, owner_ == construct))) {
    GANGWAY_TRY(flush());
    profile::note_item(target_.number(), profile::Direction::up, from, bytes);
    return target_.device().transfers.upload(to, from, bytes,
                                             Construct::current_region(target_.device()));
  }
  const std::scoped_lock lock(mutex_);
  if (upload_bytes_.size() + bytes > TransferEngine::batch_capacity)
    GANGWAY_TRY(flush_locked());
  GANGWAY_TRY(open_for(*construct, Work::uploads));
  profile::note_item(target_.number(), profile::Direction::up, from, bytes);
  const auto *const first = static_cast<const std::byte *>(from);
  upload_bytes_.insert(upload_bytes_.end(), first, first + bytes);
  uploads_.push_back({to, nullptr, bytes});
  last_source_page_ = page_of(from);
  return {};
}

Result<> CopyBatch::download(void *to, DevicePointer from, std::size_t bytes) {
  Construct *const construct =
      bytes <= TransferEngine::largest_in_batch ? batching_construct(Work::downloads) : nullptr;
  if (construct == nullptr) {
    GANGWAY_TRY(flush());
    GANGWAY_TRY(target_.device().transfers.download(to, from, bytes,
                                                    Construct::current_region(target_.device())));
    profile::note_item(target_.number(), profile::Direction::down, to, bytes);
    return {};
  }
  const std::scoped_lock lock(mutex_);
  GANGWAY_TRY(open_for(*construct, Work::downloads));
  downloads_.push_back({to, from, bytes});
  return {};
}

Result<> CopyBatch::release(DevicePointer block) {
  Region *const region = Construct::current_region(target_.device());
  // A region's own block is released with no wait.
  Construct *const construct = block != DevicePointer::null && (region == nullptr || !is_empty())
                                   ? batching_construct(Work::downloads)
                                   : nullptr;
  if (construct == nullptr) {
    GANGWAY_TRY(flush());
    return target_.device().allocator.release(block, region);
  }
  const std::scoped_lock lock(mutex_);
  GANGWAY_TRY(open_for(*construct, Work::downloads));
  releases_.push_back(block);
  return {};
}

Result<> CopyBatch::flush_unless(Work kept) {
  const std::scoped_lock lock(mutex_);
  return owner_ == Construct::current() && work_ == kept ? Result<>{} : flush_locked();
}

Result<> CopyBatch::make_copies(Region *region) {
  Device &device = target_.device();
  const std::byte *next = upload_bytes_.data();
  for (Upload &upload : uploads_)
    upload.from = std::exchange(next, next + upload.bytes);
  GANGWAY_TRY(device.transfers.upload(uploads_));
  GANGWAY_TRY(device.transfers.download(downloads_, region));
  for (const Download &download : downloads_)
    profile::note_item(target_.number(), profile::Direction::down, download.to, download.bytes);
  return releases_.empty() ? Result<>{} : device.allocator.release(releases_, region);
}

Result<> CopyBatch::flush_locked() {
  Construct *const owner = owner_;
  if (owner == nullptr)
    return {};
  if (failure_)
    return std::unexpected(*failure_);
  Device &device = target_.device();
  Region *const region =
      owner->region && owner->region_device == &device ? &*owner->region : nullptr;
  Result<> result;
  if (owner == Construct::current()) {
    result = make_copies(region);
  } else {
    // This thread keeps its current GPU, and the owner gets the one that its copies would leave.
    result = device.attached(
        {.step = Step::copy}, [&] { return make_copies(region); }, Attachment::temporary);
    owner->target_to_attach = &target_;
  }
  // A batch that has failed stays open, so that its owner can't go on without the data.
  if (!result) {
    failure_ = result.error();
    return result;
  }
  uploads_.clear();
  last_source_page_ = 0;
  upload_bytes_.clear();
  downloads_.clear();
  releases_.clear();
  owner_ = nullptr;
  --open_batches;
  return result;
}

} // namespace gangway::gcc

#include "plugin/llvm/mapping/upload_list.hpp"

#include <algorithm>
#include <cstring>

namespace gangway::llvm {
namespace {

/// Sending this much of a new item that nobody has asked for takes less time than another call.
constexpr std::size_t widest_gap = 4 << 10;

} // namespace

UploadList::Write &UploadList::add_write(const Target &target, DevicePointer to,
                                         std::size_t bytes) {
  const bool ends_item = to + bytes == target.item.start + target.item.size;
  return writes_.push_back({to, bytes, nullptr, 0,
                            target.block != nullptr ? target.block->range.start : target.item.start,
                            target.is_new ? target.block : nullptr,
                            ends_item ? target.padding : 0});
}

void UploadList::add(const Target &target, DevicePointer to, const void *from, std::size_t bytes,
                     bool is_patched) {
  if (is_patched || bytes <= TransferEngine::largest_in_batch) {
    add_write(target, to, bytes).from = from;
    return;
  }
  large_.push_back({to, from, bytes});
  if (target.is_new)
    target.block->has_large_upload = true;
}

void UploadList::add_value(const Target &target, DevicePointer to, std::string_view bytes) {
  add_write(target, to, bytes.size()).value_offset = values_.size();
  values_ += bytes;
}

const void *UploadList::source(const Write &write) const {
  return write.from != nullptr ? write.from : &values_[write.value_offset];
}

DevicePointer UploadList::reach(const Write &write) {
  const Block *const block = write.new_block;
  if (block == nullptr || block->has_large_upload)
    return write.to + write.bytes + write.unused_behind;
  return block->is_shared && !block->is_lasting ? block->range.start + block->range.size
                                                : write.to + write.bytes + widest_gap;
}

void UploadList::send(DataOperations &operations) {
  if (writes_.size() == 1 && large_.empty())
    operations.upload(writes_[0].to, source(writes_[0]), writes_[0].bytes);
  else
    send_joined(operations);
  writes_.clear();
  values_.clear();
}

void UploadList::send_joined(DataOperations &operations) {
  SmallVector<Write *> sorted;
  for (Write &write : writes_)
    sorted.push_back(&write);
  if (!std::ranges::is_sorted(sorted, {}, &Write::to))
    std::ranges::sort(sorted, {}, &Write::to);

  SmallVector<Upload> copies = std::move(large_);
  std::size_t image_size = 0;
  for (Write **first = sorted.begin(), **last = first; first != sorted.end(); first = last) {
    const DevicePointer start = (*first)->to;
    DevicePointer end = start;
    // A batch itself joins small writes that follow each other in a block from the pool.
    bool needs_image = !operations.may_combine;
    for (DevicePointer limit = start; last != sorted.end() && (*last)->to <= limit &&
                                      (*last)->allocation == (*first)->allocation;
         ++last) {
      needs_image |= (*last)->to != end || (*last)->new_block == nullptr ||
                     (*last)->bytes > TransferEngine::largest_in_batch;
      end = std::max(end, (*last)->to + (*last)->bytes);
      limit = std::max(limit, reach(**last));
    }
    const std::size_t bytes = address_of(end) - address_of(start);
    if (last - first == 1 || (!needs_image && bytes <= TransferEngine::batch_capacity / 2)) {
      for (const Write *write : std::span(first, last))
        copies.push_back({write->to, source(*write), write->bytes});
      continue;
    }
    // In pieces that can join a batch, where they become one copy again and share its wait.
    const std::size_t step = operations.may_combine && bytes < TransferEngine::batch_capacity
                                 ? TransferEngine::largest_in_batch
                                 : bytes;
    for (std::size_t done = 0; done < bytes; done += step)
      copies.push_back({start + done, nullptr, std::min(step, bytes - done)});
    for (Write *write : std::span(first, last))
      write->image_offset = image_size + (address_of(write->to) - address_of(start));
    image_size += bytes;
  }

  recycling::String image(image_size, '\0');
  for (const Write &write : writes_)
    if (write.image_offset != alone)
      std::memcpy(&image[write.image_offset], source(write), write.bytes);
  const char *next = image.data();
  for (Upload &copy : copies)
    if (copy.from == nullptr) {
      copy.from = next;
      next += copy.bytes;
    }
  operations.upload(copies);
}

} // namespace gangway::llvm

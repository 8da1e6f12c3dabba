#include "plugin/llvm/mapping/blocks.hpp"

#include "plugin/llvm/mapping/info_log.hpp"

#include <algorithm>
#include <ranges>

namespace gangway::llvm {
namespace {

constexpr std::size_t largest_small_item = 16 << 10;
/// Bounded, since one item that stays mapped keeps the whole block.
constexpr std::size_t largest_shared_block = 4 << 20;
constexpr std::size_t block_alignment = 256; ///< of every device allocation
/// The most that all shared blocks of data constructs take, and so the most that a program can
/// strand in them: this much, and this part of the device.
constexpr std::size_t most_lasting_bytes = 64 << 20;
constexpr std::size_t lasting_part_of_device = 256;

std::size_t alignment_of(HostAddress address) {
  address |= block_alignment;
  return address & -address;
}

std::size_t rounded_up(std::size_t bytes, std::size_t step) { return (bytes + step - 1) & -step; }

} // namespace

Blocks::~Blocks() {
  for (Block *block : std::views::reverse(own_))
    let_go(*block);
  release_unused();
}

Block &Blocks::add_block() { return *own_.push_back(new (recycling::take(sizeof(Block))) Block); }

bool Blocks::admit_to_shared(std::size_t bytes) {
  if (bytes == 0 || bytes > largest_small_item || !operations_.may_combine)
    return false;
  if (operations_.region != nullptr)
    return true;
  // The program may count on the wait for other libraries with which a larger item is freed.
  const Device &device = operations_.target.device();
  return bytes < device.implicit_order().smallest_waiting_release &&
         shared_bytes_.load(std::memory_order_relaxed) + bytes + 2 * block_alignment <=
             std::min(most_lasting_bytes, device.info().memory_bytes / lasting_part_of_device);
}

Room Blocks::place(const Item &item, bool may_share) {
  // Part of a structure keeps its offset from the structure's alignment, for its members' sake.
  // No member can need an alignment that none of the part's addresses has.
  std::size_t whole = alignment_of(item.is_parent ? item.object() : item.begin);
  while (whole > alignof(std::max_align_t) && -item.begin % whole >= item.size)
    whole /= 2;
  const auto before = static_cast<std::uint16_t>(item.begin % whole);
  const std::size_t bytes = before + item.size;
  if (!may_share || !admit_to_shared(item.size)) {
    Block &block = add_block();
    block.range.size = bytes;
    block.original = item.begin;
    block.offset = before;
    block.name = item.name;
    return {&block, before, before};
  }
  if (last_shared_ == nullptr ||
      last_shared_->range.size + bytes + 2 * block_alignment > largest_shared_block) {
    last_shared_ = &add_block();
    last_shared_->is_shared = true;
    last_shared_->is_lasting = operations_.region == nullptr;
    if (first_shared_ == nullptr)
      first_shared_ = last_shared_;
  }
  std::size_t &size = last_shared_->range.size;
  const std::size_t start = rounded_up(size, std::max(whole, alignof(std::max_align_t)));
  size = start + bytes;
  if (last_shared_->is_lasting) {
    // A library that is given the item's address may need the alignment of an allocation.
    size = rounded_up(size, block_alignment);
    shared_bytes_.fetch_add(size - start, std::memory_order_relaxed);
  }
  return {last_shared_, start + before, before, static_cast<std::uint16_t>(size - start - bytes)};
}

void Blocks::allocate(Block &block) {
  if (block.range.start != DevicePointer::null)
    return;
  block.range.start =
      or_abort(operations_.target, operations_.allocate(block.range.size, block.original));
  if (const Device &device = operations_.target.device(); device.is_checked())
    device.label({block.range.start + block.offset, block.range.size - block.offset},
                 block.original, std::string(name_of_item(block.name)).c_str());
}

void Blocks::allocate_all() {
  for (Block *block : own_)
    allocate(*block);
}

DevicePointer Blocks::address(const Room &room) {
  allocate(*room.block);
  return room.block->range.start + room.offset;
}

void Blocks::let_go(Block &block, int users) {
  if (block.users.fetch_sub(users, std::memory_order_acq_rel) != users)
    return;
  if (block.is_lasting) {
    shared_bytes_.fetch_sub(block.range.size, std::memory_order_relaxed);
    operations_.release_without_wait(block.range.start);
  } else {
    unused_.push_back(block.range.start);
  }
  recycling::give_back(&block, sizeof block);
}

void Blocks::leave_to_mappings() {
  Block **kept = own_.begin();
  for (Block *block : own_) {
    if (block->users.load(std::memory_order_relaxed) > 1 &&
        (!block->is_shared || block->is_lasting))
      let_go(*block);
    else
      *kept++ = block;
  }
  own_.truncate(kept);
}

void Blocks::release_unused() {
  if (!unused_.empty())
    operations_.release(unused_);
  unused_.clear();
}

} // namespace gangway::llvm

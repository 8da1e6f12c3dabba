#include "plugin/llvm/mapping/transfers.hpp"

#include "plugin/profile/recorder.hpp"

#include <algorithm>
#include <cstring>

namespace gangway::llvm {
namespace {

constexpr std::size_t largest_small_item = 16 << 10;
/// Bounded, since one item that another thread holds keeps the whole block.
constexpr std::size_t largest_shared_block = 4 << 20;
constexpr std::size_t block_alignment = 256; ///< of every device allocation

std::size_t alignment_of(HostAddress address) {
  address |= block_alignment;
  return address & -address;
}

/// Calls `visit(offset in the section, the device's bytes)` for each attachment's part in it.
template <class Visit>
void for_each_attachment(const Section &section, Visit visit) {
  const auto &attachments = section.mapping->attachments;
  auto next = attachments.upper_bound(section.begin);
  if (next != attachments.begin())
    --next;
  const HostAddress end = section.begin + section.size;
  for (; next != attachments.end() && next->first < end; ++next) {
    const HostAddress first = std::max(next->first, section.begin);
    const HostAddress last = std::min(next->first + next->second.content.size(), end);
    if (first < last)
      visit(first - section.begin,
            std::string_view(next->second.content).substr(first - next->first, last - first));
  }
}

bool has_attachment(const Section &section) {
  bool found = false;
  for_each_attachment(section, [&](std::size_t, std::string_view) { found = true; });
  return found;
}

/// Never stores to an attached pointer, not even for a moment: other threads may be following it.
void store_on_host(const Section &section, const std::byte *from) {
  std::size_t done = 0;
  const auto store_until = [&](std::size_t offset) {
    if (offset > done)
      std::memcpy(bytes_at(section.begin + done), from + done, offset - done);
  };
  for_each_attachment(section, [&](std::size_t offset, std::string_view content) {
    store_until(offset);
    done = std::max(done, offset + content.size());
  });
  store_until(section.size);
}

void record_item(const OffloadDevice &target, profile::Direction direction,
                 const Section &section) {
  if (profile::Recorder::get() != nullptr)
    profile::note_item(target.number(), direction, bytes_at(section.begin), section.size,
                       name_of_item(section.mapping->name.c_str()));
}

} // namespace

Transfers::~Transfers() {
  for (; !own_blocks_.empty(); own_blocks_.pop_back())
    let_go(*own_blocks_.back());
}

void Transfers::hand_over_blocks() {
  // NOLINTNEXTLINE(bugprone-inc-dec-in-conditions): `&&` orders the two
  std::erase_if(own_blocks_, [](Block *block) { return block->users > 1 && --block->users != 0; });
}

Block *Transfers::new_block(std::size_t bytes, HostAddress original) {
  return new (recycling::take(sizeof(Block)))
      Block{{or_abort(target_, operations_.allocate(bytes, original)), bytes}};
}

void Transfers::let_go(Block &block) {
  if (--block.users != 0)
    return;
  operations_.release(block.range.start);
  recycling::give_back(&block, sizeof block);
}

DevicePointer Transfers::place_private(const Item &item) {
  const Place room = place(item, true);
  if (room.block != shared_)
    ++own_blocks_.emplace_back(room.block)->users;
  return room.begin;
}

Section Section::of(const Mapping &mapping, const Item &item) {
  const HostAddress first = std::max(item.begin, mapping.begin);
  const HostAddress last = std::min(item.begin + item.size, mapping.end());
  return {&mapping, first, last > first ? last - first : 0};
}

void Transfers::Extent::add(std::size_t offset, std::size_t bytes) {
  first = std::min(first, offset);
  last = std::max(last, offset + bytes);
}

std::size_t Transfers::room_for(std::size_t bytes) {
  return bytes != 0 && bytes <= largest_small_item ? bytes + 2 * block_alignment : 0;
}

void Transfers::open_shared_block(std::size_t room) {
  // A tool expects an allocation and a copy for each item.
  if (room == 0 || target_.device().is_plain() || ompt::is_watching())
    return;
  room = std::min(room, largest_shared_block);
  shared_ = new_block(room);
  ++own_blocks_.emplace_back(shared_)->users;
  image_.reserve(room);
}

Transfers::Place Transfers::place(const Item &item, bool may_share) {
  // Part of a structure keeps its offset from the structure's alignment, for its members' sake.
  // No member can need an alignment that none of the part's addresses has.
  std::size_t whole = alignment_of(item.is_parent ? item.object() : item.begin);
  while (whole > alignof(std::max_align_t) && -item.begin % whole >= item.size)
    whole /= 2;
  const std::size_t padding = item.begin % whole;
  if (may_share && shared_ && room_for(item.size) != 0) {
    const std::size_t alignment = std::max(whole, alignof(std::max_align_t));
    const std::size_t offset = (image_.size() + alignment - 1) / alignment * alignment;
    if (const std::size_t end = offset + padding + item.size; end <= shared_->range.size) {
      image_.resize(end);
      const DevicePointer start = shared_->range.start + offset;
      return {shared_, start, start + padding};
    }
  }
  Block *const block = new_block(padding + item.size, item.begin);
  const DevicePointer start = block->range.start;
  if (const Device &device = target_.device(); device.is_checked())
    device.label({start + padding, item.size}, item.begin,
                 std::string(name_of_item(item.name)).c_str());
  return {block, start, start + padding};
}

bool Transfers::is_device_address(const MappingTable::Access &table, HostAddress address) const {
  return target_.is_gpu() && (table.is_in_global(DevicePointer{address}, 1) ||
                              target_.device().allocator.holds(DevicePointer{address}));
}

std::optional<std::size_t> Transfers::shared_offset(DevicePointer address,
                                                    std::size_t bytes) const {
  if (!shared_ || !DeviceRange{shared_->range.start, image_.size()}.holds(address, bytes))
    return std::nullopt;
  return address_of(address) - address_of(shared_->range.start);
}

void Transfers::write(DevicePointer to, const void *from, std::size_t bytes) {
  if (bytes == 0)
    return;
  if (const std::optional<std::size_t> offset = shared_offset(to, bytes)) {
    std::memcpy(&image_[*offset], from, bytes);
    written_.add(*offset, bytes);
    return;
  }
  operations_.upload(to, from, bytes);
}

void Transfers::upload(const Section &section) {
  if (section.size == 0)
    return;
  info_log_.copied(Direction::to_device, section.begin, section.device(), section.size,
                   section.mapping->name.c_str());
  record_item(target_, profile::Direction::up, section);
  if (!has_attachment(section)) {
    write(section.device(), bytes_at(section.begin), section.size);
    return;
  }
  // In one piece, so that another thread's kernel never meets the host's pointers.
  recycling::String patched(static_cast<const char *>(bytes_at(section.begin)), section.size);
  for_each_attachment(section, [&](std::size_t offset, std::string_view content) {
    content.copy(&patched[offset], content.size());
  });
  write(section.device(), patched.data(), patched.size());
}

void Transfers::attach(Mapping &holder, HostAddress address, Attachment attachment) {
  Attachment &kept = holder.attachments[address];
  const bool is_in_place = kept.content == attachment.content;
  kept = std::move(attachment);
  if (is_in_place)
    return;
  const recycling::String &recorded = kept.content;
  info_log_.copied(Direction::to_device, address, holder.translate(address), recorded.size(),
                   holder.name.c_str());
  write(holder.translate(address), recorded.data(), recorded.size());
}

void Transfers::expect_download(const Section &section) {
  if (const auto offset = shared_offset(section.device(), section.size);
      offset && section.size != 0)
    expected_.add(*offset, section.size);
}

void Transfers::flush() {
  if (written_.size() != 0)
    operations_.upload(shared_->range.start + written_.first, &image_[written_.first],
                       written_.size());
  operations_.region->results =
      expected_.size() != 0 ? DeviceRange{shared_->range.start + expected_.first, expected_.size()}
                            : DeviceRange{};
}

void Transfers::download_alone(const Section &section) {
  if (!has_attachment(section)) {
    operations_.download(bytes_at(section.begin), section.device(), section.size);
    return;
  }
  recycling::Vector<std::byte> copy(section.size);
  operations_.download(copy.data(), section.device(), section.size);
  store_on_host(section, copy.data());
}

void Transfers::download(std::span<const Section> sections) {
  Extent wanted;
  for (const Section &section : sections)
    if (const auto offset = shared_offset(section.device(), section.size))
      wanted.add(*offset, section.size);
  if (wanted.size() != 0)
    operations_.download(&image_[wanted.first], shared_->range.start + wanted.first, wanted.size());
  for (const Section &section : sections) {
    info_log_.copied(Direction::from_device, section.begin, section.device(), section.size,
                     section.mapping->name.c_str());
    if (const auto offset = shared_offset(section.device(), section.size))
      store_on_host(section, image_.data() + *offset);
    else
      download_alone(section);
    record_item(target_, profile::Direction::down, section);
  }
}

} // namespace gangway::llvm

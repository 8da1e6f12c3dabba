#include "plugin/llvm/mapping/mapping.hpp"

#include "formats/environment.hpp"
#include "plugin/llvm/kernel_abi/registry.hpp"

#include <algorithm>
#include <cstring>
#include <ranges>
#include <utility>

namespace gangway::llvm {
namespace {

/// Parts of one object that lie further apart are not worth the memory between them.
constexpr std::size_t widest_gap = 16 << 20;

bool always_attaches() {
  static const bool always =
      formats::parse_switch(formats::variable("LIBOMPTARGET_TREAT_ATTACH_AUTO_AS_ALWAYS"))
          .value_or(false);
  return always;
}

bool is_pointee(const Item &item) {
  return item.type.has(MapType::pointer_and_object) && static_cast<std::int64_t>(item.size) > 0;
}

Attachment attachment(recycling::String content, const Mapping &pointee, const Item &item) {
  return {std::move(content), pointee.id(), item.object(), pointee.block == nullptr};
}

/// Clang 16 passes an item of `has_device_addr` as one of a pointer's size that is mapped `to`.
bool may_be_has_device_addr(const Item &item) {
  return item.type.bits == (MapType::to | MapType::parameter) && item.size == sizeof(void *);
}

} // namespace

recycling::String pointer_bytes(std::uint64_t value) {
  return {reinterpret_cast<const char *>(&value), sizeof value};
}

MappingStep::MappingStep(MappingTable &table, const InfoLog &info_log, Transfers &transfers,
                         bool is_zero_copy)
    : info_log_(info_log), transfers_(transfers), is_zero_copy_(is_zero_copy),
      shares_memory_(is_zero_copy || requires_shared_memory()), table_(table) {}

std::uint64_t MappingStep::translate_object(const Item &item, std::size_t size) {
  const Mapping *mapping = table_.find_item(item.begin, size);
  return mapping != nullptr ? address_of(mapping->translate(item.object())) : item.object();
}

std::uint64_t MappingStep::translate_parameter(const Item &item) {
  const Mapping *mapping = table_.find_item(item.begin, item.size);
  if (mapping == nullptr)
    return item.object();
  info_log_.found(*mapping, item, unchanged);
  return address_of(mapping->translate(item.object()));
}

recycling::String MappingStep::translate_descriptor(const Item &item) {
  recycling::String content = pointer_bytes(translate_object(item, 0));
  if (item.size > content.size())
    content.append(static_cast<const char *>(bytes_at(item.base + content.size())),
                   item.size - content.size());
  return content;
}

std::uint64_t MappingStep::returned_address(const Item &item) {
  // OpenMP 5.0 makes a pointer that matches nothing null, and programs built for LLVM 19's runtime
  // test for that. Later versions keep its value.
  const bool is_null = table_.find_item(item.begin, item.size) == nullptr && !shares_memory_ &&
                       !has_library_from_20_or_later();
  return is_null ? 0 : translate_object(item, item.size);
}

void MappingStep::check_size(const Item &item) const {
  if (static_cast<std::int64_t>(item.size) < 0)
    info_log_.fail_for_size(table_, item);
}

const void *MappingStep::host_bytes(const Item &item) const {
  if (transfers_.is_device_address(table_, item.begin))
    info_log_.fail_for_device_address(table_, item);
  return bytes_at(item.begin);
}

Section MappingStep::section_to_copy(const Mapping &mapping, const Item &item) const {
  if (mapping.is_at_device_address)
    info_log_.fail_for_device_address(table_, item);
  return Section::of(mapping, item);
}

/// Whether a copy to the device replaces an attached pointer with the host's value.
bool MappingStep::ends_attachment(const Item &item, HostAddress address,
                                  const Attachment &attachment) {
  const bool is_always = item.type.has(MapType::always);
  HostAddress host_value = 0;
  std::memcpy(&host_value, bytes_at(address), sizeof host_value);
  const bool has_changed = host_value != attachment.host_value;
  if (!table_.contains(attachment.pointee))
    return has_changed || is_always || !attachment.is_associated;
  // LLVM's runtime did so up to 19, and programs change a pointer that way.
  return has_changed && is_always && !has_library_from_20_or_later();
}

/// Until a copy replaces the device's value, an attachment is listed even if its pointee is gone,
/// so that this value never reaches the host.
void MappingStep::upload(Mapping &mapping, const Item &item) {
  const Section section = section_to_copy(mapping, item);
  const HostAddress end = section.begin + section.size;
  auto &attachments = mapping.attachments;
  for (auto next = attachments.lower_bound(section.begin);
       next != attachments.end() && next->first + next->second.content.size() <= end;)
    next = ends_attachment(item, next->first, next->second) ? attachments.erase(next)
                                                            : std::next(next);
  transfers_.upload(section);
}

/// Up to Clang 21, `map(s->p->x, s->p->y)` gives each member as a pointee of its own.
void MappingStep::find_siblings(const Items &items) {
  if (std::ranges::count_if(items, is_pointee) < 2)
    return;
  for (const Item &item : items | std::views::filter(is_pointee)) {
    Siblings &siblings = siblings_[item.base];
    ++siblings.count;
    if (table_.find_overlap(item.begin, item.size) != nullptr)
      continue;
    siblings.bytes += item.size;
    Item &span = siblings.span;
    if (span.size == 0)
      span = item;
    const HostAddress end = std::max(span.begin + span.size, item.begin + item.size);
    span.begin = std::min(span.begin, item.begin);
    span.size = end - span.begin;
    span.is_parent = true;
  }
  std::erase_if(siblings_, [](const auto &each) { return each.second.count == 1; });
}

MappingStep::Siblings *MappingStep::siblings_of(const Item &item) {
  const auto found = is_pointee(item) ? siblings_.find(item.base) : siblings_.end();
  return found != siblings_.end() ? &found->second : nullptr;
}

Room MappingStep::place(const Item &item) {
  Siblings *const siblings = siblings_of(item);
  // What no construct counts is never unmapped, and would keep a shared block for ever.
  if (siblings == nullptr || siblings->span.size > siblings->bytes + widest_gap)
    return transfers_.blocks.place(item, item.is_counted());
  if (siblings->room.block == nullptr)
    siblings->room = transfers_.blocks.place(siblings->span, true);
  Room room = siblings->room;
  room.offset += item.begin - siblings->span.begin;
  if (item.begin + item.size != siblings->span.begin + siblings->span.size)
    room.behind = 0;
  return room;
}

/// `close` asks for a copy, but an item that is present already keeps the storage that it has. So
/// does a member whose neighbours stay, since the kernel finds them all through one address.
bool MappingStep::stays_in_shared_memory(const Item &item) {
  if (is_zero_copy_ || !shares_memory_)
    return is_zero_copy_;
  const bool has_shared_neighbours = item.is_member && item.size < shared_parent_.size &&
                                     item.begin - shared_parent_.begin < shared_parent_.size;
  return !item.type.has(MapType::close) || has_shared_neighbours ||
         table_.shared_ranges().overlaps(item.begin, item.size);
}

void MappingStep::note_shared(const Items &items) {
  if (is_zero_copy_ || !shares_memory_)
    return;
  for (const Item &item : items)
    if (!item.type.has(MapType::attach) && item.is_counted() &&
        table_.find_overlap(item.begin, item.size) == nullptr)
      table_.shared_ranges().enter(item.begin, item.size);
}

void MappingStep::create(Entry &entry, bool is_at_device_address) {
  const Item &item = entry.item;
  entry.room = place(item);
  entry.mapping = &table_.create({.base = item.object(),
                                  .begin = item.begin,
                                  .size = item.size,
                                  .block = entry.room.block,
                                  .padding = entry.room.behind,
                                  .is_at_device_address = is_at_device_address});
  if (item.name != nullptr)
    entry.mapping->name = item.name;
  // No other thread knows of the block yet.
  std::atomic<int> &users = entry.room.block->users;
  users.store(users.load(std::memory_order_relaxed) + 1, std::memory_order_relaxed);
  count_for(*entry.mapping, item) = 1;
}

MappingStep::Entry &MappingStep::enter(const Item &item) {
  check_size(item);
  Entry &entry = entries_.push_back({item, table_.find_item(item.begin, item.size)});
  if (entry.mapping != nullptr) {
    if (item.size != 0 && !entry.mapping->holds(item.begin, item.size) &&
        !item.type.has(MapType::implicit))
      info_log_.fail_to_map(table_, item, entry.mapping);
    if (std::uint64_t &count = count_for(*entry.mapping, item);
        item.is_counted() && count != Mapping::infinite)
      ++count;
  } else if (stays_in_shared_memory(item)) {
    entry.is_shared = true;
    if (item.is_parent)
      shared_parent_ = item;
    return entry;
  } else if (item.type.has(MapType::present)) {
    info_log_.fail_to_map(table_, item, nullptr);
  } else if (item.size == 0) {
    return entry;
  } else {
    const bool is_on_device = transfers_.is_device_address(table_, item.begin);
    if (is_on_device && may_be_has_device_addr(item))
      return entry;
    create(entry, is_on_device);
  }
  const Mapping &mapping = *entry.mapping;
  entry.id = mapping.id();
  entry.counts = {mapping.dynamic_count, mapping.hold_count};
  // Cut down to the mapping, so that it finds the same one whatever other threads map meanwhile.
  const Section section = Section::of(mapping, item);
  Item &kept = entered_.push_back(item);
  kept.begin = section.begin;
  kept.size = section.size;
  entry.is_uploaded =
      item.type.has(MapType::to) && (mapping.is_new() || item.type.has(MapType::always) ||
                                     (!item.is_counted() && has_one_user(mapping)));
  if (entry.is_uploaded && !mapping.is_new())
    table_.claim(section.begin, section.size);
  return entry;
}

/// Threads that reach the same data through one pointer don't wait for each other once it is set.
bool MappingStep::is_attached(const Mapping &holder, const Item &item,
                              const Mapping *pointee) const {
  const auto found = holder.attachments.find(item.base);
  if (found == holder.attachments.end())
    return pointee == nullptr && !is_zero_copy_;
  return pointee != nullptr && found->second.pointee.serial == pointee->serial &&
         found->second.host_value == item.object();
}

void MappingStep::enter_with_pointer(const Item &item) {
  const Mapping *holder =
      enter(
          {.base = item.base,
           .begin = item.base,
           .size = sizeof(void *),
           .type = {item.type.bits & ~(MapType::pointer_and_object | MapType::to | MapType::from)},
           .is_member = item.is_member})
          .mapping;
  // A pointer that stays in the host's memory can't lead to a copy.
  Item pointed_to = item;
  if (holder == nullptr)
    pointed_to.type.bits &= ~MapType::close;
  const Mapping *pointee = enter(pointed_to).mapping;
  if (holder != nullptr && !holder->is_new() &&
      (!is_attached(*holder, item, pointee) ||
       table_.is_claimed_by_another(item.base, sizeof(void *))))
    table_.claim(item.base, sizeof(void *));
}

MappingStep::Attaching MappingStep::find_attaching(const Item &item) {
  Mapping *holder = table_.find_holder(item.base, std::max(item.size, sizeof(void *)));
  const Mapping *pointee = table_.find_pointee(item.begin);
  if (holder == nullptr)
    return {};
  const bool is_due = pointee == nullptr ? is_zero_copy_
                                         : holder->is_new() || pointee->is_new() ||
                                               item.type.has(MapType::always) || always_attaches();
  return is_due ? Attaching{holder, pointee} : Attaching{};
}

Items MappingStep::enter_all(const Items &items) {
  table_.await_items(items);
  find_siblings(items);
  for (const Item &item : items) {
    if (item.type.has(MapType::attach))
      continue;
    if (item.type.has(MapType::pointer_and_object))
      enter_with_pointer(item);
    else
      enter(item);
  }
  for (const Item &item : items)
    if (item.type.has(MapType::attach) && find_attaching(item).holder != nullptr)
      table_.claim(item.base, std::max(item.size, sizeof(void *)));
  return std::move(entered_);
}

void MappingStep::fill(const Entry &entry) {
  const Item &item = entry.item;
  Mapping *const mapping = entry.mapping;
  if (mapping == nullptr) {
    if (entry.is_shared && item.size != 0)
      info_log_.shared(item);
    else if (!entry.is_shared && item.size == 0 && item.type.bits != 0 &&
             !item.type.has(MapType::member | MapType::implicit))
      info_log_.unmatched(item);
    return;
  }
  if (entry.room.block != nullptr) {
    mapping->device = transfers_.blocks.address(entry.room);
    info_log_.created(*mapping, entry.counts,
                      DevicePointer{address_of(mapping->device) - entry.room.before});
  } else {
    info_log_.found_at_begin(*mapping, entry.counts, item,
                             item.is_counted() ? "incremented" : unchanged);
  }
  if (entry.is_uploaded)
    upload(*mapping, item);
  if (item.type.has(MapType::from))
    transfers_.expect_download(section_to_copy(*mapping, item));
}

void MappingStep::attach_to_pointee(Mapping *holder, const Entry &entry) {
  const Item &item = entry.item;
  if (holder == nullptr || !holder->holds(item.base, sizeof(void *)))
    return;
  if (entry.mapping == nullptr) {
    // Under zero-copy a `declare target` pointer is on the device, and its pointee is not.
    if (holder->is_new() || is_zero_copy_ || holder->attachments.contains(item.base))
      transfers_.attach(*holder, item.base, {pointer_bytes(item.object())});
    return;
  }
  const DevicePointer object = entry.mapping->translate(item.object());
  if (Siblings *const siblings = siblings_of(item);
      siblings != nullptr &&
      std::exchange(siblings->attached_to, object).value_or(object) != object)
    info_log_.report_split_object(table_, item);
  transfers_.attach(*holder, item.base,
                    attachment(pointer_bytes(address_of(object)), *entry.mapping, item));
}

void MappingStep::fill_all(const Items &items) {
  const std::uint64_t erasures = table_.erasures();
  table_.await_turn();
  if (transfers_.blocks.are_planned() && transfers_.are_combined())
    table_.unlocked([&] { transfers_.blocks.allocate_all(); });
  // Another thread's `delete` takes a mapping away whatever its count.
  if (table_.erasures() != erasures)
    for (Entry &entry : entries_)
      if (entry.mapping != nullptr && !table_.contains(entry.id))
        entry.mapping = nullptr;

  Mapping *previous = nullptr;
  for (const Entry &entry : entries_) {
    fill(entry);
    // A pointee's entry follows that of its pointer.
    if (entry.item.type.has(MapType::pointer_and_object))
      attach_to_pointee(previous, entry);
    previous = entry.mapping;
  }
  for (const Item &item : items) {
    if (!item.type.has(MapType::attach)) {
      if (item.result != nullptr)
        *item.result = bytes_at(returned_address(item));
    } else if (const auto [holder, pointee] = find_attaching(item); holder != nullptr) {
      transfers_.attach(*holder, item.base,
                        pointee != nullptr ? attachment(translate_descriptor(item), *pointee, item)
                                           : Attachment{translate_descriptor(item)});
    }
  }
}

void MappingStep::finish() {
  if (transfers_.are_pending())
    table_.unlocked([&] { transfers_.flush(); });
  transfers_.blocks.leave_to_mappings();
  table_.commit();
}

} // namespace gangway::llvm

#include "plugin/llvm/mapping/mapping.hpp"

#include "formats/environment.hpp"
#include "plugin/llvm/kernel_abi/registry.hpp"

#include <algorithm>
#include <cstring>
#include <ranges>
#include <utility>

namespace gangway::llvm {
namespace {

constexpr const char *unchanged = "update suppressed";
/// Parts of one object that lie further apart are not worth the memory between them.
constexpr std::size_t widest_gap = 16 << 20;

std::uint64_t &count_for(Mapping &mapping, const Item &item) {
  return item.type.has(MapType::hold) ? mapping.hold_count : mapping.dynamic_count;
}

bool has_one_user(const Mapping &mapping) {
  return mapping.dynamic_count != Mapping::infinite &&
         mapping.dynamic_count + mapping.hold_count == 1;
}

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

/// The compiler's record of one dimension of a strided section. The stride is in bytes.
struct Dimension {
  std::uint64_t offset;
  std::uint64_t count;
  std::uint64_t stride;
};

template <class Visit>
void for_each_run(std::span<const Dimension> dimensions, HostAddress start, const Visit &visit) {
  if (dimensions.empty()) {
    visit(start);
    return;
  }
  for (std::uint64_t index = 0; index < dimensions.front().count; ++index)
    for_each_run(dimensions.subspan(1), start + index * dimensions.front().stride, visit);
}

} // namespace

recycling::String pointer_bytes(std::uint64_t value) {
  return {reinterpret_cast<const char *>(&value), sizeof value};
}

MappingStep::MappingStep(MappingTable &table, const InfoLog &info_log, Transfers &transfers)
    : info_log_(info_log), transfers_(transfers), shares_memory_(requires_shared_memory()),
      table_(table) {}

std::size_t MappingStep::room_for_new(const Items &items) {
  std::size_t room = 0;
  const auto add = [&](HostAddress begin, std::size_t size) {
    if (const std::size_t needed = Transfers::room_for(size);
        needed != 0 && table_.find(begin, size) == nullptr)
      room += needed;
  };
  for (const Item &item : items) {
    if (item.type.has(MapType::attach) || (shares_memory_ && !item.type.has(MapType::close)))
      continue;
    if (item.is_counted())
      add(item.begin, item.size);
    if (item.type.has(MapType::pointer_and_object) && !item.is_member)
      add(item.base, sizeof(void *));
  }
  return room;
}

std::uint64_t MappingStep::translate_object(const Item &item, std::size_t size) {
  const Mapping *mapping = table_.find_item(item.begin, size);
  return mapping != nullptr ? address_of(mapping->translate(item.object())) : item.object();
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
    if (table_.find(item.begin, item.size) != nullptr)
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

Transfers::Place MappingStep::place(const Item &item) {
  Siblings *const siblings = siblings_of(item);
  // What no construct counts is never unmapped, and would keep a shared block for ever.
  if (siblings == nullptr || siblings->span.size > siblings->bytes + widest_gap)
    return transfers_.place(item, item.is_counted());
  if (!siblings->place.block)
    siblings->place = transfers_.place(siblings->span, true);
  Transfers::Place place = siblings->place;
  place.begin = place.begin + (item.begin - siblings->span.begin);
  return place;
}

/// `close` asks for a copy, but an item that is present already keeps the storage that it has. So
/// does a member whose neighbours stay, since the kernel finds them all through one address.
bool MappingStep::stays_in_shared_memory(const Item &item) {
  if (!shares_memory_)
    return false;
  const bool has_shared_neighbours = item.is_member && item.size < shared_parent_.size &&
                                     item.begin - shared_parent_.begin < shared_parent_.size;
  return !item.type.has(MapType::close) || has_shared_neighbours ||
         table_.shared_ranges().overlaps(item.begin, item.size);
}

void MappingStep::note_shared(const Items &items) {
  if (!shares_memory_)
    return;
  for (const Item &item : items)
    if (!item.type.has(MapType::attach) && item.is_counted() &&
        table_.find(item.begin, item.size) == nullptr)
      table_.shared_ranges().enter(item.begin, item.size);
}

Mapping &MappingStep::create(const Item &item, bool is_at_device_address) {
  const Transfers::Place place = this->place(item);
  Mapping &mapping = table_.insert({.base = item.object(),
                                    .begin = item.begin,
                                    .size = item.size,
                                    .device = place.begin,
                                    .block = place.block,
                                    .is_new = true,
                                    .is_at_device_address = is_at_device_address});
  if (item.name != nullptr)
    mapping.name = item.name;
  ++mapping.block->users;
  count_for(mapping, item) = 1;
  created_.push_back(&mapping);
  info_log_.created(mapping, place.allocation);
  return mapping;
}

Mapping *MappingStep::enter(const Item &item) {
  check_size(item);
  Mapping *mapping = table_.find_item(item.begin, item.size);
  if (mapping != nullptr) {
    if (item.size != 0 && !mapping->holds(item.begin, item.size) &&
        !item.type.has(MapType::implicit))
      info_log_.fail_to_map(table_, item, mapping);
    if (std::uint64_t &count = count_for(*mapping, item);
        item.is_counted() && count != Mapping::infinite)
      ++count;
    info_log_.found_at_begin(*mapping, item, item.is_counted() ? "incremented" : unchanged);
  } else if (stays_in_shared_memory(item)) {
    if (item.size != 0)
      info_log_.shared(item);
    if (item.is_parent)
      shared_parent_ = item;
    return nullptr;
  } else if (item.type.has(MapType::present)) {
    info_log_.fail_to_map(table_, item, nullptr);
  } else if (item.size == 0) {
    if (item.type.bits != 0 && !item.type.has(MapType::member | MapType::implicit))
      info_log_.unmatched(item);
    return nullptr;
  } else {
    const bool is_on_device = transfers_.is_device_address(table_, item.begin);
    if (is_on_device && may_be_has_device_addr(item))
      return nullptr;
    mapping = &create(item, is_on_device);
  }
  // Cut down to the mapping, so that it finds the same one whatever other threads map meanwhile.
  const Section section = Section::of(*mapping, item);
  Item &kept = entered_.emplace_back(item);
  kept.begin = section.begin;
  kept.size = section.size;
  if (item.type.has(MapType::to) && (mapping->is_new || item.type.has(MapType::always) ||
                                     (!item.is_counted() && has_one_user(*mapping))))
    upload(*mapping, item);
  if (item.type.has(MapType::from))
    transfers_.expect_download(section_to_copy(*mapping, item));
  return mapping;
}

void MappingStep::enter_with_pointer(const Item &item) {
  Mapping *holder = enter(
      {.base = item.base,
       .begin = item.base,
       .size = sizeof(void *),
       .type = {item.type.bits & ~(MapType::pointer_and_object | MapType::to | MapType::from)},
       .is_member = item.is_member});
  // A pointer that stays in the host's memory can't lead to a copy.
  Item pointed_to = item;
  if (holder == nullptr)
    pointed_to.type.bits &= ~MapType::close;
  const Mapping *pointee = enter(pointed_to);
  if (holder == nullptr || !holder->holds(item.base, sizeof(void *)))
    return;
  if (pointee == nullptr) {
    if (holder->is_new || holder->attachments.contains(item.base))
      transfers_.attach(*holder, item.base, {pointer_bytes(item.object())});
    return;
  }
  const DevicePointer object = pointee->translate(item.object());
  if (Siblings *const siblings = siblings_of(item);
      siblings != nullptr &&
      std::exchange(siblings->attached_to, object).value_or(object) != object)
    info_log_.report_split_object(table_, item);
  transfers_.attach(*holder, item.base,
                    attachment(pointer_bytes(address_of(object)), *pointee, item));
}

void MappingStep::attach_separately(const Item &item) {
  Mapping *holder = table_.find_holder(item.base, std::max(item.size, sizeof(void *)));
  const Mapping *pointee = table_.find_pointee(item.begin);
  if (holder != nullptr && pointee != nullptr &&
      (holder->is_new || pointee->is_new || item.type.has(MapType::always) || always_attaches()))
    transfers_.attach(*holder, item.base, attachment(translate_descriptor(item), *pointee, item));
}

Items MappingStep::begin(const Items &items) {
  entered_.reserve(items.size());
  created_.reserve(items.size());
  find_siblings(items);
  for (const Item &item : items) {
    if (item.type.has(MapType::attach))
      continue;
    if (item.type.has(MapType::pointer_and_object))
      enter_with_pointer(item);
    else
      enter(item);
  }
  for (const Item &item : items) {
    if (item.type.has(MapType::attach))
      attach_separately(item);
    else if (item.result != nullptr)
      *item.result = bytes_at(returned_address(item));
  }
  for (Mapping *mapping : created_)
    mapping->is_new = false;
  return std::move(entered_);
}

bool MappingStep::leave(Mapping &mapping, const Item &item) {
  std::uint64_t &count = count_for(mapping, item);
  const bool is_finite = count != 0 && count != Mapping::infinite;
  const bool resets = item.type.has(MapType::remove);
  if (is_finite && resets)
    count = 1;
  const bool is_last = count == 1 && has_one_user(mapping);
  const char *action = unchanged;
  if (item.is_counted()) {
    if (is_finite)
      --count;
    action = "decremented";
    if (is_last)
      action = resets ? "reset, delayed deletion" : "decremented, delayed deletion";
  }
  info_log_.found(mapping, item, action);
  return is_last;
}

void MappingStep::end(const Items &items) {
  struct Outcome {
    Section section;
    bool is_due;
  };
  recycling::Vector<Outcome> results;
  recycling::Vector<const Mapping *> unused;
  results.reserve(items.size());
  unused.reserve(items.size());
  for (const Item &item : std::views::reverse(items)) {
    if (item.type.has(MapType::attach))
      continue;
    check_size(item);
    Mapping *mapping = item.type.has(MapType::implicit) ? table_.find_item(item.begin, item.size)
                                                        : table_.find_holder(item.begin, item.size);
    if (mapping == nullptr) {
      if (item.type.has(MapType::present) && !shares_memory_)
        info_log_.fail_to_find(table_, item);
      if (shares_memory_ && item.is_counted() && item.size != 0)
        table_.shared_ranges().leave(item.begin, item.size, item.type.has(MapType::remove));
      continue;
    }
    const bool is_last = leave(*mapping, item);
    if (is_last && mapping->is_unused())
      unused.push_back(mapping);
    if (item.type.has(MapType::from) && item.size != 0)
      results.push_back(
          {section_to_copy(*mapping, item), is_last || item.type.has(MapType::always)});
  }
  // Where several items name one mapping, each gets its copy, not only the one that came last.
  recycling::Vector<Section> sections;
  sections.reserve(results.size());
  for (const auto &[section, is_due] : results)
    if (is_due || section.mapping->is_unused())
      sections.push_back(section);
  transfers_.download(sections);
  for (const Mapping *mapping : unused) {
    info_log_.removed(*mapping);
    transfers_.let_go(*mapping->block);
    table_.erase(*mapping);
  }
  transfers_.hand_over_blocks();
}

void MappingStep::update_range(const Item &item) {
  check_size(item);
  Mapping *mapping = table_.find_holder(item.begin, item.size);
  if (mapping == nullptr) {
    if (item.type.has(MapType::present) && !shares_memory_)
      info_log_.fail_to_find(table_, item);
    return;
  }
  info_log_.found(*mapping, item, unchanged);
  if (item.size == 0)
    return;
  const Section section = section_to_copy(*mapping, item);
  if (item.type.has(MapType::to))
    upload(*mapping, item);
  if (item.type.has(MapType::from))
    transfers_.download({&section, 1});
}

void MappingStep::update_strided(const Item &item) {
  std::span dimensions(static_cast<const Dimension *>(bytes_at(item.begin)), item.size);
  if (dimensions.size() < 2)
    return;
  // The last record is the element.
  Item run = item;
  run.size = dimensions.back().count * dimensions.back().stride;
  dimensions = dimensions.first(dimensions.size() - 1);
  // An offset is a lower bound, to be multiplied by the size of the dimension's elements. The
  // compiler passes that only for the innermost; for the others the stride is all there is.
  HostAddress start = item.object() + dimensions.back().offset * run.size;
  for (const Dimension &dimension : dimensions.first(dimensions.size() - 1))
    start += dimension.offset * dimension.stride;
  // Dimensions whose steps leave no gap join in one run.
  for (; !dimensions.empty() && dimensions.back().stride == run.size;
       dimensions = dimensions.first(dimensions.size() - 1))
    run.size *= dimensions.back().count;
  for_each_run(dimensions, start, [&](HostAddress begin) {
    run.begin = begin;
    update_range(run);
  });
}

void MappingStep::update(const Items &items) {
  for (const Item &item : items) {
    if (item.type.has(MapType::strided))
      update_strided(item);
    else if (!item.type.has(MapType::attach))
      update_range(item);
  }
}

} // namespace gangway::llvm

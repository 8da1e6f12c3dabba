#include "plugin/llvm/mapping/items.hpp"

#include <algorithm>
#include <cstring>

namespace gangway::llvm {
namespace {

using Mapper = void (*)(void *handle, void *base, void *begin, std::int64_t size, std::int64_t type,
                        const void *name);

/// What a mapper's handle points to. LLVM's own tests pass a `std::vector` of theirs for it.
using Components = recycling::Vector<Item>;

bool concerns_table(const Item &item) {
  return !item.type.has(MapType::literal | MapType::is_private);
}

bool is_parent_of(const Item &item, std::int64_t index, MapType next) {
  return !item.type.has(MapType::member) && next.parent() == index;
}

void run_mapper(Mapper mapper, const Item &owner, Items &items) {
  Components pushed;
  mapper(&pushed, bytes_at(owner.base), bytes_at(owner.begin),
         static_cast<std::int64_t>(owner.size), static_cast<std::int64_t>(owner.type.bits),
         owner.name);
  // The first component stands for the owner, but the mapper does not say that it is a member.
  if (!pushed.empty() && !owner.is_counted())
    pushed[0].is_member = true;
  for (std::int64_t index = 0; index < std::ssize(pushed); ++index) {
    Item &item = pushed[index];
    item.is_parent =
        index + 1 < std::ssize(pushed) && is_parent_of(item, index, pushed[index + 1].type);
    // The mapper hands on the owner's direction, but not its `always`.
    if (item.type.has(MapType::to | MapType::from))
      item.type.bits |= owner.type.bits & MapType::always;
    if (concerns_table(item))
      items.push_back(item);
  }
}

} // namespace

HostAddress read_pointer(HostAddress address) {
  HostAddress value = 0;
  std::memcpy(&value, bytes_at(address), sizeof value);
  return value;
}

HostAddress Item::object() const {
  return type.has(MapType::pointer_and_object | MapType::attach) ? read_pointer(base) : base;
}

Item Clauses::operator[](std::int64_t index) const {
  const MapType type{static_cast<std::uint64_t>(types[index])};
  // Flang 21 gives an absent optional argument its size. Nothing can be copied at that address.
  const bool is_absent = begins[index] == nullptr && type.has(MapType::to | MapType::from) &&
                         !type.has(MapType::literal | MapType::is_private);
  return {.base = host_address(bases[index]),
          .begin = host_address(begins[index]),
          .size = is_absent ? 0 : static_cast<std::size_t>(sizes[index]),
          .type = type,
          .name = names != nullptr ? static_cast<const char *>(names[index]) : nullptr,
          .is_member = type.has(MapType::member),
          .result = type.has(MapType::returned) ? &bases[index] : nullptr};
}

Items expand(const Clauses &clauses) {
  Items items;
  for (std::int32_t index = 0; index < clauses.count; ++index) {
    Item item = clauses[index];
    if (!concerns_table(item))
      continue;
    if (clauses.mappers != nullptr && clauses.mappers[index] != nullptr) {
      run_mapper(reinterpret_cast<Mapper>(clauses.mappers[index]), item, items);
      continue;
    }
    item.is_parent =
        index + 1 < clauses.count && is_parent_of(item, index, clauses[index + 1].type);
    items.push_back(item);
  }
  return items;
}

std::int64_t count_components(void *handle) {
  // A mapper adds this to the 16 bits that name a parent. If they wrapped to zero, a member would
  // be counted as a whole object.
  return std::min<std::int64_t>(std::ssize(*static_cast<Components *>(handle)), 0x7fff);
}

void push_component(void *handle, const Item &item) {
  static_cast<Components *>(handle)->emplace_back(item).is_member = item.type.has(MapType::member);
}

} // namespace gangway::llvm

#include "plugin/llvm/mapping/transaction.hpp"

#include <algorithm>
#include <utility>

namespace gangway::llvm {

Mapping *Transaction::at_or_above(HostAddress address, std::size_t reach) {
  auto next = table_.mappings_.upper_bound(address);
  if (next != table_.mappings_.begin() && address < std::prev(next)->second.end())
    --next;
  for (; next != table_.mappings_.end(); ++next) {
    Mapping &mapping = next->second;
    if (mapping.serial <= serial_at_turn_ &&
        (!mapping.is_new() || mapping.serial > serial_at_start_))
      return &mapping;
    if (mapping.begin > address && mapping.begin - address >= reach && mapping.base > address)
      break;
  }
  return nullptr;
}

Mapping *Transaction::find_overlap(HostAddress begin, std::size_t size) {
  Mapping *const mapping = at_or_above(begin, size);
  return mapping != nullptr && (mapping->begin <= begin || mapping->begin - begin < size) ? mapping
                                                                                          : nullptr;
}

Mapping *Transaction::find_holder(HostAddress begin, std::size_t size) {
  Mapping *mapping = size == 0 ? find_pointee(begin) : find_overlap(begin, 0);
  return size == 0 || (mapping != nullptr && mapping->holds(begin, size)) ? mapping : nullptr;
}

Mapping *Transaction::find_pointee(HostAddress address) {
  Mapping *const mapping = at_or_above(address, 0);
  return mapping != nullptr && std::min(mapping->begin, mapping->base) <= address ? mapping
                                                                                  : nullptr;
}

bool Transaction::contains(MappingId id) const {
  const auto found = table_.mappings_.find(id.begin);
  return found != table_.mappings_.end() && found->second.serial == id.serial;
}

bool Transaction::is_moving(const Item &item) {
  const auto moves = [](const Mapping *mapping) {
    return mapping != nullptr && mapping->state != Mapping::State::present;
  };
  const bool is_attach = item.type.has(MapType::attach);
  return moves(find_item(item.begin, is_attach ? 0 : item.size)) ||
         ((is_attach || item.type.has(MapType::pointer_and_object)) &&
          moves(find_overlap(item.base, sizeof(void *))));
}

void Transaction::await_items(std::span<const Item> items) {
  serial_at_start_ = 0;
  serial_at_turn_ = all_serials;
  table_.changed_.wait(lock_, [&] {
    return table_.unfinished_ == 0 ||
           std::ranges::none_of(items, [&](const Item &item) { return is_moving(item); });
  });
  serial_at_start_ = table_.last_serial_;
}

Mapping &Transaction::create(Mapping &&mapping) {
  mapping.state = Mapping::State::arriving;
  return *moving_.push_back(&insert(std::move(mapping)));
}

void Transaction::remove(Mapping &mapping) {
  moving_.push_back(&mapping)->state = Mapping::State::leaving;
  // Later transactions see its state, so the claim only serves to wait for earlier ones.
  if (!table_.claims_.empty())
    claim(mapping.begin, mapping.size);
}

bool Transaction::is_claimed_by_another(HostAddress begin, std::size_t size) {
  return std::ranges::any_of(table_.claims_,
                             [&](auto &each) { return each.second.overlap(begin, size); });
}

void Transaction::await_turn() {
  serial_at_turn_ = table_.last_serial_;
  if (claims_.empty())
    return;
  ticket_ = ++table_.last_ticket_;
  const auto own = table_.claims_.emplace(ticket_, std::move(claims_)).first;
  claims_ = {};
  ++table_.unfinished_;
  table_.changed_.wait(lock_, [&] {
    return std::none_of(table_.claims_.begin(), own,
                        [&](auto &earlier) { return own->second.overlap(earlier.second); });
  });
  --table_.unfinished_;
}

void Transaction::commit() {
  if (moving_.empty() && ticket_ == 0)
    return;
  for (Mapping *mapping : moving_) {
    if (mapping->is_new()) {
      mapping->state = Mapping::State::present;
    } else {
      ++table_.erasures_;
      table_.mappings_.erase(table_.mappings_.find(mapping->begin));
    }
  }
  moving_.clear();
  if (ticket_ != 0)
    table_.claims_.erase(std::exchange(ticket_, 0));
  table_.changed_.notify_all();
}

} // namespace gangway::llvm

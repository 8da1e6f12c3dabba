#include "plugin/llvm/mapping/mapping_table.hpp"

#include <algorithm>

namespace gangway::llvm {

Mapping *MappingTable::Access::find(HostAddress begin, std::size_t size) {
  Mapping *found = nullptr;
  table_.changed_.wait(lock_, [&] {
    const auto above = table_.mappings_.upper_bound(begin);
    if (above != table_.mappings_.begin() && begin < std::prev(above)->second.end())
      found = &std::prev(above)->second;
    else
      found =
          above != table_.mappings_.end() && above->first - begin < size ? &above->second : nullptr;
    return found == nullptr || found->state == Mapping::State::present;
  });
  return found;
}

void MappingTable::Access::erase(const Mapping &mapping) {
  table_.mappings_.at(mapping.begin).state = Mapping::State::leaving;
  ++table_.unfinished_;
  table_.changed_.wait(lock_, [&] {
    return std::ranges::none_of(table_.claims_, [&](auto &each) {
      return each.second.overlap(mapping.begin, mapping.size);
    });
  });
  --table_.unfinished_;
  ++table_.erasures_;
  table_.mappings_.erase(HostAddress{mapping.begin});
  table_.changed_.notify_all();
}

bool MappingTable::Access::is_in_global(DevicePointer address, std::size_t bytes) const {
  const auto above = table_.globals_.upper_bound(address);
  return above != table_.globals_.begin() &&
         DeviceRange{std::prev(above)->first, std::prev(above)->second}.holds(address, bytes);
}

Mapping &MappingTable::Access::insert(Mapping &&mapping) {
  mapping.serial = ++table_.last_serial_;
  const HostAddress begin = mapping.begin;
  return table_.mappings_.emplace(begin, std::move(mapping)).first->second;
}

void MappingTable::add_global(void *host, std::size_t bytes, DevicePointer device,
                              const char *name) {
  const auto begin = reinterpret_cast<HostAddress>(host);
  Access access(*this);
  if (access.find(begin, bytes) != nullptr)
    return;
  access.insert({.base = begin,
                 .begin = begin,
                 .size = bytes,
                 .device = device,
                 .dynamic_count = Mapping::infinite,
                 .name = name != nullptr ? name : "",
                 .is_global = true});
  globals_[device] = bytes;
}

void MappingTable::remove_global(void *host) {
  Access access(*this);
  if (const Mapping *mapping = access.find(reinterpret_cast<HostAddress>(host), 0);
      mapping != nullptr && mapping->is_global) {
    globals_.erase(mapping->device);
    access.erase(*mapping);
  }
}

bool MappingTable::is_surely_empty() {
  const std::unique_lock lock(mutex_, std::try_to_lock);
  return lock.owns_lock() && mappings_.empty();
}

} // namespace gangway::llvm

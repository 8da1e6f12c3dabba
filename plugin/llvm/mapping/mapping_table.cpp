#include "plugin/llvm/mapping/mapping_table.hpp"

namespace gangway::llvm {

Mapping *MappingTable::Access::find(HostAddress begin, std::size_t size) {
  const auto above = table_.mappings_.upper_bound(begin);
  if (above != table_.mappings_.begin())
    if (Mapping &below = std::prev(above)->second; begin < below.end())
      return &below;
  return above != table_.mappings_.end() && above->first - begin < size ? &above->second : nullptr;
}

Mapping *MappingTable::Access::find_holder(HostAddress begin, std::size_t size) {
  Mapping *mapping = size == 0 ? find_pointee(begin) : find(begin, 0);
  return size == 0 || (mapping != nullptr && mapping->holds(begin, size)) ? mapping : nullptr;
}

Mapping *MappingTable::Access::find_pointee(HostAddress address) {
  const auto above = table_.mappings_.upper_bound(address);
  if (above != table_.mappings_.begin())
    if (Mapping &below = std::prev(above)->second; address < below.end())
      return &below;
  return above != table_.mappings_.end() && above->second.base <= address ? &above->second
                                                                          : nullptr;
}

bool MappingTable::Access::contains(MappingId id) const {
  const auto found = table_.mappings_.find(id.begin);
  return found != table_.mappings_.end() && found->second.serial == id.serial;
}

bool MappingTable::Access::is_in_global(DevicePointer address, std::size_t bytes) const {
  const auto above = table_.globals_.upper_bound(address);
  return above != table_.globals_.begin() &&
         DeviceRange{std::prev(above)->first, std::prev(above)->second}.holds(address, bytes);
}

Mapping &MappingTable::Access::insert(Mapping mapping) {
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

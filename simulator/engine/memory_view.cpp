#include "simulator/engine/memory_view.hpp"

#include <algorithm>

namespace gangway::simulator {

std::uint32_t MemoryView::next_site(bool writes) {
  static std::atomic<std::uint32_t> counts[2];
  return counts[writes ? 1 : 0]++ % load_sites + (writes ? load_sites : 0);
}

std::optional<MemoryView::Window> MemoryView::find(std::uint64_t address, bool writing) {
  constexpr std::size_t most_recent = 32;
  std::vector<Window> &recent = recent_[writing ? 1 : 0];
  for (const Window &window : recent)
    if (address - window.start < window.size)
      return window;
  if (const std::optional<Range> range = memory_.find(address)) {
    if (rights_(*range, writing) != nullptr || (writing && range->kind == MemoryKind::constant))
      return std::nullopt;
    if (recent.size() == most_recent)
      recent.erase(recent.begin(), recent.begin() + most_recent / 2);
    return recent.emplace_back(Window{range->start, range->size, range->backing(range->start)});
  }
  if (!reaches_all_host_memory_)
    return std::nullopt;
  auto mapping = std::ranges::find_if(
      host_mappings_, [&](const HostMapping &known) { return address - known.start < known.size; });
  if (mapping == host_mappings_.end()) {
    const std::optional<HostMapping> found = find_host_mapping(address);
    if (!found)
      return std::nullopt;
    mapping = host_mappings_.insert(mapping, *found);
  }
  if (writing && !mapping->writable)
    return std::nullopt;
  return Window{mapping->start, mapping->size, reinterpret_cast<std::byte *>(mapping->start)};
}

std::byte *MemoryView::locate(std::uint32_t site, std::uint64_t address, unsigned bytes) {
  if (std::byte *known = remembered(site, address, bytes))
    return known;
  sites_[site] = find(address, site >= load_sites).value_or(Window{});
  // newlib's string functions read the whole aligned word in which a string ends.
  const bool is_aligned_load = site < load_sites && address % bytes == 0;
  return remembered(site, address, is_aligned_load ? 1 : bytes);
}

std::string MemoryView::explain(std::uint32_t site, std::uint64_t address) const {
  const std::optional<Range> range = memory_.find(address);
  if (const char *reason = range ? rights_(*range, site >= load_sites) : nullptr)
    return reason;
  if (!range && reaches_all_host_memory_ && site >= load_sites && find_host_mapping(address))
    return "in host memory that is read-only";
  return memory_.describe(address);
}

void MemoryView::refresh() {
  const std::uint64_t generation = memory_.generation();
  if (generation == generation_)
    return;
  generation_ = generation;
  sites_.fill({});
  for (std::vector<Window> &recent : recent_)
    recent.clear();
}

} // namespace gangway::simulator

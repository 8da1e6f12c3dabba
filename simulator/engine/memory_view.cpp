#include "simulator/engine/memory_view.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

namespace gangway::simulator {

std::string MemoryAccess::text() const {
  return fmt::format("{} of {} byte{} at {:#x}", writes ? "write" : "read", bytes,
                     bytes == 1 ? "" : "s", address);
}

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

std::byte *MemoryView::look_up(std::uint32_t site, std::uint64_t address, unsigned bytes) {
  sites_[site] = find(address, site >= load_sites).value_or(Window{});
  // newlib's string functions read the whole aligned word in which a string ends.
  const bool is_aligned_load = site < load_sites && address % bytes == 0;
  return remembered(site, address, is_aligned_load ? 1 : bytes);
}

void MemoryView::report_access(std::uint32_t site, const MemoryAccess &access,
                               const std::byte *data, const AccessSite &origin) {
  Window &window = sites_[site];
  std::uint64_t start = window.start;
  std::uint64_t end = window.start + window.size;
  for (const auto &observer : observers_) {
    const Interval unwatched = observer->on_access(access, data, origin);
    start = std::max(start, unwatched.start);
    end = std::min(end, unwatched.end);
  }
  window =
      start < end ? Window{start, end - start, window.backing + (start - window.start)} : Window{};
}

std::byte *MemoryView::recover(std::uint32_t site, std::uint64_t address, unsigned bytes,
                               const AccessSite &origin) {
  // Memory that is there, but that the kernel has no right to, always faults.
  if (std::exchange(sites_[site], {}).size == 0 && memory_.find(address))
    return nullptr;
  bool goes_on = false;
  for (const auto &observer : observers_)
    goes_on = observer->on_invalid_access({address, bytes, site >= load_sites}, origin) || goes_on;
  nowhere_ = {};
  return goes_on ? nowhere_.data() : nullptr;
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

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

std::byte *MemoryView::locate_unchecked(std::uint32_t site, std::uint64_t address, unsigned bytes) {
  sites_[site] = find(address, site >= load_sites).value_or(Window{});
  // newlib's string functions read the whole aligned word in which a string ends.
  const bool is_aligned_load = site < load_sites && address % bytes == 0;
  return remembered(site, address, is_aligned_load ? 1 : bytes);
}

Labels::Verdict MemoryView::rule(std::uint32_t site, std::uint64_t address, const std::byte *place,
                                 unsigned bytes) {
  const auto [verdict, alike] = check_->labels().rule(address, place, bytes, site >= load_sites);
  Window &window = sites_[site];
  const std::uint64_t start = std::max(window.start, alike.start);
  const std::uint64_t end = std::min(window.start + window.size, alike.end);
  window =
      start < end ? Window{start, end - start, window.backing + (start - window.start)} : Window{};
  return verdict;
}

std::byte *MemoryView::locate(std::uint32_t site, std::uint64_t address, unsigned bytes) {
  if (std::byte *known = remembered(site, address, bytes))
    return known;
  std::byte *place = locate_unchecked(site, address, bytes);
  return place == nullptr || check_ == nullptr ||
                 rule(site, address, place, bytes) == Labels::Verdict::sound
             ? place
             : nullptr;
}

std::byte *MemoryView::excuse(std::uint32_t site, std::uint64_t address, unsigned bytes,
                              const Culprit &culprit) {
  if (check_ == nullptr)
    return nullptr;
  const KernelCheck::Access access{address, bytes, site >= load_sites};
  std::byte *place = locate_unchecked(site, address, bytes);
  if (place == nullptr) {
    // The memory is there, and the kernel lacks the right to it.
    if (sites_[site].size == 0 && memory_.find(address))
      return nullptr;
    sites_[site] = {};
    check_->note_stray(access, culprit);
    nowhere_ = {};
    return nowhere_.data();
  }
  const Labels::Verdict verdict = rule(site, address, place, bytes);
  if (verdict == Labels::Verdict::guard) {
    Scene scene = culprit.describe();
    scene.what = access.text() + ", beyond the thread's stack";
    throw KernelFault(KernelFault::Kind::stack_overflow, scene.what, address, scene);
  }
  if (verdict == Labels::Verdict::unwritten)
    check_->note_unwritten(access, culprit);
  return place;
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

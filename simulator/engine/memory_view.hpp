#pragma once

#include "simulator/engine/address_space.hpp"
#include "simulator/engine/observer.hpp"

#include <array>
#include <span>

namespace gangway::simulator {

/// The memory that one launch may touch. Each load and store in the code has a site, which
/// remembers the range that it last hit. An access to global memory that its site's window does not
/// cover goes through `locate`. Owned by one thread of one launch; not thread-safe.
class MemoryView {
public:
  /// Loads use the sites below this number, and stores as many again above it.
  static constexpr std::uint32_t load_sites = 512;

  /// A site that is unlikely to be that of any access nearby. Thread-safe.
  static std::uint32_t next_site(bool writes);

  struct Window {
    std::uint64_t start = 0;
    std::uint64_t size = 0;
    std::byte *backing = nullptr;
  };

  /// Null if the kernel's device may touch the range, or else a clause that says why not. Copies of
  /// a view call it from several threads.
  using Rights = std::function<const char *(const Range &, bool writing)>;

  MemoryView(AddressSpace &memory, Rights rights, bool reaches_all_host_memory,
             std::span<const std::unique_ptr<LaunchObserver>> observers = {})
      : memory_(memory), rights_(std::move(rights)),
        reaches_all_host_memory_(reaches_all_host_memory), observers_(observers) {}

  const Window &window(std::uint32_t site) const { return sites_[site]; }
  /// Null unless the site already knows the address.
  std::byte *remembered(std::uint32_t site, std::uint64_t address, unsigned bytes) const {
    const Window &window = sites_[site];
    const std::uint64_t offset = address - window.start;
    return offset < window.size && offset + bytes <= window.size ? window.backing + offset
                                                                 : nullptr;
  }
  /// Points the site's window at the address, and tells no observer. Null if the kernel may not
  /// make this access.
  std::byte *look_up(std::uint32_t site, std::uint64_t address, unsigned bytes);
  /// The host's bytes for an access, or null if the kernel may not make it. `make_site` gives an
  /// AccessSite, and is called only for observers. Throws KernelFault.
  template <class MakeSite>
  std::byte *locate(std::uint32_t site, std::uint64_t address, unsigned bytes, MakeSite make_site) {
    if (std::byte *known = remembered(site, address, bytes))
      return known;
    std::byte *data = look_up(site, address, bytes);
    if (data != nullptr && !observers_.empty()) [[unlikely]]
      report_access(site, {address, bytes, site >= load_sites}, data, make_site());
    return data;
  }
  /// Tells the observers of an access that `locate` has refused. Returns zeroed bytes to go on
  /// with, or null if the kernel must fault.
  std::byte *recover(std::uint32_t site, std::uint64_t address, unsigned bytes,
                     const AccessSite &origin);
  /// Tells the observers of an atomic operation that found `old` at `data`.
  template <class MakeSite>
  void report_atomic(std::uint64_t address, const std::byte *data, unsigned bytes,
                     std::uint64_t old, std::uint64_t operand, const MakeSite &make_site) {
    for (const auto &observer : observers_)
      observer->on_atomic({address, bytes, true}, data, old, operand, std::cref(make_site));
  }
  bool is_constant(std::uint64_t address) const {
    const std::optional<Range> range = memory_.find(address);
    return range && range->kind == MemoryKind::constant;
  }
  /// Says why `locate` gave null.
  std::string explain(std::uint32_t site, std::uint64_t address) const;
  /// Forgets the ranges if any memory was released.
  void refresh();

private:
  std::optional<Window> find(std::uint64_t address, bool writing);
  /// Also narrows the site's window to the addresses that no observer needs to hear of again.
  void report_access(std::uint32_t site, const MemoryAccess &access, const std::byte *data,
                     const AccessSite &origin);

  AddressSpace &memory_;
  Rights rights_;
  bool reaches_all_host_memory_;
  std::span<const std::unique_ptr<LaunchObserver>> observers_;
  /// Takes the place of memory that is not there. No access is wider.
  alignas(16) std::array<std::byte, 64> nowhere_{};
  std::uint64_t generation_ = 0;
  std::vector<HostMapping> host_mappings_;
  /// The latest ranges that any site has read, and written. A kernel touches few.
  std::array<std::vector<Window>, 2> recent_;
  std::array<Window, std::size_t{2} * load_sites> sites_;
};

} // namespace gangway::simulator

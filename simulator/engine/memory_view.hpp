#pragma once

#include "simulator/engine/address_space.hpp"

#include <array>
#include <functional>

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

  MemoryView(AddressSpace &memory, Rights rights, bool reaches_all_host_memory)
      : memory_(memory), rights_(std::move(rights)),
        reaches_all_host_memory_(reaches_all_host_memory) {}

  const Window &window(std::uint32_t site) const { return sites_[site]; }
  /// Null unless the site already knows the address.
  std::byte *remembered(std::uint32_t site, std::uint64_t address, unsigned bytes) const {
    const Window &window = sites_[site];
    const std::uint64_t offset = address - window.start;
    return offset < window.size && offset + bytes <= window.size ? window.backing + offset
                                                                 : nullptr;
  }
  /// Null if the kernel may not make this access.
  std::byte *locate(std::uint32_t site, std::uint64_t address, unsigned bytes);
  bool is_constant(std::uint64_t address) const {
    const std::optional<Range> range = memory_.find(address);
    return range && range->kind == MemoryKind::constant;
  }
  /// Why `locate` gave null.
  std::string explain(std::uint32_t site, std::uint64_t address) const;
  /// Forgets the ranges if any memory was released.
  void refresh();

private:
  std::optional<Window> find(std::uint64_t address, bool writing);

  AddressSpace &memory_;
  Rights rights_;
  bool reaches_all_host_memory_;
  std::uint64_t generation_ = 0;
  std::vector<HostMapping> host_mappings_;
  /// The latest ranges that any site has read, and written. A kernel touches few.
  std::array<std::vector<Window>, 2> recent_;
  std::array<Window, std::size_t{2} * load_sites> sites_;
};

} // namespace gangway::simulator

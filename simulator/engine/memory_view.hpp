#pragma once

#include "simulator/engine/kernel_check.hpp"

#include <array>
#include <cstring>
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

  MemoryView(AddressSpace &memory, Rights rights, bool reaches_all_host_memory,
             KernelCheck *check = nullptr)
      : memory_(memory), rights_(std::move(rights)),
        reaches_all_host_memory_(reaches_all_host_memory), check_(check) {}

  const Window &window(std::uint32_t site) const { return sites_[site]; }
  /// Null unless the site already knows the address.
  std::byte *remembered(std::uint32_t site, std::uint64_t address, unsigned bytes) const {
    const Window &window = sites_[site];
    const std::uint64_t offset = address - window.start;
    return offset < window.size && offset + bytes <= window.size ? window.backing + offset
                                                                 : nullptr;
  }
  /// Null if the kernel may not make this access, or if the check must hear of it.
  std::byte *locate(std::uint32_t site, std::uint64_t address, unsigned bytes);
  /// For an access that `locate` has refused: reports it, and gives bytes to go on with. Null if
  /// there is no check, or the access is none of its business. Throws KernelFault.
  std::byte *excuse(std::uint32_t site, std::uint64_t address, unsigned bytes,
                    const Culprit &culprit);
  /// After an atomic operation that found `old` in the bytes.
  template <class Blame>
  void note_update(std::uint64_t address, const std::byte *bytes, unsigned count, std::uint64_t old,
                   std::uint64_t operand, Blame blame) {
    // An exchange makes no use of what was there.
    if (check_ != nullptr && count >= 4 && std::memcmp(&old, &junk_word, count) == 0 &&
        std::memcmp(bytes, &operand, count) != 0 && check_->labels().holds_data(address))
        [[unlikely]]
      check_->note_unwritten({address, count, false}, blame());
  }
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
  std::byte *locate_unchecked(std::uint32_t site, std::uint64_t address, unsigned bytes);
  /// Also narrows the site's window to what needs no further ruling.
  Labels::Verdict rule(std::uint32_t site, std::uint64_t address, const std::byte *place,
                       unsigned bytes);

  AddressSpace &memory_;
  Rights rights_;
  bool reaches_all_host_memory_;
  KernelCheck *check_;
  /// Takes the place of memory that is not there. No access is wider.
  alignas(16) std::array<std::byte, 64> nowhere_{};
  std::uint64_t generation_ = 0;
  std::vector<HostMapping> host_mappings_;
  /// The latest ranges that any site has read, and written. A kernel touches few.
  std::array<std::vector<Window>, 2> recent_;
  std::array<Window, std::size_t{2} * load_sites> sites_;
};

} // namespace gangway::simulator

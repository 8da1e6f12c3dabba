/// AMD code objects: reading one, and loading it into a device's memory.
#pragma once

#include "simulator/engine/address_space.hpp"

#include <expected>
#include <memory>
#include <span>

namespace gangway::simulator::amdgpu {

/// What a code object says of XNACK or SRAM ECC.
enum class Feature { any, off, on };

/// A copy of an ELF code object whose structure has been checked. Immutable.
struct CodeObject {
  /// A failure is a clause such as "it is cut short".
  static std::expected<CodeObject, std::string> parse(std::span<const std::byte> file);

  std::vector<std::byte> bytes;
  unsigned version = 0;  ///< of the code object format: 3 to 6
  std::string processor; ///< such as `gfx90a`; empty if it is not known
  Feature xnack = Feature::any;
  Feature sram_ecc = Feature::any;
};

struct Symbol {
  /// A kernel's ends in `.kd`, and its address is that of its descriptor.
  std::string name;
  std::uint64_t address = 0;
  std::uint64_t size = 0;
  bool is_kernel = false;
  /// The fields below come from a kernel's descriptor.
  std::uint32_t group_bytes = 0;
  std::uint32_t private_bytes = 0;
  std::uint32_t argument_bytes = 0;
  bool uses_dynamic_stack = false;
};

class CodeCache;
class InstructionSet;

/// A code object in device memory, relocated. Its executable and its launches share it, and it
/// releases that memory when destroyed. Its code is decoded as it is first run, by any thread; the
/// rest is immutable.
class Image {
public:
  struct Refusal {
    enum class Kind { malformed, undefined_symbol, no_memory, no_decoder } kind;
    std::string reason;
  };
  /// An image of more than `room` bytes is refused before any memory is touched.
  static std::expected<std::shared_ptr<Image>, Refusal> load(const CodeObject &object,
                                                             const InstructionSet &instructions,
                                                             AddressSpace &memory,
                                                             const void *owner, std::uint64_t room);

  Image(const Image &) = delete;
  Image &operator=(const Image &) = delete;
  ~Image();

  /// The kernels and the variables that ROCr would list.
  const std::vector<Symbol> &symbols() const { return symbols_; }
  const Range &range() const { return range_; }
  CodeCache &code() { return *code_; }

private:
  Image(AddressSpace &memory, const Range &range);

  AddressSpace &memory_;
  Range range_;
  std::vector<Symbol> symbols_;
  std::unique_ptr<CodeCache> code_;
};

} // namespace gangway::simulator::amdgpu

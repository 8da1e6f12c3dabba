#pragma once

#include <elf.h>

#include <cstddef>
#include <expected>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace gangway::simulator::amdgpu {

struct ElfSymbol {
  std::string_view name;
  Elf64_Sym entry{};

  bool is_defined() const { return entry.st_shndx != SHN_UNDEF; }
  unsigned type() const { return ELF64_ST_TYPE(entry.st_info); }
};

struct ElfRelocation {
  Elf64_Rela entry{};
  ElfSymbol symbol;
};

/// The tables of a linked AMD code object, each checked to lie within the file. Names point into
/// the file's bytes.
struct ElfContents {
  /// A failure is a clause such as "it is cut short".
  static std::expected<ElfContents, std::string> read(std::span<const std::byte> bytes);

  Elf64_Ehdr header{};
  std::vector<Elf64_Phdr> segments; ///< those to load
  std::uint64_t loaded_bytes = 0;
  /// From the first executable segment to the end of the last one's contents.
  std::uint64_t code_start = 0;
  std::uint64_t code_bytes = 0;
  std::vector<ElfSymbol> symbols;
  std::vector<ElfRelocation> relocations;
};

} // namespace gangway::simulator::amdgpu

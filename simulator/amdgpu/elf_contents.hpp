#pragma once

#include "formats/elf/reader.hpp"

#include <cstddef>
#include <expected>
#include <span>
#include <string>

namespace gangway::simulator::amdgpu {

using ElfSymbol = formats::elf::Symbol;

struct ElfRelocation {
  Elf64_Rela entry{};
  ElfSymbol symbol;
};

/// The tables of a linked AMD code object, each checked to lie within the file. Names point into
/// the file's bytes, which the caller owns. Threads may share it.
struct ElfContents {
  /// A failure is a clause such as "it is cut short".
  static std::expected<ElfContents, std::string> read(std::span<const std::byte> bytes);

  Elf64_Ehdr header{};
  std::vector<Elf64_Phdr> segments; ///< the segments to load
  std::uint64_t loaded_bytes = 0;
  /// The code reaches from the first executable segment to the end of the last one's contents.
  std::uint64_t code_start = 0;
  std::uint64_t code_bytes = 0;
  std::vector<ElfSymbol> symbols;
  std::vector<ElfRelocation> relocations;
};

} // namespace gangway::simulator::amdgpu

#pragma once

#include "formats/bytes.hpp"
#include "formats/read_budget.hpp"

#include <elf.h>

#include <optional>

namespace gangway::formats::elf {

struct Symbol {
  std::string_view name;
  Elf64_Sym entry{};

  bool is_defined() const { return entry.st_shndx != SHN_UNDEF; }
  unsigned type() const { return ELF64_ST_TYPE(entry.st_info); }
};

/// Reads a 64-bit ELF file in the host's byte order. Every read is checked against the file's end,
/// and names are charged to a `ReadBudget`. This class gives what a damaged file has, and never
/// throws; a subclass refuses such files in `report`, or gets the bytes elsewhere in `fetch`.
///
/// The caller owns the bytes, which may go on beyond the file's end, and must outlive the results.
/// A reader is for one thread.
class Reader {
public:
  enum class Flaw { cut_short, bad_name, bad_link, beyond_budget };

  explicit Reader(std::string_view file) : Reader(file, ReadBudget(file.size())) {}
  Reader(std::string_view file, ReadBudget start) : budget(start), file_(file) {}
  virtual ~Reader() = default;

  /// A range of the file, which `what` names for `report`.
  std::string_view bytes(std::uint64_t offset, std::uint64_t size, std::string_view what = {});
  /// Charges the budget, and returns false once that is exceeded.
  bool take(std::uint64_t size);

  const Elf64_Ehdr &header();
  std::vector<Elf64_Phdr> segments();
  const std::vector<Elf64_Shdr> &sections();
  /// The table of the sections' names; null if the header names no section that exists.
  const Elf64_Shdr *name_table();
  /// The section that `sh_link` refers to, or one of type SHT_NULL.
  Elf64_Shdr linked_to(const Elf64_Shdr &section);
  /// The first section of that name, or one of type SHT_NULL.
  Elf64_Shdr find_section(std::string_view name);
  /// Empty for a section that takes no room in the file.
  std::string_view contents(const Elf64_Shdr &section, std::string_view what = {});
  /// A name in the contents of a string table. `what` says whose it is, for `report`.
  std::string_view name(std::string_view table, std::uint64_t offset, std::string_view what = {});

  /// All the entries of a symbol table; none if the budget is exceeded.
  std::vector<Symbol> symbols(const Elf64_Shdr &table);
  /// What the file defines in its dynamic symbol table, or if it has none, in the full one. The
  /// tables are charged too, since many headers in one program can share them.
  std::vector<Symbol> defined_symbols();
  /// A defined symbol's initial value; empty if the file has none.
  std::string_view contents(const Symbol &symbol);

  ReadBudget budget;

protected:
  /// Returns fewer bytes than `size` where the file ends.
  virtual std::string_view fetch(std::uint64_t offset, std::uint64_t size) {
    return part(file_, offset, size);
  }
  /// Is told of each flaw, and may throw.
  virtual void report(Flaw /*flaw*/, std::string_view /*what*/) {}

private:
  std::string_view file_;
  std::optional<Elf64_Ehdr> header_;
  std::optional<std::vector<Elf64_Shdr>> sections_;
};

/// A cubin's architecture, such as 80. CUDA 13 moved it from the flags' first byte to their second.
inline int cubin_architecture(const Elf64_Ehdr &header) {
  return static_cast<int>(header.e_flags >> (header.e_ident[EI_ABIVERSION] >= 8 ? 8 : 0) & 0xff);
}

} // namespace gangway::formats::elf

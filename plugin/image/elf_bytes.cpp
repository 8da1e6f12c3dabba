#include "plugin/image/elf_bytes.hpp"

#include <elf.h>

#include <algorithm>

namespace gangway::image {
namespace {

Elf64_Shdr section_at(std::string_view file, std::uint64_t index) {
  return read<Elf64_Shdr>(part(file, read<Elf64_Ehdr>(file, 0).e_shoff),
                          index * sizeof(Elf64_Shdr));
}

/// Those that lie within the bytes.
std::uint64_t section_count(std::string_view file) {
  const auto header = read<Elf64_Ehdr>(file, 0);
  return std::min<std::uint64_t>(header.e_shnum,
                                 part(file, header.e_shoff).size() / sizeof(Elf64_Shdr));
}

std::string_view contents_of(std::string_view file, const Elf64_Shdr &section) {
  return section.sh_type != SHT_NOBITS ? part(file, section.sh_offset, section.sh_size) : "";
}

} // namespace

std::vector<Symbol> defined_symbols(std::string_view file, formats::ReadBudget &budget) {
  const std::uint64_t count = section_count(file);
  if (!budget.take(count * sizeof(Elf64_Shdr)))
    return {};
  Elf64_Shdr table{};
  for (std::uint64_t index = 0; index < count; ++index)
    if (const Elf64_Shdr section = section_at(file, index);
        section.sh_type == SHT_DYNSYM ||
        (section.sh_type == SHT_SYMTAB && table.sh_type == SHT_NULL))
      table = section;
  const std::string_view entries = contents_of(file, table);
  const std::string_view names = contents_of(file, section_at(file, table.sh_link));
  if (!budget.take(entries.size()))
    return {};
  std::vector<Symbol> symbols;
  for (std::size_t offset = 0; offset < entries.size(); offset += sizeof(Elf64_Sym)) {
    const auto entry = read<Elf64_Sym>(entries, offset);
    if (entry.st_shndx == SHN_UNDEF)
      continue;
    const Elf64_Shdr home = section_at(file, entry.st_shndx);
    symbols.push_back({string_at(names, entry.st_name), entry.st_size,
                       part(contents_of(file, home), entry.st_value - home.sh_addr, entry.st_size),
                       ELF64_ST_BIND(entry.st_info) == STB_WEAK});
    if (!budget.take(symbols.back().name.size()))
      return {};
  }
  return symbols;
}

std::string_view section_named(std::string_view file, std::string_view name) {
  const auto header = read<Elf64_Ehdr>(file, 0);
  const std::string_view names = contents_of(file, section_at(file, header.e_shstrndx));
  for (std::uint64_t index = 0, count = section_count(file); index < count; ++index)
    if (const Elf64_Shdr section = section_at(file, index);
        string_at(part(names, section.sh_name, name.size() + 1), 0) == name)
      return contents_of(file, section);
  return {};
}

} // namespace gangway::image

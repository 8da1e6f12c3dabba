#include "formats/elf/reader.hpp"

#include <algorithm>

namespace gangway::formats::elf {

std::string_view Reader::bytes(std::uint64_t offset, std::uint64_t size, std::string_view what) {
  const std::string_view found = fetch(offset, size);
  if (found.size() < size)
    report(Flaw::cut_short, what);
  return found;
}

bool Reader::take(std::uint64_t size) {
  if (!budget.take(size))
    report(Flaw::beyond_budget, {});
  return !budget.is_exceeded();
}

const Elf64_Ehdr &Reader::header() {
  if (!header_)
    header_ = read<Elf64_Ehdr>(bytes(0, sizeof(Elf64_Ehdr), "the header"), 0);
  return *header_;
}

std::vector<Elf64_Phdr> Reader::segments() {
  return read_all<Elf64_Phdr>(bytes(header().e_phoff, header().e_phnum * sizeof(Elf64_Phdr)));
}

const std::vector<Elf64_Shdr> &Reader::sections() {
  if (!sections_) {
    const std::uint64_t start = header().e_shoff;
    std::uint64_t count = header().e_shnum;
    // A count that the header's field can't hold is in the first entry.
    if (count == 0 && start != 0)
      count = std::min<std::uint64_t>(read<Elf64_Shdr>(fetch(start, sizeof(Elf64_Shdr)), 0).sh_size,
                                      UINT32_MAX);
    sections_ =
        read_all<Elf64_Shdr>(bytes(start, count * sizeof(Elf64_Shdr), "the table of sections"));
  }
  return *sections_;
}

const Elf64_Shdr *Reader::name_table() {
  const std::vector<Elf64_Shdr> &all = sections();
  const std::size_t index =
      header().e_shstrndx == SHN_XINDEX && !all.empty() ? all[0].sh_link : header().e_shstrndx;
  return index < all.size() ? &all[index] : nullptr;
}

Elf64_Shdr Reader::linked_to(const Elf64_Shdr &section) {
  if (section.sh_link < sections().size())
    return sections()[section.sh_link];
  report(Flaw::bad_link, {});
  return {};
}

Elf64_Shdr Reader::find_section(std::string_view name) {
  const Elf64_Shdr *table = name_table();
  const std::string_view names = table != nullptr ? contents(*table) : "";
  for (const Elf64_Shdr &section : sections())
    if (string_at(part(names, section.sh_name, name.size() + 1), 0) == name)
      return section;
  return {};
}

std::string_view Reader::contents(const Elf64_Shdr &section, std::string_view what) {
  return section.sh_type != SHT_NOBITS ? bytes(section.sh_offset, section.sh_size, what) : "";
}

std::string_view Reader::name(std::string_view table, std::uint64_t offset, std::string_view what) {
  const std::string_view found = string_at(table, offset);
  if (offset + found.size() >= table.size())
    report(Flaw::bad_name, what);
  take(found.size());
  return found;
}

std::vector<Symbol> Reader::symbols(const Elf64_Shdr &table) {
  const std::string_view names = contents(linked_to(table));
  std::vector<Symbol> found;
  for (const Elf64_Sym &entry : read_all<Elf64_Sym>(contents(table))) {
    found.push_back({name(names, entry.st_name), entry});
    if (budget.is_exceeded())
      return {};
  }
  return found;
}

std::vector<Symbol> Reader::defined_symbols() {
  if (budget.is_exceeded() || !take(sections().size() * sizeof(Elf64_Shdr)))
    return {};
  Elf64_Shdr table{};
  for (const Elf64_Shdr &section : sections())
    if (section.sh_type == SHT_DYNSYM ||
        (section.sh_type == SHT_SYMTAB && table.sh_type == SHT_NULL))
      table = section;
  if (!take(contents(table).size()))
    return {};
  std::vector<Symbol> found = symbols(table);
  std::erase_if(found, [](const Symbol &symbol) { return !symbol.is_defined(); });
  return found;
}

std::string_view Reader::contents(const Symbol &symbol) {
  if (symbol.entry.st_shndx >= sections().size())
    return {};
  const Elf64_Shdr &home = sections()[symbol.entry.st_shndx];
  return part(contents(home), symbol.entry.st_value - home.sh_addr, symbol.entry.st_size);
}

} // namespace gangway::formats::elf

#include "simulator/amdgpu/elf_contents.hpp"

#include "formats/read_budget.hpp"

#include <algorithm>
#include <cstring>
#include <stdexcept>
#include <utility>

namespace gangway::simulator::amdgpu {
namespace {

constexpr unsigned hsa_os_abi = 64;

struct Flaw : std::runtime_error {
  using std::runtime_error::runtime_error;
};

void require(bool holds, const char *otherwise) {
  if (!holds)
    throw Flaw(otherwise);
}

using Bytes = std::span<const std::byte>;

struct File {
  Bytes bytes;
  formats::ReadBudget budget{bytes.size()};

  void take(std::uint64_t count) { require(budget.take(count), formats::ReadBudget::exceeded); }
};

Bytes part_of(File &file, std::uint64_t offset, std::uint64_t count) {
  require(offset <= file.bytes.size() && count <= file.bytes.size() - offset, "it is cut short");
  file.take(count);
  return file.bytes.subspan(offset, count);
}

template <typename Entry>
std::vector<Entry> table_at(File &file, std::uint64_t offset, std::uint64_t count) {
  const Bytes bytes = part_of(file, offset, count * sizeof(Entry));
  std::vector<Entry> table(count);
  std::ranges::copy(bytes, reinterpret_cast<std::byte *>(table.data()));
  return table;
}

template <typename Entry>
std::vector<Entry> entries_of(File &file, const Elf64_Shdr &section) {
  return table_at<Entry>(file, section.sh_offset, section.sh_size / sizeof(Entry));
}

Elf64_Ehdr read_header(File &file) {
  require(file.bytes.size() >= SELFMAG && std::memcmp(file.bytes.data(), ELFMAG, SELFMAG) == 0,
          "it is not an ELF file");
  const Elf64_Ehdr header = table_at<Elf64_Ehdr>(file, 0, 1).front();
  require(header.e_ident[EI_CLASS] == ELFCLASS64 && header.e_ident[EI_DATA] == ELFDATA2LSB &&
              header.e_machine == EM_AMDGPU,
          "it is not for an AMD GPU");
  require(header.e_ident[EI_OSABI] == hsa_os_abi, "it is not for the HSA runtime");
  require(header.e_type == ET_DYN, "it has not been linked as a shared object");
  require(header.e_phentsize == sizeof(Elf64_Phdr) && header.e_shentsize == sizeof(Elf64_Shdr),
          "its tables have entries of the wrong size");
  return header;
}

void read_segments(File &file, ElfContents &contents) {
  bool has_code = false;
  for (const Elf64_Phdr &segment :
       table_at<Elf64_Phdr>(file, contents.header.e_phoff, contents.header.e_phnum)) {
    if (segment.p_type != PT_LOAD)
      continue;
    part_of(file, segment.p_offset, segment.p_filesz);
    require(segment.p_filesz <= segment.p_memsz && (segment.p_vaddr | segment.p_memsz) >> 48 == 0,
            "a segment has an impossible address or size");
    require(segment.p_vaddr >= contents.loaded_bytes, "its segments overlap or are out of order");
    contents.segments.push_back(segment);
    contents.loaded_bytes = segment.p_vaddr + segment.p_memsz;
    if ((segment.p_flags & PF_X) == 0)
      continue;
    if (!std::exchange(has_code, true))
      contents.code_start = segment.p_vaddr;
    contents.code_bytes = segment.p_vaddr + segment.p_filesz - contents.code_start;
  }
  // Every word of that span, gaps included, gets an entry in the cache of decoded code.
  file.take(contents.code_bytes);
  require(contents.loaded_bytes != 0, "it has nothing to load");
}

const Elf64_Shdr &linked_to(const Elf64_Shdr &section, const std::vector<Elf64_Shdr> &sections) {
  require(section.sh_link < sections.size(), "a section refers to one that does not exist");
  return sections[section.sh_link];
}

std::vector<ElfSymbol> read_symbols(File &file, const Elf64_Shdr &table,
                                    const std::vector<Elf64_Shdr> &sections) {
  const Elf64_Shdr &strings = linked_to(table, sections);
  const Bytes bytes = part_of(file, strings.sh_offset, strings.sh_size);
  const std::string_view names(reinterpret_cast<const char *>(bytes.data()), bytes.size());
  std::vector<ElfSymbol> symbols;
  for (const Elf64_Sym &entry : entries_of<Elf64_Sym>(file, table)) {
    const std::size_t end = names.find('\0', entry.st_name);
    require(end != std::string_view::npos, "a symbol's name lies outside the table of names");
    file.take(end - entry.st_name);
    symbols.push_back({names.substr(entry.st_name, end - entry.st_name), entry});
  }
  return symbols;
}

void read_sections(File &file, ElfContents &contents) {
  const auto sections =
      table_at<Elf64_Shdr>(file, contents.header.e_shoff, contents.header.e_shnum);
  auto table = std::ranges::find(sections, Elf64_Word{SHT_SYMTAB}, &Elf64_Shdr::sh_type);
  if (table == sections.end())
    table = std::ranges::find(sections, Elf64_Word{SHT_DYNSYM}, &Elf64_Shdr::sh_type);
  require(table != sections.end(), "it has no symbol table");
  contents.symbols = read_symbols(file, *table, sections);

  for (const Elf64_Shdr &section : sections) {
    // Relocations that name a section were applied by the linker, and kept by --emit-relocs.
    if (section.sh_type != SHT_RELA || section.sh_info != 0)
      continue;
    const auto symbols = read_symbols(file, linked_to(section, sections), sections);
    for (const Elf64_Rela &entry : entries_of<Elf64_Rela>(file, section)) {
      require(ELF64_R_SYM(entry.r_info) < symbols.size(),
              "a relocation refers to a symbol that does not exist");
      contents.relocations.push_back({entry, symbols[ELF64_R_SYM(entry.r_info)]});
    }
  }
}

} // namespace

std::expected<ElfContents, std::string> ElfContents::read(std::span<const std::byte> bytes) try {
  File file{bytes};
  ElfContents contents{read_header(file)};
  read_segments(file, contents);
  read_sections(file, contents);
  return contents;
} catch (const Flaw &flaw) {
  return std::unexpected(flaw.what());
}

} // namespace gangway::simulator::amdgpu

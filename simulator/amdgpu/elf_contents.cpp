#include "simulator/amdgpu/elf_contents.hpp"

#include <algorithm>
#include <stdexcept>
#include <utility>

namespace gangway::simulator::amdgpu {
namespace {

constexpr unsigned hsa_os_abi = 64;

struct BadFile : std::runtime_error {
  using std::runtime_error::runtime_error;
};

void require(bool holds, const char *otherwise) {
  if (!holds)
    throw BadFile(otherwise);
}

/// Charges every range to the budget, and throws BadFile at the first flaw.
class File final : public formats::elf::Reader {
public:
  using Reader::Reader;

private:
  std::string_view fetch(std::uint64_t offset, std::uint64_t size) override {
    const std::string_view found = Reader::fetch(offset, size);
    take(found.size());
    return found;
  }
  void report(Flaw flaw, std::string_view) override {
    require(flaw != Flaw::cut_short, "it is cut short");
    require(flaw != Flaw::bad_name, "a symbol's name lies outside the table of names");
    require(flaw != Flaw::bad_link, "a section refers to one that does not exist");
    throw BadFile(formats::ReadBudget::exceeded);
  }
};

Elf64_Ehdr read_header(File &file) {
  const Elf64_Ehdr &header = file.header();
  require(header.e_ident[EI_CLASS] == ELFCLASS64 && header.e_ident[EI_DATA] == ELFDATA2LSB &&
              header.e_machine == EM_AMDGPU,
          "it is not for an AMD GPU");
  require(header.e_ident[EI_OSABI] == hsa_os_abi, "it is not for the HSA runtime");
  require(header.e_type == ET_DYN, "it has not been linked as a shared object");
  require(header.e_phentsize == sizeof(Elf64_Phdr) && header.e_shentsize == sizeof(Elf64_Shdr),
          "its tables have entries of the wrong size");
  return header;
}

void read_segments(File &file, std::size_t file_bytes, ElfContents &contents) {
  bool has_code = false;
  for (const Elf64_Phdr &segment : file.segments()) {
    if (segment.p_type != PT_LOAD)
      continue;
    // The loader copies from this offset even if the segment is empty.
    require(segment.p_offset <= file_bytes, "it is cut short");
    file.bytes(segment.p_offset, segment.p_filesz);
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

void read_sections(File &file, ElfContents &contents) {
  const std::vector<Elf64_Shdr> &sections = file.sections();
  auto table = std::ranges::find(sections, Elf64_Word{SHT_SYMTAB}, &Elf64_Shdr::sh_type);
  if (table == sections.end())
    table = std::ranges::find(sections, Elf64_Word{SHT_DYNSYM}, &Elf64_Shdr::sh_type);
  require(table != sections.end(), "it has no symbol table");
  contents.symbols = file.symbols(*table);

  for (const Elf64_Shdr &section : sections) {
    // Relocations that name a section were applied by the linker, and kept by --emit-relocs.
    if (section.sh_type != SHT_RELA || section.sh_info != 0)
      continue;
    const auto symbols = file.symbols(file.linked_to(section));
    for (const Elf64_Rela &entry : formats::read_all<Elf64_Rela>(file.contents(section))) {
      require(ELF64_R_SYM(entry.r_info) < symbols.size(),
              "a relocation refers to a symbol that does not exist");
      contents.relocations.push_back({entry, symbols[ELF64_R_SYM(entry.r_info)]});
    }
  }
}

} // namespace

std::expected<ElfContents, std::string> ElfContents::read(std::span<const std::byte> bytes) try {
  const std::string_view text(reinterpret_cast<const char *>(bytes.data()), bytes.size());
  require(text.starts_with(ELFMAG), "it is not an ELF file");
  File file(text);
  ElfContents contents{read_header(file)};
  read_segments(file, bytes.size(), contents);
  read_sections(file, contents);
  return contents;
} catch (const BadFile &error) {
  return std::unexpected(error.what());
}

} // namespace gangway::simulator::amdgpu

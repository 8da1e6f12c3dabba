#include "tests/fuzz/elf_builder.hpp"

#include <algorithm>
#include <cstring>

namespace gangway::fuzz {

using namespace std::string_literals;

ElfBuilder::ElfBuilder(Elf64_Half machine)
    : header{.e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB, EV_CURRENT},
             .e_type = ET_DYN,
             .e_machine = machine,
             .e_version = EV_CURRENT,
             .e_ehsize = sizeof(Elf64_Ehdr),
             .e_phentsize = sizeof(Elf64_Phdr),
             .e_shentsize = sizeof(Elf64_Shdr),
             .e_shstrndx = 1} {}

std::uint64_t ElfBuilder::append(std::string_view bytes) {
  const std::uint64_t offset = end();
  contents_.append(bytes).append(-bytes.size() % 8, '\0');
  return offset;
}

Elf64_Word ElfBuilder::add_section(std::string_view name, std::string_view bytes,
                                   Elf64_Shdr shape) {
  shape.sh_name = names_.size();
  shape.sh_offset = shape.sh_addr = append(bytes);
  shape.sh_size = bytes.size();
  names_.append(name).push_back('\0');
  sections.push_back(shape);
  return sections.size() - 1;
}

void ElfBuilder::load_all() {
  segments.push_back(
      {.p_type = PT_LOAD, .p_flags = PF_R | PF_W | PF_X, .p_filesz = end(), .p_memsz = end()});
}

std::string ElfBuilder::image(std::size_t size) const {
  ElfBuilder file = *this;
  file.sections[1] = {
      .sh_type = SHT_STRTAB, .sh_offset = file.append(names_), .sh_size = names_.size()};
  file.header.e_phoff = file.append(bytes_of(segments));
  file.header.e_phnum = segments.size();
  // Last, so that a cubin is known to reach that far.
  const std::string table = bytes_of(file.sections);
  file.contents_.resize(std::max(size, file.end() + table.size()) - table.size());
  file.header.e_shoff = file.append(table);
  file.header.e_shnum = sections.size();
  std::memcpy(file.contents_.data(), &file.header, sizeof header);
  return file.contents_;
}

ElfBuilder amd_code_object(std::string_view kernel, std::size_t symbol_count) {
  ElfBuilder file(EM_AMDGPU);
  file.header.e_ident[EI_OSABI] = 64;
  file.header.e_ident[EI_ABIVERSION] = 2;
  file.header.e_flags = 0x53f;
  const std::uint64_t descriptor = file.end();
  constexpr std::uint64_t end_program = 0xbf810000;
  const Elf64_Half code = file.add_section(".text", words({0, 0, 64, 0, 0, 0, 0, 0, end_program}));
  file.load_all();
  const Elf64_Word names =
      file.add_section(".dynstr", '\0' + std::string(kernel) + ".kd\0"s, {.sh_type = SHT_STRTAB});
  std::vector<Elf64_Sym> symbols(symbol_count + 1,
                                 {.st_name = 1,
                                  .st_info = ELF64_ST_INFO(STB_GLOBAL, STT_OBJECT),
                                  .st_shndx = code,
                                  .st_value = descriptor,
                                  .st_size = 64});
  symbols.front() = {};
  file.add_section(".dynsym", bytes_of(symbols), {.sh_type = SHT_DYNSYM, .sh_link = names});
  return file;
}

ElfBuilder cubin(std::string ptx) {
  ElfBuilder file(EM_CUDA);
  file.header.e_ident[EI_ABIVERSION] = 8;
  file.header.e_flags = 80 << 8;
  std::ranges::replace(ptx, '\n', '\0');
  file.add_section(".nv_debug_ptx_txt", ptx);
  file.add_section(".nv.constant0.kernel", "");
  return file;
}

void add_line_table(ElfBuilder &file, std::string_view name, const std::string &folders_and_files,
                    const std::string &program) {
  const auto with_length = [](const std::string &bytes) {
    return bytes_of<std::uint32_t>({static_cast<std::uint32_t>(bytes.size())}) + bytes;
  };
  // The step, a flag, the line's base and range, and the operands of nine standard opcodes.
  const std::string header =
      "\2\0"s + with_length("\1\1\xfb\x0e\x0a\0\1\1\1\1\0\0\0\1"s + folders_and_files + '\0');
  const std::string set_address = "\0\x09\2"s;
  const Elf64_Word table =
      file.add_section(name, with_length(header + set_address + words({0}) + program + "\0\1\1"s));
  file.add_section(
      ".rela",
      bytes_of<Elf64_Rela>({{4 + header.size() + set_address.size(), ELF64_R_INFO(5, 2), 0}}),
      {.sh_type = SHT_RELA, .sh_info = table});
}

std::string in_container(std::string_view image) {
  // The header, and the one entry, which has no strings.
  constexpr std::uint64_t start = 72;
  return "\x10\xff\x10\xad\1\0\0\0"s + words({start + image.size(), 32, 40}) +
         words({0, 0, 0, start, image.size()}) + std::string(image);
}

void link_program(ElfBuilder &file, std::string_view symbol, std::size_t needed_libraries,
                  const std::vector<Elf64_Rela> &relocations) {
  file.load_all();
  const std::uint64_t start = file.end();
  const std::string names = "\0libomp.so\0$ORIGIN\0"s + std::string(symbol) + '\0';
  const std::string table = bytes_of(relocations);
  std::vector<Elf64_Dyn> entries(needed_libraries, {DT_NEEDED, {19}});
  entries.insert(entries.end(), {{DT_STRTAB, {file.append(names)}},
                                 {DT_STRSZ, {names.size()}},
                                 {DT_RELA, {file.append(table)}},
                                 {DT_RELASZ, {table.size()}},
                                 {DT_SONAME, {1}},
                                 {DT_RUNPATH, {11}},
                                 {DT_NULL, {0}}});
  const std::string dynamic = bytes_of(entries);
  const std::uint64_t loader = file.append("/ld.so\0"s);
  file.segments.push_back({.p_type = PT_INTERP, .p_offset = loader, .p_filesz = 7});
  file.segments.push_back(
      {.p_type = PT_DYNAMIC, .p_offset = file.append(dynamic), .p_filesz = dynamic.size()});
  file.segments.push_back({PT_LOAD, PF_R, start, start, start, file.end() - start});
}

} // namespace gangway::fuzz

#include "plugin/image/elf_file.hpp"

#include "formats/read_budget.hpp"

#include <elf.h>
#include <sys/stat.h>

#include <cerrno>
#include <cstdio>
#include <cstring>
#include <memory>

namespace gangway::image {
namespace {

template <class T>
bool read_at(std::FILE *file, std::uint64_t offset, T *items, std::size_t count) {
  return fseeko(file, static_cast<off_t>(offset), SEEK_SET) == 0 &&
         std::fread(items, sizeof(T), count, file) == count;
}

struct Closer {
  void operator()(std::FILE *file) const { std::fclose(file); }
};

} // namespace

std::expected<std::vector<Section>, std::string> read_sections(const std::string &path) {
  const std::unique_ptr<std::FILE, Closer> file(std::fopen(path.c_str(), "rbe"));
  struct stat status{};
  if (!file || fstat(fileno(file.get()), &status) != 0)
    return std::unexpected(std::strerror(errno));
  Elf64_Ehdr header{};
  const bool whole = read_at(file.get(), 0, &header, 1);
  if (std::memcmp(header.e_ident, ELFMAG, SELFMAG) != 0)
    return std::unexpected("it is not an ELF file");
  if (!whole)
    return std::unexpected("it is cut short");
  if (header.e_ident[EI_CLASS] != ELFCLASS64)
    return std::unexpected("it is not a 64-bit ELF file");
  if (header.e_shstrndx >= header.e_shnum || header.e_shentsize != sizeof(Elf64_Shdr))
    return std::unexpected("it has no section headers");

  std::vector<Elf64_Shdr> headers(header.e_shnum);
  if (!read_at(file.get(), header.e_shoff, headers.data(), headers.size()))
    return std::unexpected("it is cut short");
  const Elf64_Shdr &name_table = headers[header.e_shstrndx];
  const auto file_bytes = static_cast<std::uint64_t>(status.st_size);
  if (name_table.sh_size > file_bytes)
    return std::unexpected("its section headers are damaged");
  std::string names(name_table.sh_size, '\0');
  if (!read_at(file.get(), name_table.sh_offset, names.data(), names.size()))
    return std::unexpected("it is cut short");

  std::vector<Section> sections;
  formats::ReadBudget budget(file_bytes);
  for (const Elf64_Shdr &section : headers) {
    if (section.sh_name >= names.size())
      continue;
    sections.push_back({names.c_str() + section.sh_name, section.sh_addr, section.sh_size});
    if (!budget.take(sections.back().name.size()))
      return std::unexpected(formats::ReadBudget::exceeded);
  }
  return sections;
}

} // namespace gangway::image

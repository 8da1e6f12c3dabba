#include "formats/elf/section_list.hpp"

#include "formats/elf/reader.hpp"

#include <sys/stat.h>

#include <cerrno>
#include <cstdio>
#include <cstring>
#include <forward_list>
#include <memory>

namespace gangway::formats::elf {
namespace {

/// Copies each range that is asked for, so that a file which shrinks meanwhile causes no SIGBUS.
class DiskReader final : public Reader {
public:
  DiskReader(std::FILE *file, std::uint64_t size)
      : Reader({}, ReadBudget(size)), stream_(file), size_(size) {}

  bool is_cut_short = false;

private:
  std::string_view fetch(std::uint64_t offset, std::uint64_t size) override {
    if (offset >= size_ || fseeko(stream_, static_cast<off_t>(offset), SEEK_SET) != 0)
      return {};
    std::string &copy = copies_.emplace_front(std::min(size, size_ - offset), '\0');
    return {copy.data(), std::fread(copy.data(), 1, copy.size(), stream_)};
  }
  void report(Flaw flaw, std::string_view) override { is_cut_short |= flaw == Flaw::cut_short; }

  std::FILE *stream_;
  std::uint64_t size_;
  std::forward_list<std::string> copies_;
};

} // namespace

std::expected<std::vector<Section>, std::string> read_sections(const std::string &path) {
  const std::unique_ptr<std::FILE, int (*)(std::FILE *)> stream(std::fopen(path.c_str(), "rbe"),
                                                                std::fclose);
  struct stat status{};
  if (!stream || fstat(fileno(stream.get()), &status) != 0)
    return std::unexpected(std::strerror(errno));
  const auto size = static_cast<std::uint64_t>(status.st_size);
  DiskReader file(stream.get(), size);
  const Elf64_Ehdr &header = file.header();
  if (std::memcmp(header.e_ident, ELFMAG, SELFMAG) != 0)
    return std::unexpected("it is not an ELF file");
  if (file.is_cut_short)
    return std::unexpected("it is cut short");
  if (header.e_ident[EI_CLASS] != ELFCLASS64)
    return std::unexpected("it is not a 64-bit ELF file");
  if (header.e_shstrndx >= header.e_shnum || header.e_shentsize != sizeof(Elf64_Shdr))
    return std::unexpected("it has no section headers");
  const Elf64_Shdr *table = file.name_table();
  if (!file.is_cut_short && table->sh_size > size)
    return std::unexpected("its section headers are damaged");
  const std::string_view names = file.is_cut_short ? "" : file.contents(*table);
  if (file.is_cut_short)
    return std::unexpected("it is cut short");

  std::vector<Section> sections;
  for (const Elf64_Shdr &section : file.sections()) {
    if (section.sh_name < names.size())
      sections.push_back(
          {std::string(file.name(names, section.sh_name)), section.sh_addr, section.sh_size});
    if (file.budget.is_exceeded())
      return std::unexpected(ReadBudget::exceeded);
  }
  return sections;
}

} // namespace gangway::formats::elf

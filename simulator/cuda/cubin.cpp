#include "simulator/cuda/cubin.hpp"

#include "simulator/cuda/line_tables.hpp"
#include "simulator/engine/address_space.hpp"

#include <elf.h>
#include <fmt/format.h>

#include <algorithm>
#include <cstring>

namespace gangway::simulator::cuda {
namespace {

constexpr std::string_view text_prefix = ".nv_debug_ptx_txt";
/// Every kernel has a section for its parameters.
constexpr std::string_view kernel_prefix = ".nv.constant0.";

[[noreturn]] void damaged(std::string_view reason) {
  throw BadCubin(fmt::format("the cubin is damaged: {}", reason));
}

class Image {
public:
  Image(const char *start, std::optional<std::size_t> size)
      : start_(start), readable_(size.value_or(0)), may_grow_(!size) {}

  std::string_view bytes(std::uint64_t offset, std::uint64_t size, std::string_view what) {
    while (offset > readable_ || size > readable_ - offset) {
      const auto start = reinterpret_cast<std::uint64_t>(start_);
      const auto mapping = may_grow_ ? find_host_mapping(start + readable_) : std::nullopt;
      if (!mapping)
        damaged(fmt::format("{} lies beyond its end", what));
      readable_ = mapping->start + mapping->size - start;
    }
    budget.reach(offset + size);
    take(size);
    return {start_ + offset, size};
  }

  void take(std::uint64_t bytes) {
    if (!budget.take(bytes))
      damaged(formats::ReadBudget::exceeded);
  }

  /// By how far the image is known to reach.
  formats::ReadBudget budget{0};

private:
  const char *start_;
  std::uint64_t readable_;
  bool may_grow_;
};

/// An image need not be aligned.
template <class T>
T record_at(std::string_view table, std::size_t index) {
  T record;
  std::memcpy(&record, table.data() + index * sizeof record, sizeof record);
  return record;
}

int architecture_of(const Elf64_Ehdr &header) {
  switch (const int version = header.e_ident[EI_ABIVERSION]) {
  case 7: return static_cast<int>(header.e_flags & 0xff);
  case 8: return static_cast<int>(header.e_flags >> 8 & 0xff);
  default:
    throw BadCubin(fmt::format(
        "the cubin has ELF ABI version {}, and the software device reads 7 and 8", version));
  }
}

LineTable read_line_table(Image &file, std::string_view sections, std::size_t own) {
  std::map<std::uint64_t, std::uint64_t> symbols;
  for (std::size_t index = 0; index < sections.size() / sizeof(Elf64_Shdr); ++index) {
    const auto section = record_at<Elf64_Shdr>(sections, index);
    if (section.sh_info != own || (section.sh_type != SHT_REL && section.sh_type != SHT_RELA))
      continue;
    const std::size_t size = section.sh_type == SHT_REL ? sizeof(Elf64_Rel) : sizeof(Elf64_Rela);
    for (std::string_view rest = file.bytes(section.sh_offset, section.sh_size, "a relocation");
         rest.size() >= size; rest.remove_prefix(size)) {
      const auto relocation = record_at<Elf64_Rel>(rest, 0);
      symbols[relocation.r_offset] = ELF64_R_SYM(relocation.r_info);
    }
  }
  const auto section = record_at<Elf64_Shdr>(sections, own);
  LineTable table(file.bytes(section.sh_offset, section.sh_size, "a table of lines"), symbols,
                  file.budget);
  if (file.budget.is_exceeded())
    damaged(formats::ReadBudget::exceeded);
  return table;
}

} // namespace

Cubin read_cubin(const char *image, std::optional<std::size_t> size) {
  Image file(image, size);
  const auto header = record_at<Elf64_Ehdr>(file.bytes(0, sizeof(Elf64_Ehdr), "the header"), 0);
  if (header.e_ident[EI_CLASS] != ELFCLASS64 || header.e_ident[EI_DATA] != ELFDATA2LSB ||
      header.e_machine != EM_CUDA)
    throw BadCubin("the image is an ELF file, but not a 64-bit cubin");
  Cubin cubin{architecture_of(header)};
  if (header.e_shentsize != sizeof(Elf64_Shdr) || header.e_shstrndx >= header.e_shnum)
    damaged("its header describes no table of sections");
  const std::string_view sections =
      file.bytes(header.e_shoff, header.e_shnum * sizeof(Elf64_Shdr), "the table of sections");
  const auto names_section = record_at<Elf64_Shdr>(sections, header.e_shstrndx);
  if (names_section.sh_type != SHT_STRTAB)
    damaged("its sections have no table of names");
  const std::string_view names =
      file.bytes(names_section.sh_offset, names_section.sh_size, "the table of names");

  std::vector<std::string_view> text_names;
  std::size_t ptx_lines = 0;
  std::size_t source_lines = 0;
  for (std::size_t index = 0; index < header.e_shnum; ++index) {
    const auto section = record_at<Elf64_Shdr>(sections, index);
    const std::size_t name_end = names.find('\0', section.sh_name);
    if (name_end == std::string_view::npos)
      damaged(fmt::format("the name of section {} lies outside the table of names", index));
    const std::string_view name = names.substr(section.sh_name, name_end - section.sh_name);
    file.take(name.size());
    if (name.starts_with(kernel_prefix)) {
      cubin.kernels.emplace_back(name.substr(kernel_prefix.size()));
    } else if (name.starts_with(text_prefix)) {
      std::string text(file.bytes(section.sh_offset, section.sh_size, "the PTX"));
      std::ranges::replace(text, '\0', '\n');
      cubin.texts.push_back({std::move(text)});
      text_names.push_back(name);
    } else if (name == ".nv_debug_line_sass") {
      ptx_lines = index;
    } else if (name == ".debug_line") {
      source_lines = index;
    }
  }
  if (ptx_lines == 0 || source_lines == 0)
    return cubin;
  const LineTable source = read_line_table(file, sections, source_lines);
  if (source.is_empty())
    return cubin;
  const LineTable ptx = read_line_table(file, sections, ptx_lines);
  for (std::size_t index = 0; index < text_names.size(); ++index) {
    const std::span<const LineTable::Row> rows = ptx.rows_of(text_names[index]);
    file.take(rows.size());
    cubin.texts[index].source_lines = find_source_lines(cubin.texts[index].ptx, rows, source);
  }
  return cubin;
}

} // namespace gangway::simulator::cuda

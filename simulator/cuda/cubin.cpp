#include "simulator/cuda/cubin.hpp"

#include "formats/elf/reader.hpp"
#include "simulator/cuda/line_tables.hpp"
#include "simulator/engine/address_space.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace gangway::simulator::cuda {
namespace {

constexpr std::string_view text_prefix = ".nv_debug_ptx_txt";
/// Every kernel has a section for its parameters.
constexpr std::string_view kernel_prefix = ".nv.constant0.";

[[noreturn]] void damaged(std::string_view reason) {
  throw BadCubin(fmt::format("the cubin is damaged: {}", reason));
}

/// Reads an image whose size may be unknown, so that its budget grows with how far it is seen to
/// reach. Charges every range, and throws BadCubin at the first flaw.
class Image final : public formats::elf::Reader {
public:
  Image(const char *start, std::optional<std::size_t> size)
      : Reader({}), start_(start), readable_(size.value_or(0)), may_grow_(!size) {}

private:
  std::string_view fetch(std::uint64_t offset, std::uint64_t size) override {
    while (offset > readable_ || size > readable_ - offset) {
      const auto start = reinterpret_cast<std::uint64_t>(start_);
      const auto mapping = may_grow_ ? find_host_mapping(start + readable_) : std::nullopt;
      if (!mapping)
        return {};
      readable_ = mapping->start + mapping->size - start;
    }
    budget.reach(offset + size);
    take(size);
    return {start_ + offset, size};
  }
  void report(Flaw flaw, std::string_view what) override {
    if (flaw == Flaw::beyond_budget)
      damaged(formats::ReadBudget::exceeded);
    damaged(flaw == Flaw::bad_name
                ? fmt::format("the name of section {} lies outside the table of names", what)
                : fmt::format("{} lies beyond its end", what));
  }

  const char *start_;
  std::uint64_t readable_;
  bool may_grow_;
};

LineTable read_line_table(Image &file, std::size_t own) {
  std::map<std::uint64_t, std::uint64_t> symbols;
  for (const Elf64_Shdr &section : file.sections()) {
    if (section.sh_info != own || (section.sh_type != SHT_REL && section.sh_type != SHT_RELA))
      continue;
    const std::size_t size = section.sh_type == SHT_REL ? sizeof(Elf64_Rel) : sizeof(Elf64_Rela);
    for (std::string_view rest = file.contents(section, "a relocation"); rest.size() >= size;
         rest.remove_prefix(size)) {
      const auto relocation = formats::read<Elf64_Rel>(rest, 0);
      symbols[relocation.r_offset] = ELF64_R_SYM(relocation.r_info);
    }
  }
  LineTable table(file.contents(file.sections()[own], "a table of lines"), symbols, file.budget);
  if (file.budget.is_exceeded())
    damaged(formats::ReadBudget::exceeded);
  return table;
}

} // namespace

Cubin read_cubin(const char *image, std::optional<std::size_t> size) {
  Image file(image, size);
  const Elf64_Ehdr &header = file.header();
  if (header.e_ident[EI_CLASS] != ELFCLASS64 || header.e_ident[EI_DATA] != ELFDATA2LSB ||
      header.e_machine != EM_CUDA)
    throw BadCubin("the image is an ELF file, but not a 64-bit cubin");
  if (const int version = header.e_ident[EI_ABIVERSION]; version != 7 && version != 8)
    throw BadCubin(fmt::format(
        "the cubin has ELF ABI version {}, and the software device reads 7 and 8", version));
  Cubin cubin{formats::elf::cubin_architecture(header)};
  if (header.e_shentsize != sizeof(Elf64_Shdr) || header.e_shstrndx >= header.e_shnum)
    damaged("its header describes no table of sections");
  const Elf64_Shdr &names_section = *file.name_table();
  if (names_section.sh_type != SHT_STRTAB)
    damaged("its sections have no table of names");
  const std::string_view names = file.contents(names_section, "the table of names");

  std::vector<std::string_view> text_names;
  std::size_t ptx_lines = 0;
  std::size_t source_lines = 0;
  for (std::size_t index = 0; index < header.e_shnum; ++index) {
    const Elf64_Shdr &section = file.sections()[index];
    const std::string_view name = file.name(names, section.sh_name, std::to_string(index));
    if (name.starts_with(kernel_prefix)) {
      cubin.kernels.emplace_back(name.substr(kernel_prefix.size()));
    } else if (name.starts_with(text_prefix)) {
      std::string text(file.contents(section, "the PTX"));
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
  const LineTable source = read_line_table(file, source_lines);
  if (source.is_empty())
    return cubin;
  const LineTable ptx = read_line_table(file, ptx_lines);
  for (std::size_t index = 0; index < text_names.size(); ++index) {
    const std::span<const LineTable::Row> rows = ptx.rows_of(text_names[index]);
    file.take(rows.size());
    cubin.texts[index].source_lines = find_source_lines(cubin.texts[index].ptx, rows, source);
  }
  return cubin;
}

} // namespace gangway::simulator::cuda

#include "simulator/amdgpu/source_lines.hpp"

#include <dlfcn.h>
#include <elfutils/libdw.h>
#include <fmt/core.h>

#include <cstring>
#include <memory>

// The library is opened only for a report, so that no other run needs it or pays for it.
#define FROM_LIBDW(name) reinterpret_cast<decltype(&(name))>(dlsym(library, #name))

namespace gangway::simulator::amdgpu {
namespace {

std::string search(void *library, Dwarf *dwarf, std::uint64_t address) {
  Dwarf_Die root;
  for (Dwarf_CU *unit = nullptr;
       FROM_LIBDW(dwarf_get_units)(dwarf, unit, &unit, nullptr, nullptr, &root, nullptr) == 0;) {
    Dwarf_Line *row = FROM_LIBDW(dwarf_getsrc_die)(&root, address);
    const char *file = row != nullptr ? FROM_LIBDW(dwarf_linesrc)(row, nullptr, nullptr) : nullptr;
    if (int line = 0; file != nullptr && FROM_LIBDW(dwarf_lineno)(row, &line) == 0)
      return fmt::format("{}:{}", file, line);
  }
  return {};
}

} // namespace

SourceLines::SourceLines(std::span<const std::byte> file, std::uint64_t base) : base_(base) {
  constexpr std::string_view section = ".debug_line";
  const auto *first = reinterpret_cast<const char *>(file.data());
  if (memmem(first, file.size(), section.data(), section.size()) != nullptr)
    file_.assign(first, first + file.size());
}

std::string SourceLines::at(std::uint64_t address) const {
  void *const library = file_.empty() ? nullptr : dlopen("libdw.so.1", RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr)
    return {};
  FROM_LIBDW(elf_version)(EV_CURRENT);
  std::vector<char> copy = file_;
  const std::unique_ptr<Elf, int (*)(Elf *)> elf(FROM_LIBDW(elf_memory)(copy.data(), copy.size()),
                                                 FROM_LIBDW(elf_end));
  const std::unique_ptr<Dwarf, int (*)(Dwarf *)> dwarf(
      elf ? FROM_LIBDW(dwarf_begin_elf)(elf.get(), DWARF_C_READ, nullptr) : nullptr,
      FROM_LIBDW(dwarf_end));
  return dwarf ? search(library, dwarf.get(), address - base_) : "";
}

} // namespace gangway::simulator::amdgpu

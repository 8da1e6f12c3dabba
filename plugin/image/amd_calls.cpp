#include "plugin/image/amd_calls.hpp"

#include "plugin/image/elf_bytes.hpp"

#include <elf.h>

#include <algorithm>
#include <array>
#include <map>
#include <utility>

namespace gangway::image {
namespace {

struct LoadedSection {
  std::uint64_t address = 0;
  std::string_view bytes;

  bool holds(std::uint64_t place) const { return place - address < bytes.size(); }
};

LoadedSection loaded_section(std::string_view file, std::string_view name) {
  const std::string_view bytes = section_named(file, name);
  const auto header = read<Elf64_Ehdr>(file, 0);
  const std::string_view table = part(file, header.e_shoff, header.e_shnum * sizeof(Elf64_Shdr));
  for (std::size_t offset = 0; offset < table.size() && !bytes.empty();
       offset += sizeof(Elf64_Shdr))
    if (const auto section = read<Elf64_Shdr>(table, offset);
        section.sh_offset == std::uint64_t(bytes.begin() - file.begin()) &&
        section.sh_size == bytes.size())
      return {section.sh_addr, bytes};
  return {};
}

struct Function {
  /// Aliases share an address.
  std::vector<std::string_view> names;
  std::vector<Function *> callers;
  bool is_opaque = false;
  bool reaches_goal = false;
};

/// By their addresses.
using Functions = std::map<std::uint64_t, Function>;

Functions functions_of(std::string_view file) {
  const std::string_view symbols = section_named(file, ".symtab");
  const std::string_view names = section_named(file, ".strtab");
  Functions functions;
  for (std::size_t offset = 0; offset < symbols.size(); offset += sizeof(Elf64_Sym))
    if (const auto symbol = read<Elf64_Sym>(symbols, offset);
        ELF64_ST_TYPE(symbol.st_info) == STT_FUNC && symbol.st_shndx != SHN_UNDEF)
      functions[symbol.st_value].names.push_back(string_at(names, symbol.st_name));
  return functions;
}

/// The addresses that the loader stores, by where it stores them.
std::map<std::uint64_t, std::uint64_t> pointers_of(std::string_view file) {
  const std::string_view relocations = section_named(file, ".rela.dyn");
  const std::string_view symbols = section_named(file, ".dynsym");
  std::map<std::uint64_t, std::uint64_t> pointers;
  for (std::size_t offset = 0; offset < relocations.size(); offset += sizeof(Elf64_Rela)) {
    const auto entry = read<Elf64_Rela>(relocations, offset);
    const auto symbol = read<Elf64_Sym>(symbols, ELF64_R_SYM(entry.r_info) * sizeof(Elf64_Sym));
    pointers[entry.r_offset] = symbol.st_value + entry.r_addend;
  }
  return pointers;
}

/// GCC takes every address with `s_getpc_b64 s[N:N+1]` and then `s_add_u32 sN, sN, LITERAL`. The
/// first has another opcode in each generation, so only its format and its register are compared.
bool takes_address(std::uint32_t first, std::uint32_t second) {
  constexpr std::uint32_t sop1_format = 0x17d;
  constexpr std::uint32_t add_literal = 0x8000ff00;
  const std::uint32_t target = first >> 16 & 0x7f;
  return first >> 23 == sop1_format && second == (add_literal | target << 16 | target);
}

/// Fills in the callers. False if the code has no call in the form that GCC is known to give them.
bool find_callers(std::string_view file, const std::map<std::uint64_t, std::uint64_t> &pointers,
                  Functions &functions) {
  const LoadedSection text = loaded_section(file, ".text");
  bool has_calls = false;
  for (std::size_t offset = 0; offset + 12 <= text.bytes.size(); offset += 4) {
    const auto words = read<std::array<std::uint32_t, 3>>(text.bytes, offset);
    if (!takes_address(words[0], words[1]))
      continue;
    const std::uint64_t place = text.address + offset;
    std::uint64_t address = place + 4 + static_cast<std::int32_t>(words[2]);
    // A global function's address is loaded from the GOT.
    if (const auto pointer = pointers.find(address); pointer != pointers.end())
      address = pointer->second;
    const auto callee = functions.find(address);
    const auto after_caller = functions.upper_bound(place);
    if (callee != functions.end() && after_caller != functions.begin()) {
      callee->second.callers.push_back(&std::prev(after_caller)->second);
      has_calls = true;
    }
  }
  return has_calls;
}

void mark_with_callers(Function &goal) {
  for (std::vector<Function *> open{&goal}; !open.empty();) {
    Function &function = *open.back();
    open.pop_back();
    if (!function.is_opaque && !std::exchange(function.reaches_goal, true))
      open.insert(open.end(), function.callers.begin(), function.callers.end());
  }
}

} // namespace

std::set<std::string_view>
functions_that_reach_no_goal(std::string_view file,
                             const std::function<CallRole(std::string_view name)> &role_of) {
  Functions functions = functions_of(file);
  const auto pointers = pointers_of(file);
  if (!find_callers(file, pointers, functions))
    return {};
  const auto has_role = [&](const Function &function, CallRole role) {
    return std::ranges::count(function.names, role, role_of) != 0;
  };
  for (auto &[address, function] : functions)
    function.is_opaque = has_role(function, CallRole::opaque);
  for (auto &[address, function] : functions)
    if (has_role(function, CallRole::goal))
      mark_with_callers(function);

  // No region calls through these tables, except where its own code names the entry.
  const LoadedSection tables[] = {
      loaded_section(file, ".got"), loaded_section(file, ".gnu.offload_funcs"),
      loaded_section(file, ".init_array"), loaded_section(file, ".fini_array")};
  for (const auto &pointer : pointers)
    if (const auto found = functions.find(pointer.second);
        found != functions.end() && found->second.reaches_goal &&
        std::ranges::none_of(tables, [&](const auto &table) { return table.holds(pointer.first); }))
      return {};

  // Static functions of two files may have one name.
  std::set<std::string_view> names;
  for (const auto &[address, function] : functions)
    names.insert(function.names.begin(), function.names.end());
  for (const auto &[address, function] : functions)
    for (const std::string_view name : function.names)
      if (function.reaches_goal)
        names.erase(name);
  return names;
}

} // namespace gangway::image

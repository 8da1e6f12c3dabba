#include "plugin/image/amd_calls.hpp"

#include "formats/elf/reader.hpp"

#include <algorithm>
#include <array>
#include <map>
#include <utility>

namespace gangway::image {
namespace {

using formats::elf::Reader;

struct Function {
  /// Aliases share an address.
  std::vector<std::string_view> names;
  std::vector<Function *> callers;
  bool is_opaque = false;
  bool reaches_goal = false;
};

/// A code object's functions, by address.
using Functions = std::map<std::uint64_t, Function>;

Functions functions_of(Reader &file) {
  Functions functions;
  for (const formats::elf::Symbol &symbol : file.symbols(file.find_section(".symtab")))
    if (symbol.type() == STT_FUNC && symbol.is_defined())
      functions[symbol.entry.st_value].names.push_back(symbol.name);
  return functions;
}

/// The addresses that the loader stores, by where it stores them.
std::map<std::uint64_t, std::uint64_t> pointers_of(Reader &file) {
  const std::string_view relocations = file.contents(file.find_section(".rela.dyn"));
  const std::string_view symbols = file.contents(file.find_section(".dynsym"));
  std::map<std::uint64_t, std::uint64_t> pointers;
  for (const Elf64_Rela &entry : formats::read_all<Elf64_Rela>(relocations)) {
    const auto symbol =
        formats::read<Elf64_Sym>(symbols, ELF64_R_SYM(entry.r_info) * sizeof(Elf64_Sym));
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
bool find_callers(Reader &file, const std::map<std::uint64_t, std::uint64_t> &pointers,
                  Functions &functions) {
  const Elf64_Shdr text = file.find_section(".text");
  const std::string_view code = file.contents(text);
  bool has_calls = false;
  for (std::size_t offset = 0; offset + 12 <= code.size(); offset += 4) {
    const auto words = formats::read<std::array<std::uint32_t, 3>>(code, offset);
    if (!takes_address(words[0], words[1]))
      continue;
    const std::uint64_t place = text.sh_addr + offset;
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
functions_that_reach_no_goal(std::string_view bytes,
                             const std::function<CallRole(std::string_view name)> &role_of) {
  Reader file(bytes);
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
  const Elf64_Shdr tables[] = {file.find_section(".got"), file.find_section(".gnu.offload_funcs"),
                               file.find_section(".init_array"), file.find_section(".fini_array")};
  for (const auto &pointer : pointers)
    if (const auto found = functions.find(pointer.second);
        found != functions.end() && found->second.reaches_goal &&
        std::ranges::none_of(tables, [&](const auto &table) {
          return pointer.first - table.sh_addr < file.contents(table).size();
        }))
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

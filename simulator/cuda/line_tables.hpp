/// NVIDIA's assembler blanks the `.loc` lines of the PTX that it keeps. But a cubin has two DWARF
/// tables, which give for each machine instruction its line of PTX and its line of source.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>

namespace gangway::simulator::cuda {

/// libdw can't read these: each function's addresses start at 0, and it would mix them.
class LineTable {
public:
  struct Place {
    std::string file;
    std::uint64_t line = 0;
  };
  /// A function's symbol, and an offset in it.
  using Address = std::pair<std::uint64_t, std::uint64_t>;

  /// `symbols` has the relocations, by their offsets. It keeps the rows before any damage.
  LineTable(std::string_view section, const std::map<std::uint64_t, std::uint64_t> &symbols);

  std::map<Address, Place> rows;
};

/// For the PTX of the section `name`: what each of its blank lines said, such as `solver.c:12`, or
/// empty if that is not known.
std::map<int, std::string> find_source_lines(std::string_view name, std::string_view text,
                                             const LineTable &ptx, const LineTable &source);

} // namespace gangway::simulator::cuda

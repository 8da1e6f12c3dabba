/// NVIDIA's assembler blanks the `.loc` lines of the PTX that it keeps. But a cubin has two DWARF
/// tables, which give for each machine instruction its line of PTX and its line of source.
#pragma once

#include "formats/read_budget.hpp"
#include "simulator/ptx/source_place.hpp"

#include <span>
#include <string_view>
#include <vector>

namespace gangway::simulator::cuda {

/// One DWARF table of a cubin. It is immutable, and the section must outlive it. libdw can't read
/// these tables: each function's addresses start at 0, and it would mix them.
class LineTable {
public:
  /// A function's symbol, and an offset in it.
  using Address = std::pair<std::uint64_t, std::uint64_t>;
  using Rows = std::map<Address, ptx::SourcePlace>;
  struct Row {
    Address address;
    std::uint64_t line;
  };

  /// `symbols` has the relocations, by their offsets. It keeps the rows before any damage, or
  /// before the paths of its files exceed the budget.
  LineTable(std::string_view section, const std::map<std::uint64_t, std::uint64_t> &symbols,
            formats::ReadBudget &budget);

  bool is_empty() const { return rows_.empty(); }
  /// A source file's rows, in the order of their addresses.
  std::span<const Row> rows_of(std::string_view file) const;
  /// Null unless the function has a row at or before the address.
  const ptx::SourcePlace *place_at(Address address) const;

private:
  Rows rows_;
  /// One for each path, however many units name it.
  std::map<std::string_view, std::shared_ptr<const std::string>> files_;
  std::map<const std::string *, std::vector<Row>> rows_by_file_;
};

/// What each blank line of a PTX text said. `rows` are those of that text.
ptx::SourceLines find_source_lines(std::string_view text, std::span<const LineTable::Row> rows,
                                   const LineTable &source);

} // namespace gangway::simulator::cuda

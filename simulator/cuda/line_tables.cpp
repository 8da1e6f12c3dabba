#include "simulator/cuda/line_tables.hpp"

#include <dwarf.h>

#include <algorithm>
#include <functional>
#include <stdexcept>
#include <vector>

namespace gangway::simulator::cuda {
namespace {

/// Throws std::out_of_range at the end of its bytes.
struct Reader {
  std::uint8_t byte() { return static_cast<std::uint8_t>(bytes.at(offset++)); }

  std::uint64_t fixed(unsigned size) {
    std::uint64_t value = 0;
    for (unsigned index = 0; index < size; ++index)
      value |= std::uint64_t{byte()} << 8 * index;
    return value;
  }

  std::uint64_t leb128(bool is_signed = false) {
    std::uint64_t value = 0;
    for (unsigned shift = 0; shift < 56; shift += 7) {
      const std::uint64_t part = byte();
      value |= (part & 0x7f) << shift;
      if (part < 0x80)
        return is_signed && part >= 0x40 ? value - (std::uint64_t{0x80} << shift) : value;
    }
    throw std::out_of_range("a number is too long");
  }

  std::string text() {
    std::string letters;
    while (const std::uint8_t letter = byte())
      letters += static_cast<char>(letter);
    return letters;
  }

  std::string_view bytes;
  std::uint64_t offset = 0;
};

using File = std::shared_ptr<const std::string>;
using FindFile = std::function<File(std::string_view folder, std::string_view name)>;

/// A unit's header in DWARF 2 or 3, which is all that the assembler writes.
struct Header {
  Header(Reader &reader, const FindFile &find_file) {
    const std::uint64_t version = reader.fixed(2);
    const std::uint64_t length = reader.fixed(4);
    const std::uint64_t program = reader.offset + length;
    step = reader.byte();
    reader.byte();
    line_base = static_cast<std::int8_t>(reader.byte());
    line_range = reader.byte();
    if (version > 3 || line_range == 0)
      throw std::out_of_range("an unknown kind of table");
    operands.resize(reader.byte());
    for (std::size_t opcode = 1; opcode < operands.size(); ++opcode)
      operands[opcode] = reader.byte();
    std::vector<std::string> folders{""};
    for (std::string name; !(name = reader.text()).empty();)
      folders.push_back(name + "/");
    for (std::string name; !(name = reader.text()).empty();) {
      const std::string &folder = folders.at(reader.leb128());
      files.push_back(find_file(name.starts_with('/') ? std::string_view() : folder, name));
      // The file's time and size.
      reader.leb128();
      reader.leb128();
    }
    reader.offset = program;
  }

  std::uint64_t step;
  std::int8_t line_base;
  std::uint64_t line_range;
  /// How many operands each standard opcode has.
  std::vector<std::uint8_t> operands;
  std::vector<File> files{nullptr};
};

void read_unit(Reader reader, const std::map<std::uint64_t, std::uint64_t> &symbols,
               const FindFile &find_file, LineTable::Rows &rows) {
  const Header header(reader, find_file);
  struct {
    std::uint64_t symbol = 0, address = 0, file = 1, line = 1;
  } at;
  const auto add_row = [&] { rows[{at.symbol, at.address}] = {header.files.at(at.file), at.line}; };
  while (reader.offset < reader.bytes.size()) {
    const std::uint64_t opcode = reader.byte();
    if (opcode >= header.operands.size()) {
      const std::uint64_t special = opcode - header.operands.size();
      at.address += special / header.line_range * header.step;
      at.line += header.line_base + special % header.line_range;
      add_row();
      continue;
    }
    switch (opcode) {
    case 0: {
      const std::uint64_t length = reader.leb128();
      const std::uint64_t next = reader.offset + length;
      const std::uint8_t extended = reader.byte();
      if (extended == DW_LNE_end_sequence) {
        at = {};
      } else if (extended == DW_LNE_set_address) {
        // The linker leaves the rows of a function that it has dropped.
        at.symbol = symbols.contains(reader.offset) ? symbols.at(reader.offset) : 0;
        at.address = reader.fixed(8);
      }
      reader.offset = next;
      break;
    }
    case DW_LNS_copy: add_row(); break;
    case DW_LNS_advance_pc: at.address += reader.leb128() * header.step; break;
    case DW_LNS_advance_line: at.line += reader.leb128(true); break;
    case DW_LNS_set_file: at.file = reader.leb128(); break;
    case DW_LNS_const_add_pc:
      at.address += (255 - header.operands.size()) / header.line_range * header.step;
      break;
    case DW_LNS_fixed_advance_pc: at.address += reader.fixed(2); break;
    default:
      for (int left = header.operands[opcode]; left > 0; --left)
        reader.leb128();
    }
  }
}

} // namespace

LineTable::LineTable(std::string_view section,
                     const std::map<std::uint64_t, std::uint64_t> &symbols,
                     formats::ReadBudget &budget) {
  const FindFile find_file = [&](std::string_view folder, std::string_view name) {
    if (!budget.take(folder.size() + name.size()))
      throw std::out_of_range(formats::ReadBudget::exceeded);
    const File file = std::make_shared<const std::string>(std::string(folder).append(name));
    return files_.emplace(*file, file).first->second;
  };
  try {
    for (Reader reader{section}; reader.offset < section.size();) {
      const std::uint64_t length = reader.fixed(4);
      read_unit({section.substr(0, reader.offset + length), reader.offset}, symbols, find_file,
                rows_);
      reader.offset += length;
    }
  } catch (const std::out_of_range &) { // NOLINT(bugprone-empty-catch): a GPU would run the code
  }
  for (const auto &[address, place] : rows_)
    rows_by_file_[place.file.get()].push_back({address, place.line});
}

std::span<const LineTable::Row> LineTable::rows_of(std::string_view file) const {
  const auto known = files_.find(file);
  const auto rows =
      known != files_.end() ? rows_by_file_.find(known->second.get()) : rows_by_file_.end();
  return rows != rows_by_file_.end() ? rows->second : std::span<const Row>();
}

const ptx::SourcePlace *LineTable::place_at(Address address) const {
  const auto after = rows_.upper_bound(address);
  if (address.first == 0 || after == rows_.begin() ||
      std::prev(after)->first.first != address.first)
    return nullptr;
  return &std::prev(after)->second;
}

ptx::SourceLines find_source_lines(std::string_view text, std::span<const LineTable::Row> rows,
                                   const LineTable &source) {
  std::vector<std::uint64_t> blanks;
  std::uint64_t number = 0;
  for (std::size_t at = 0; at < text.size(); at = std::min(text.find('\n', at), text.size()) + 1)
    if (++number; text[at] == '\n')
      blanks.push_back(number);

  ptx::SourceLines lines;
  for (const std::uint64_t blank : blanks)
    lines[static_cast<int>(blank)];
  for (const LineTable::Row &row : rows) {
    const ptx::SourcePlace *place = source.place_at(row.address);
    const auto next_blank = std::ranges::upper_bound(blanks, row.line);
    if (place != nullptr && next_blank != blanks.begin())
      lines[static_cast<int>(*std::prev(next_blank))] = *place;
  }
  return lines;
}

} // namespace gangway::simulator::cuda

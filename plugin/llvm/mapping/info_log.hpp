/// The lines of LIBOMPTARGET_INFO and the mapping errors, in the form that LLVM's runtime gives
/// them, which scripts and tests match. Each construct has its own InfoLog.
#pragma once

#include "plugin/llvm/mapping/items.hpp"

#include <cstdio>

namespace gangway::llvm {

enum class Construct { region, begin, end, update };
enum class Direction { to_device, from_device };

struct Counts {
  std::uint64_t dynamic = 0;
  std::uint64_t hold = 0;
};

/// Speaks for one construct on one device. Each function prints only if its bit is set.
class InfoLog {
public:
  InfoLog(int device, Construct construct, const SourceLocation *location);

  void arguments(const Clauses &clauses) const;
  /// `counts` are the mapping's just after the item was entered.
  void created(const Mapping &mapping, Counts counts, DevicePointer allocation) const;
  void removed(const Mapping &mapping) const;
  /// `action` is what happened to the item's count.
  void found_at_begin(const Mapping &mapping, Counts counts, const Item &item,
                      const char *action) const;
  void found(const Mapping &mapping, const Item &item, const char *action) const;
  void shared(const Item &item) const;
  void unmatched(const Item &item) const;
  void copied(Direction direction, HostAddress host, DevicePointer device, std::size_t size,
              const char *name) const;
  void table(MappingTable &table) const;

  /// These abort. `other` is the mapping that the item overlaps, if any.
  [[noreturn]] void fail_to_map(const MappingTable::Access &table, const Item &item,
                                const Mapping *other) const;
  [[noreturn]] void fail_to_find(const MappingTable::Access &table, const Item &item) const;
  [[noreturn]] void fail_for_size(const MappingTable::Access &table, const Item &item) const;
  [[noreturn]] void fail_for_device_address(const MappingTable::Access &table,
                                            const Item &item) const;
  /// Aborts for a region. A data construct gets a warning: its regions may use other pointers.
  void report_split_object(const MappingTable::Access &table, const Item &item) const;

private:
  [[noreturn]] void fail(const MappingTable::Access &table, std::string lines, std::string cause,
                         std::string cure) const;

  int device_;
  Construct construct_;
  const SourceLocation *location_;
  std::uint32_t flags_;
};

/// An item's name as the map clause has it; empty if the compiler has not passed it.
std::string_view name_of_item(const char *text);
/// Prints the mapping table, as `ompx_dump_mapping_tables` does.
void print_table(std::FILE *stream, int device, const MappingTable::Access &table,
                 const SourceLocation *location);
} // namespace gangway::llvm

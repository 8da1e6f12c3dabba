/// The list items of a construct, as the compiler passes them and with their mappers run. Plain
/// values, on the stack of the construct's thread.
#pragma once

#include "plugin/llvm/libomp/libomp.hpp"
#include "plugin/llvm/mapping/mapping_table.hpp"

namespace gangway::llvm {

/// The compiler's bits.
struct MapType {
  enum Bit : std::uint64_t {
    to = 0x1,
    from = 0x2,
    always = 0x4,
    remove = 0x8,
    pointer_and_object = 0x10,
    parameter = 0x20,
    returned = 0x40,
    is_private = 0x80,
    literal = 0x100,
    implicit = 0x200,
    close = 0x400,
    present = 0x1000,
    hold = 0x2000,
    attach = 0x4000,
    strided = std::uint64_t{1} << 44,
    member = std::uint64_t{0xffff} << 48,
  };

  std::uint64_t bits = 0;

  bool has(std::uint64_t any) const { return (bits & any) != 0; }
  bool has_all(std::uint64_t all) const { return (bits & all) == all; }
  /// The index of the item of which this is a member, or -1.
  std::int64_t parent() const { return static_cast<std::int64_t>(bits >> 48) - 1; }
};

struct Item {
  HostAddress base = 0;
  HostAddress begin = 0;
  std::size_t size = 0;
  MapType type;
  const char *name = nullptr;
  /// The next item is a member of this one.
  bool is_parent = false;
  /// The item lies in another, whose reference count stands for it.
  bool is_member = false;
  /// Where the compiler wants the device's address, if it does.
  void **result = nullptr;

  /// The start of the object that `begin` lies in.
  HostAddress object() const;
  /// A member's pointee is storage of its own.
  bool is_counted() const { return !is_member || type.has(MapType::pointer_and_object); }
};

/// A construct's arrays, as the compiler passes them. `names`, `mappers` and `location` may be
/// null.
struct Clauses {
  std::int32_t count = 0;
  void **bases = nullptr;
  void **begins = nullptr;
  const std::int64_t *sizes = nullptr;
  const std::int64_t *types = nullptr;
  void **names = nullptr;
  void **mappers = nullptr;
  const SourceLocation *location = nullptr;
  /// The return address in the program.
  const void *call_site = nullptr;

  Item operator[](std::int64_t index) const;
};

using Items = SmallVector<Item>;

/// The items that concern the table, with what a mapper pushes in place of the item that has it.
/// It runs the program's code, so call it with no lock held.
Items expand(const Clauses &clauses);

/// These two serve a mapper, which passes back the handle that it was given.
std::int64_t count_components(void *handle);
void push_component(void *handle, const Item &item);

inline void *bytes_at(HostAddress address) { return reinterpret_cast<void *>(address); }
inline HostAddress host_address(const void *pointer) {
  return reinterpret_cast<HostAddress>(pointer);
}
HostAddress read_pointer(HostAddress address);

} // namespace gangway::llvm

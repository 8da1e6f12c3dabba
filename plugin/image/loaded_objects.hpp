/// The executable and the shared libraries of this process, and their offload tables. Nothing
/// here takes the lock that `dlopen` holds while constructors run, so it is safe under libgomp's.
/// Every function is thread-safe. Views point into an object's memory, and last while it is loaded.
#pragma once

#include "plugin/image/images.hpp"

#include <cstdint>
#include <span>
#include <string>
#include <vector>

namespace gangway::image {

struct HostVariable {
  std::uintptr_t address;
  std::uint64_t size_and_link_bit;

  std::uint64_t size() const { return size_and_link_bit << 1 >> 1; }
  bool is_link() const { return size_and_link_bit >> 63 != 0; }
};

struct OffloadingObject {
  std::string path;
  std::uintptr_t start = 0;
  std::uintptr_t end = 0;
  /// The host versions of its regions and device variables, in the order of its images.
  std::span<void *const> functions;
  std::span<const HostVariable> variables;
  /// Whether the program can change any of those variables.
  bool has_writable_variable = false;
  /// The names that it imports and exports, each with a zero after it.
  std::string_view symbol_names;
  Images images;

  bool holds(std::uintptr_t address) const { return address >= start && address < end; }
};

/// The tables are found through section headers, so an object whose file can't be read is left out.
std::vector<OffloadingObject> find_offloading_objects();

struct LoadedSection {
  std::string path;
  std::string_view bytes;
};
/// The sections of that name, in the executable alone or in all objects whose files can be read.
std::vector<LoadedSection> find_sections(std::string_view name, bool only_executable = false);

/// Whether the constants or the code of the object that holds `address` contain `text`.
bool object_contains(const void *address, std::string_view text);
/// The loaded segment that holds an address; empty if none does.
std::string_view segment_holding(const void *address);
inline bool lies_in(std::string_view bytes, const void *address) {
  return reinterpret_cast<std::uintptr_t>(address) -
             reinterpret_cast<std::uintptr_t>(bytes.data()) <
         bytes.size();
}
bool are_in_one_object(const void *first, const void *second);
bool is_in_executable(const void *address);
/// Grows whenever the process loads or unloads an object.
std::uint64_t loader_changes();

} // namespace gangway::image

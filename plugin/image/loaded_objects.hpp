/// The executable and the shared libraries of this process that have GCC's offload tables. Nothing
/// here takes the lock that `dlopen` holds while constructors run, so it is safe under libgomp's.
#pragma once

#include "plugin/image/images.hpp"

#include <cstdint>
#include <span>
#include <string>
#include <vector>

struct link_map;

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

/// Whether the constants or the code of the object that holds `address` contain `text`.
bool object_contains(const void *address, std::string_view text);
bool are_in_one_segment(const void *first, const void *second);
bool is_in_executable(const void *address);

struct LoadingSoFar {
  /// Grows whenever the process loads an object.
  std::uint64_t objects = 0;
  /// Where the loader will link the next object, which can be watched without its lock. Null unless
  /// the last object is a plugin of libgomp's, as it mostly is: those are never unloaded.
  link_map *const *next = nullptr;
};
/// Both take the lock of the loader's list.
LoadingSoFar loading_so_far();
std::uint64_t objects_loaded_so_far();

} // namespace gangway::image

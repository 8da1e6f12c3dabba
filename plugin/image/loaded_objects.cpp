#include "plugin/image/loaded_objects.hpp"

#include "formats/byte_search.hpp"
#include "formats/elf/section_list.hpp"

#include <link.h>
#include <sys/auxv.h>

#include <algorithm>
#include <exception>

namespace gangway::image {
namespace {

using formats::elf::read_sections, formats::elf::Section;

const char *name_of(const dl_phdr_info &object) {
  return *object.dlpi_name != '\0' ? object.dlpi_name : program_invocation_name;
}

/// /proc/self/exe is the loader where a program was started as `ld.so PROGRAM`.
std::string file_of(const dl_phdr_info &object) {
  if (*object.dlpi_name != '\0')
    return object.dlpi_name;
  return getauxval(AT_BASE) != 0 ? "/proc/self/exe" : program_invocation_name;
}

/// A section's entries; empty unless the section lies in the object's memory: the file may have
/// been replaced since it was loaded.
template <class T>
std::span<const T> table_in(const dl_phdr_info &object, const std::vector<Section> &sections,
                            std::string_view name) {
  const auto section = std::ranges::find(sections, name, &Section::name);
  if (section == sections.end() || section->address == 0)
    return {};
  for (const ElfW(Phdr) & segment : std::span(object.dlpi_phdr, object.dlpi_phnum))
    if (segment.p_type == PT_LOAD && section->size <= segment.p_memsz &&
        section->address - segment.p_vaddr <= segment.p_memsz - section->size)
      return {reinterpret_cast<const T *>(object.dlpi_addr + section->address),
              section->size / sizeof(T)};
  return {};
}

std::span<const ElfW(Phdr)> segments_of(const dl_phdr_info &object) {
  return {object.dlpi_phdr, object.dlpi_phnum};
}

bool holds(const dl_phdr_info &object, const ElfW(Phdr) & segment, std::uintptr_t address) {
  return address - object.dlpi_addr - segment.p_vaddr < segment.p_memsz;
}

bool holds(const dl_phdr_info &object, const void *address) {
  return std::ranges::any_of(segments_of(object), [&](const ElfW(Phdr) & segment) {
    return segment.p_type == PT_LOAD &&
           holds(object, segment, reinterpret_cast<std::uintptr_t>(address));
  });
}

/// A constant that holds an address lies in the part that is protected after relocation.
bool is_read_only(const dl_phdr_info &object, std::uintptr_t address) {
  return std::ranges::any_of(segments_of(object), [&](const ElfW(Phdr) & segment) {
    return holds(object, segment, address) &&
           (segment.p_type == PT_GNU_RELRO ||
            (segment.p_type == PT_LOAD && (segment.p_flags & PF_W) == 0));
  });
}

std::string_view bytes_of(const dl_phdr_info &object, const ElfW(Phdr) & segment) {
  if (segment.p_type != PT_LOAD || (segment.p_flags & PF_R) == 0)
    return {};
  return {reinterpret_cast<const char *>(object.dlpi_addr + segment.p_vaddr), segment.p_filesz};
}

void add_if_offloading(const dl_phdr_info &object, std::vector<OffloadingObject> &found) {
  const auto sections = read_sections(file_of(object));
  if (!sections)
    return;
  OffloadingObject result{.path = name_of(object),
                          .start = UINTPTR_MAX,
                          .functions = table_in<void *>(object, *sections, ".gnu.offload_funcs"),
                          .variables =
                              table_in<HostVariable>(object, *sections, ".gnu.offload_vars")};
  if (result.functions.empty() && result.variables.empty())
    return;
  result.has_writable_variable =
      std::ranges::any_of(result.variables, [&](const HostVariable &variable) {
        return !is_read_only(object, variable.address);
      });
  const auto names = table_in<char>(object, *sections, ".dynstr");
  result.symbol_names = {names.data(), names.size()};
  for (const ElfW(Phdr) & segment : segments_of(object)) {
    if (segment.p_type != PT_LOAD)
      continue;
    const std::uintptr_t start = object.dlpi_addr + segment.p_vaddr;
    result.start = std::min(result.start, start);
    result.end = std::max(result.end, start + segment.p_memsz);
    result.images.search(bytes_of(object, segment));
  }
  found.push_back(std::move(result));
}

/// Visits the objects, the executable first, until `visit` gives true.
template <class Visit>
void visit_objects(Visit visit) {
  std::pair state(&visit, std::exception_ptr());
  dl_iterate_phdr(
      [](dl_phdr_info *object, std::size_t, void *data) {
        // An exception must not unwind through the loader, which holds a lock.
        auto &[function, error] = *static_cast<decltype(state) *>(data);
        try {
          return (*function)(*object) ? 1 : 0;
        } catch (...) {
          error = std::current_exception();
          return 1;
        }
      },
      &state);
  if (state.second)
    std::rethrow_exception(state.second);
}

} // namespace

std::vector<OffloadingObject> find_offloading_objects() {
  std::vector<OffloadingObject> found;
  visit_objects([&](const dl_phdr_info &object) {
    add_if_offloading(object, found);
    return false;
  });
  return found;
}

std::vector<LoadedSection> find_sections(std::string_view name, bool only_executable) {
  std::vector<LoadedSection> found;
  visit_objects([&](const dl_phdr_info &object) {
    if (const auto sections = read_sections(file_of(object)))
      if (const auto bytes = table_in<char>(object, *sections, name); !bytes.empty())
        found.push_back({name_of(object), {bytes.data(), bytes.size()}});
    return only_executable;
  });
  return found;
}

bool object_contains(const void *address, std::string_view text) {
  bool contains = false;
  visit_objects([&](const dl_phdr_info &object) {
    return contains = holds(object, address) &&
                      std::ranges::any_of(segments_of(object), [&](const ElfW(Phdr) & segment) {
                        return (segment.p_flags & PF_W) == 0 &&
                               formats::occurs_in(bytes_of(object, segment), text);
                      });
  });
  return contains;
}

std::string_view segment_holding(const void *address) {
  std::string_view found;
  visit_objects([&](const dl_phdr_info &object) {
    for (const ElfW(Phdr) & segment : segments_of(object))
      if (lies_in(bytes_of(object, segment), address))
        found = bytes_of(object, segment);
    return !found.empty();
  });
  return found;
}

bool are_in_one_object(const void *first, const void *second) {
  bool has_both = false;
  visit_objects([&](const dl_phdr_info &object) {
    return has_both = holds(object, first) && holds(object, second);
  });
  return has_both;
}

bool is_in_executable(const void *address) {
  bool is_inside = false;
  visit_objects([&](const dl_phdr_info &object) {
    is_inside = holds(object, address);
    return true;
  });
  return is_inside;
}

std::uint64_t loader_changes() {
  std::uint64_t changes = 0;
  visit_objects([&](const dl_phdr_info &object) {
    changes = object.dlpi_adds + object.dlpi_subs;
    return true;
  });
  return changes;
}

} // namespace gangway::image

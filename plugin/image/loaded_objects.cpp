#include "plugin/image/loaded_objects.hpp"

#include "plugin/image/byte_search.hpp"
#include "plugin/image/elf_file.hpp"

#include <link.h>
#include <sys/auxv.h>

#include <algorithm>
#include <cerrno>
#include <exception>

namespace gangway::image {
namespace {

/// /proc/self/exe is the loader where a program was started as `ld.so PROGRAM`.
std::string file_of(const dl_phdr_info &object) {
  if (*object.dlpi_name != '\0')
    return object.dlpi_name;
  return getauxval(AT_BASE) != 0 ? "/proc/self/exe" : program_invocation_name;
}

/// Empty unless it lies in the object's memory: the file may have been replaced since it was
/// loaded.
template <class T>
std::span<const T> table_in(const dl_phdr_info &object, const std::vector<Section> &sections,
                            std::string_view name) {
  const auto section = std::ranges::find(sections, name, &Section::name);
  if (section == sections.end())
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

void examine(const dl_phdr_info &object, std::vector<OffloadingObject> &found) {
  const auto sections = read_sections(file_of(object));
  if (!sections)
    return;
  OffloadingObject result{
      .path = *object.dlpi_name != '\0' ? object.dlpi_name : program_invocation_name,
      .start = UINTPTR_MAX,
      .functions = table_in<void *>(object, *sections, ".gnu.offload_funcs"),
      .variables = table_in<HostVariable>(object, *sections, ".gnu.offload_vars")};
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

} // namespace

std::vector<OffloadingObject> find_offloading_objects() {
  struct Search {
    std::vector<OffloadingObject> found;
    std::exception_ptr error;
  } search;
  dl_iterate_phdr(
      [](dl_phdr_info *object, std::size_t, void *data) {
        // An exception must not unwind through the loader, which holds a lock.
        auto &state = *static_cast<Search *>(data);
        try {
          examine(*object, state.found);
        } catch (...) {
          state.error = std::current_exception();
        }
        return state.error ? 1 : 0;
      },
      &search);
  if (search.error)
    std::rethrow_exception(search.error);
  return std::move(search.found);
}

bool object_contains(const void *address, std::string_view text) {
  std::pair wanted(address, text);
  const auto search = [](dl_phdr_info *object, std::size_t, void *data) -> int {
    const auto &query = *static_cast<decltype(wanted) *>(data);
    return holds(*object, query.first) &&
           std::ranges::any_of(segments_of(*object), [&](const ElfW(Phdr) & segment) {
             return (segment.p_flags & PF_W) == 0 &&
                    occurs_in(bytes_of(*object, segment), query.second);
           });
  };
  return dl_iterate_phdr(search, &wanted) != 0;
}

bool are_in_one_segment(const void *first, const void *second) {
  std::array addresses{first, second};
  const auto holds_both = [](dl_phdr_info *object, std::size_t, void *data) -> int {
    return std::ranges::any_of(
        std::span(object->dlpi_phdr, object->dlpi_phnum), [&](const ElfW(Phdr) & segment) {
          const auto is_inside = [&](const void *address) {
            const std::uintptr_t start = object->dlpi_addr + segment.p_vaddr;
            return reinterpret_cast<std::uintptr_t>(address) - start < segment.p_memsz;
          };
          return segment.p_type == PT_LOAD &&
                 std::ranges::all_of(*static_cast<decltype(addresses) *>(data), is_inside);
        });
  };
  return dl_iterate_phdr(holds_both, &addresses) != 0;
}

bool is_in_executable(const void *address) {
  // The executable is the first object, and any answer but 0 ends the search.
  return dl_iterate_phdr([](dl_phdr_info *object, std::size_t,
                            void *wanted) { return holds(*object, wanted) ? 1 : -1; },
                         const_cast<void *>(address)) == 1;
}

LoadingSoFar loading_so_far() {
  LoadingSoFar found;
  dl_iterate_phdr(
      [](dl_phdr_info *object, std::size_t, void *data) {
        auto &loading = *static_cast<LoadingSoFar *>(data);
        loading.objects = object->dlpi_adds;
        // That is the list of the first namespace, and `dlmopen` may have put us in another.
        const link_map *last = _r_debug.r_map;
        if (last == nullptr || last->l_name != object->dlpi_name)
          return 1;
        while (last->l_next != nullptr)
          last = last->l_next;
        if (const std::string_view name = last->l_name; name.ends_with("libgomp-plugin-gcn.so.1") ||
                                                        name.ends_with("libgomp-plugin-nvptx.so.1"))
          loading.next = &last->l_next;
        return 1;
      },
      &found);
  return found;
}

std::uint64_t objects_loaded_so_far() {
  std::uint64_t count = 0;
  dl_iterate_phdr(
      [](dl_phdr_info *object, std::size_t, void *data) {
        *static_cast<std::uint64_t *>(data) = object->dlpi_adds;
        return 1;
      },
      &count);
  return count;
}

} // namespace gangway::image

#include "plugin/gcc/diversion.hpp"

#include <fcntl.h>
#include <link.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <functional>
#include <tuple>

namespace gangway::gcc {
namespace {

/// A loaded object's dynamic section.
class Imports {
public:
  explicit Imports(const dl_phdr_info &object) : base_(object.dlpi_addr) {
    for (const Elf64_Phdr &segment : std::span(object.dlpi_phdr, object.dlpi_phnum))
      if (segment.p_type == PT_LOAD) {
        start_ = std::min(start_, segment.p_vaddr);
        end_ = std::max(end_, segment.p_vaddr + segment.p_memsz);
      } else if (segment.p_type == PT_GNU_RELRO) {
        read_only_ = segment;
      } else if (segment.p_type == PT_DYNAMIC) {
        tags_ = {reinterpret_cast<const Elf64_Dyn *>(base_ + segment.p_vaddr),
                 segment.p_memsz / sizeof(Elf64_Dyn)};
        tags_ = {tags_.begin(), std::ranges::find(tags_, DT_NULL, &Elf64_Dyn::d_tag)};
      }
  }

  bool holds(std::uintptr_t address) const { return address - base_ - start_ < end_ - start_; }
  bool is_read_only(std::uintptr_t entry) const {
    return entry - base_ - read_only_.p_vaddr < read_only_.p_memsz;
  }

  bool links_libgomp() const {
    return std::ranges::any_of(tags_, [&](const Elf64_Dyn &tag) {
      return tag.d_tag == DT_NEEDED && text(tag.d_un.d_val).starts_with("libgomp.so");
    });
  }

  template <class Found>
  void find(std::span<const Diversion> diversions, Found found) const {
    for (const auto &[start, size] : {std::pair(DT_JMPREL, DT_PLTRELSZ), {DT_RELA, DT_RELASZ}})
      for (const Elf64_Rela &relocation :
           std::span(table<Elf64_Rela>(start), value(size) / sizeof(Elf64_Rela))) {
        const auto type = ELF64_R_TYPE(relocation.r_info);
        if (type != R_X86_64_JUMP_SLOT && type != R_X86_64_GLOB_DAT)
          continue;
        const Elf64_Sym &symbol = table<Elf64_Sym>(DT_SYMTAB)[ELF64_R_SYM(relocation.r_info)];
        const auto wanted = std::ranges::find(diversions, text(symbol.st_name), &Diversion::name);
        if (wanted != diversions.end() && is_relocated(base_ + relocation.r_offset))
          found(Rewrite{base_ + relocation.r_offset, wanted->to});
      }
  }

private:
  std::uint64_t value(Elf64_Sxword wanted) const {
    const auto tag = std::ranges::find(tags_, wanted, &Elf64_Dyn::d_tag);
    return tag != tags_.end() ? tag->d_un.d_val : 0;
  }

  /// The loader adds the base to these tags only where the section is writable.
  template <class T>
  const T *table(Elf64_Sxword tag) const {
    return reinterpret_cast<const T *>(holds(value(tag)) ? value(tag) : base_ + value(tag));
  }

  std::string_view text(std::uint64_t offset) const { return table<char>(DT_STRTAB) + offset; }

  /// Another thread's `dlopen` may have yet to add the base to the entry.
  bool is_relocated(std::uintptr_t entry) const {
    return base_ == 0 ||
           __atomic_load_n(reinterpret_cast<std::uintptr_t *>(entry), __ATOMIC_RELAXED) >= end_;
  }

  std::uintptr_t base_;
  std::uintptr_t start_ = UINTPTR_MAX;
  std::uintptr_t end_ = 0;
  Elf64_Phdr read_only_{};
  std::span<const Elf64_Dyn> tags_;
};

using Visit = std::function<void(const Imports &, Rewrite)>;

/// No object is unloaded meanwhile.
void find_entries(std::span<const Diversion> diversions, const void *address, const Visit &visit) {
  auto examine = [&](const Imports &imports) {
    if ((address == nullptr || imports.holds(reinterpret_cast<std::uintptr_t>(address))) &&
        imports.links_libgomp())
      imports.find(diversions, [&](Rewrite rewrite) { visit(imports, rewrite); });
  };
  dl_iterate_phdr(
      [](dl_phdr_info *object, std::size_t, void *data) {
        // An exception must not unwind through the loader, which holds a lock.
        try {
          (*static_cast<decltype(examine) *>(data))(Imports(*object));
          return 0;
        } catch (const std::bad_alloc &) {
          return 1;
        }
      },
      &examine);
}

} // namespace

void divert(std::span<const Diversion> diversions, const void *address) {
  find_entries(diversions, address, [](const Imports &imports, Rewrite rewrite) {
    if (imports.is_read_only(rewrite.entry))
      carry_out({&rewrite, 1});
    else
      std::atomic_ref(*reinterpret_cast<const void **>(rewrite.entry)).store(rewrite.value);
  });
}

std::vector<Rewrite> plan_diversions(std::span<const Diversion> diversions) {
  std::vector<Rewrite> plan;
  find_entries(diversions, nullptr,
               [&](const Imports &, Rewrite rewrite) { plan.push_back(rewrite); });
  return plan;
}

void carry_out(std::span<const Rewrite> plan) {
  if (plan.empty())
    return;
  const int program_errno = errno;
  // This reaches a table that is read-only, and fails without harm for one that is gone. Changing
  // the page's protection would race with the loader.
  if (const int memory = open("/proc/self/mem", O_WRONLY | O_CLOEXEC); memory >= 0) {
    for (const auto &[entry, value] : plan)
      std::ignore = pwrite(memory, static_cast<const void *>(&value), sizeof value,
                           static_cast<off_t>(entry));
    close(memory);
  }
  errno = program_errno;
}

} // namespace gangway::gcc

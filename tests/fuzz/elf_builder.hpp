/// Small ELF files, in parts that a seed or a test can spoil.
#pragma once

#include <elf.h>

#include <string>
#include <vector>

namespace gangway::fuzz {

template <class T>
std::string bytes_of(const std::vector<T> &items) {
  return {reinterpret_cast<const char *>(items.data()), items.size() * sizeof(T)};
}

inline std::string words(const std::vector<std::uint64_t> &values) { return bytes_of(values); }

/// The file is its header, its contents, and then its tables.
class ElfBuilder {
public:
  explicit ElfBuilder(Elf64_Half machine);

  /// The offset that the next bytes will get, which is also their address in `load_all`.
  std::uint64_t end() const { return contents_.size(); }
  /// Returns their offset.
  std::uint64_t append(std::string_view bytes);
  /// Returns its index.
  Elf64_Word add_section(std::string_view name, std::string_view bytes,
                         Elf64_Shdr shape = {.sh_type = SHT_PROGBITS});
  /// Adds a segment for all that has been appended.
  void load_all();
  /// With zeros at its end, up to `size`.
  std::string image(std::size_t size = 0) const;

  Elf64_Ehdr header;
  std::vector<Elf64_Phdr> segments;
  /// The first two are the null one and that of the names.
  std::vector<Elf64_Shdr> sections{2};

private:
  std::string contents_ = std::string(sizeof header, '\0');
  std::string names_{'\0'};
};

/// For gfx90a, with one kernel that ends at once. Section 2 is its code, and 3 and 4 are its
/// symbols' names and its symbols.
ElfBuilder amd_code_object(std::string_view kernel, std::size_t symbol_count = 1);
/// For sm_80, with this PTX and a kernel `kernel`.
ElfBuilder cubin(std::string ptx);
/// A DWARF 2 table, whose program first sets the address, and the relocation for that.
void add_line_table(ElfBuilder &file, std::string_view name, const std::string &folders_and_files,
                    const std::string &program);
/// LLVM's offload container.
std::string in_container(std::string_view image);

/// Adds the dynamic entries and two segments. The symbol's name stands for each needed library too.
void link_program(ElfBuilder &file, std::string_view symbol, std::size_t needed_libraries = 1,
                  const std::vector<Elf64_Rela> &relocations = {});

} // namespace gangway::fuzz

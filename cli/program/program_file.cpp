#include "cli/program/program_file.hpp"

#include "formats/elf/reader.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <utility>

// The linker's name for this command's own ELF header.
extern "C" const Elf64_Ehdr __ehdr_start;

namespace gangway::cli {
namespace {

constexpr const char *cut_short = "it is cut short; copy or build it again";

using Unreadable = ProgramFile::Unreadable;

[[noreturn]] void damaged(std::string_view part) {
  throw Unreadable{fmt::format("its {} are damaged; copy or build it again", part)};
}

/// Maps the file, or on a file system that can't, copies it. Null if both fail.
std::shared_ptr<char> map_file(int descriptor, std::size_t size) {
  void *start = mmap(nullptr, size, PROT_READ, MAP_PRIVATE, descriptor, 0);
  const bool is_mapped = start != MAP_FAILED;
  if (!is_mapped)
    start = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (start == MAP_FAILED)
    return nullptr;
  std::shared_ptr<char> bytes(static_cast<char *>(start), [size](char *own) { munmap(own, size); });
  for (ssize_t done = 0, count = 0; !is_mapped && std::cmp_less(done, size); done += count)
    if (count = pread(descriptor, bytes.get() + done, size - done, done); count <= 0)
      return nullptr;
  return bytes;
}

/// Why a file is not a program, as far as its first bytes tell.
std::optional<Unreadable> objection_to(std::string_view start) {
  if (start.empty())
    return {{"it is empty"}};
  if (start.starts_with("#!"))
    return {{"it is a script; name the program that it starts"}};
  if (start.starts_with("!<arch>"))
    return {{"it is a static library; name the program that it is linked into"}};
  if (!start.starts_with(ELFMAG))
    return {{"it is not a program: it has no ELF header"}};
  if (start.size() < sizeof(Elf64_Ehdr))
    return {{cut_short}};
  const auto header = formats::read<Elf64_Ehdr>(start, 0);
  if (header.e_ident[EI_CLASS] != ELFCLASS64)
    return {{"it is not a 64-bit program", true}};
  if (header.e_machine != __ehdr_start.e_machine ||
      header.e_ident[EI_DATA] != __ehdr_start.e_ident[EI_DATA])
    return {{"it is built for another kind of processor", true}};
  if (header.e_type == ET_REL)
    return {{"it is an object file; name the program that it is linked into"}};
  if (header.e_type != ET_EXEC && header.e_type != ET_DYN)
    return {{"it is an ELF file, but neither a program nor a shared library"}};
  return std::nullopt;
}

} // namespace

class ProgramFile::Reader final : public formats::elf::Reader {
public:
  using formats::elf::Reader::Reader;

private:
  void report(Flaw flaw, std::string_view) override {
    if (flaw == Flaw::cut_short || flaw == Flaw::beyond_budget)
      throw Unreadable{flaw == Flaw::cut_short ? cut_short : formats::ReadBudget::exceeded};
  }
};

std::expected<ProgramFile, Unreadable> ProgramFile::read(const std::string &path) try {
  // Checked first, because opening a pipe or a device may wait, or have an effect.
  struct stat status{};
  if (stat(path.c_str(), &status) == 0 && !S_ISREG(status.st_mode))
    return std::unexpected(
        Unreadable{S_ISDIR(status.st_mode) ? "it is a folder" : "it is not a regular file"});
  const int descriptor = open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (descriptor < 0)
    return std::unexpected(Unreadable{std::strerror(errno), true});

  char start[sizeof(Elf64_Ehdr)];
  const ssize_t count = pread(descriptor, start, sizeof start, 0);
  const std::optional<Unreadable> objection =
      count < 0 ? Unreadable{std::strerror(errno)}
                : objection_to({start, static_cast<std::size_t>(count)});
  ProgramFile file;
  file.path = path;
  if (!objection && fstat(descriptor, &status) == 0) {
    file.size = status.st_size;
    file.mapping_ = map_file(descriptor, file.size);
  }
  close(descriptor);
  if (objection)
    return std::unexpected(*objection);
  if (!file.mapping_)
    damaged("headers");
  file.read_headers({file.mapping_.get(), file.size});
  return file;
} catch (const Unreadable &unreadable) {
  return std::unexpected(unreadable);
}

void ProgramFile::read_headers(std::string_view bytes) {
  Reader file(bytes);
  const Elf64_Ehdr &header = file.header();
  if (header.e_ident[EI_VERSION] != EV_CURRENT || header.e_phnum == 0)
    damaged("headers");
  if (header.e_shoff > size)
    throw Unreadable{cut_short};
  const std::vector<Elf64_Shdr> &section_headers = file.sections();
  is_position_independent = header.e_type == ET_DYN;

  if (header.e_phoff == 0)
    damaged("program headers");
  std::string_view dynamic;
  for (const Elf64_Phdr &segment : file.segments()) {
    if (segment.p_filesz == 0)
      continue;
    const std::string_view contents = file.bytes(segment.p_offset, segment.p_filesz);
    file.take(contents.size());
    if (segment.p_type == PT_LOAD)
      segments.push_back({segment.p_vaddr, contents, segment.p_flags});
    else if (segment.p_type == PT_INTERP)
      interpreter = formats::string_at(contents, 0);
    else if (segment.p_type == PT_DYNAMIC)
      dynamic = contents;
  }
  if (segments.size() > most_segments)
    throw Unreadable{
        fmt::format("it has more than the limit of {} segments to load", most_segments)};
  if (std::ranges::none_of(segments,
                           [](const Segment &each) { return (each.flags & PF_X) != 0; }) &&
      dynamic.empty())
    throw Unreadable{"it holds no code; is it a file of debugging symbols?"};

  std::string_view names;
  if (const Elf64_Shdr *table = file.name_table();
      table != nullptr && table->sh_type == SHT_STRTAB &&
      formats::part(bytes, table->sh_offset).size() >= table->sh_size)
    names = file.contents(*table);
  for (std::size_t index = 1; index < section_headers.size(); ++index) {
    const Elf64_Shdr &section = section_headers[index];
    if (section.sh_name >= names.size())
      damaged("section headers");
    sections[file.name(names, section.sh_name)] = section.sh_size;
  }
  if (!dynamic.empty())
    read_dynamic(dynamic, file);
}

void ProgramFile::read_dynamic(std::string_view table, Reader &file) {
  auto entries = formats::read_all<Elf64_Dyn>(table);
  entries.erase(std::ranges::find(entries, DT_NULL, &Elf64_Dyn::d_tag), entries.end());
  const auto value_of = [&](Elf64_Sxword tag) -> std::uint64_t {
    const auto entry = std::ranges::find(entries, tag, &Elf64_Dyn::d_tag);
    return entry != entries.end() ? entry->d_un.d_val : 0;
  };
  names_ = at(value_of(DT_STRTAB)).substr(0, value_of(DT_STRSZ));
  relocations_ = at(value_of(DT_RELA)).substr(0, value_of(DT_RELASZ));
  if (names_.empty())
    damaged("dynamic entries");

  for (const Elf64_Dyn &entry : entries) {
    const Elf64_Sxword tag = entry.d_tag;
    if (tag != DT_NEEDED && tag != DT_SONAME && tag != DT_RPATH && tag != DT_RUNPATH)
      continue;
    if (entry.d_un.d_val >= names_.size())
      damaged("dynamic entries");
    const std::string_view name = file.name(names_, entry.d_un.d_val);
    if (tag == DT_NEEDED)
      needed.push_back(name);
    else if (tag == DT_SONAME)
      soname = name;
    else
      (tag == DT_RPATH ? rpath : runpath) = name;
  }
  if (needed.size() > most_needed_libraries)
    throw Unreadable{
        fmt::format("it needs more than the limit of {} libraries", most_needed_libraries)};
  if (runpath)
    rpath.reset();
}

std::string_view ProgramFile::at(std::uint64_t address) const {
  for (const Segment &segment : segments)
    if (address - segment.address < segment.bytes.size())
      return segment.bytes.substr(address - segment.address);
  return {};
}

bool ProgramFile::names_symbol(std::string_view name) const {
  // The linker lets a name share the end of a longer one, so only its end is marked.
  return names_.contains(std::string(name) + '\0');
}

bool ProgramFile::contains(std::string_view bytes) const {
  return std::ranges::any_of(segments,
                             [&](const Segment &segment) { return segment.bytes.contains(bytes); });
}

std::map<std::uint64_t, std::uint64_t> ProgramFile::relative_relocations() const {
  std::map<std::uint64_t, std::uint64_t> pointers;
  for (const Elf64_Rela &entry : formats::read_all<Elf64_Rela>(relocations_))
    if (ELF64_R_SYM(entry.r_info) == STN_UNDEF)
      pointers[entry.r_offset] = entry.r_addend;
  return pointers;
}

} // namespace gangway::cli

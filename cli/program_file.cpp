#include "cli/program_file.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <gelf.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstring>

// The linker's name for this command's own ELF header.
extern "C" const Elf64_Ehdr __ehdr_start;

namespace gangway::cli {
namespace {

constexpr const char *cut_short = "it is cut short; copy or build it again";

std::string damaged(std::string_view part) {
  return fmt::format("its {} are damaged; copy or build it again", part);
}

bool fits(std::string_view file, std::uint64_t offset, std::uint64_t size) {
  return offset <= file.size() && size <= file.size() - offset;
}

std::string_view up_to_null(std::string_view bytes) { return bytes.substr(0, bytes.find('\0')); }

/// What can be told from the first bytes.
std::optional<ProgramFile::Unreadable> objection_to(std::string_view start) {
  if (start.empty())
    return {{"it is empty"}};
  if (start.starts_with("#!"))
    return {{"it is a script; name the program that it starts"}};
  if (start.starts_with("!<arch>"))
    return {{"it is a static library; name the program that it is linked into"}};
  if (!start.starts_with(ELFMAG))
    return {{"it is not a program: it has no ELF header"}};
  Elf64_Ehdr header{};
  if (start.copy(reinterpret_cast<char *>(&header), sizeof header) < sizeof header)
    return {{cut_short}};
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

void ProgramFile::Closer::operator()(Elf *elf) const { elf_end(elf); }

std::expected<ProgramFile, ProgramFile::Unreadable> ProgramFile::read(const std::string &path) {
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
  const char *bytes = nullptr;
  if (!objection) {
    elf_version(EV_CURRENT);
    file.elf_.reset(elf_begin(descriptor, ELF_C_READ_MMAP, nullptr));
    bytes = elf_rawfile(file.elf_.get(), &file.size);
    elf_cntl(file.elf_.get(), ELF_C_FDDONE);
  }
  close(descriptor);
  if (objection)
    return std::unexpected(*objection);
  if (std::string why =
          bytes != nullptr ? file.read_headers({bytes, file.size}) : damaged("headers");
      !why.empty())
    return std::unexpected(Unreadable{std::move(why)});
  return file;
}

/// Returns what is wrong, if anything.
std::string ProgramFile::read_headers(std::string_view file) {
  GElf_Ehdr header;
  if (gelf_getehdr(elf_.get(), &header) == nullptr || header.e_phnum == 0)
    return damaged("headers");
  // libelf takes a table that runs past the end for a shorter one.
  if (!fits(file, header.e_phoff, header.e_phnum * sizeof(Elf64_Phdr)) ||
      !fits(file, header.e_shoff, header.e_shnum * sizeof(Elf64_Shdr)))
    return cut_short;
  is_position_independent = header.e_type == ET_DYN;

  formats::ReadBudget budget(file.size());
  GElf_Phdr dynamic{};
  for (int index = 0; index < header.e_phnum; ++index) {
    GElf_Phdr segment;
    if (gelf_getphdr(elf_.get(), index, &segment) == nullptr)
      return damaged("program headers");
    if (segment.p_filesz == 0)
      continue;
    if (!fits(file, segment.p_offset, segment.p_filesz))
      return cut_short;
    if (!budget.take(segment.p_filesz))
      return formats::ReadBudget::exceeded;
    const std::string_view bytes = file.substr(segment.p_offset, segment.p_filesz);
    if (segment.p_type == PT_LOAD)
      segments.push_back({segment.p_vaddr, bytes, segment.p_flags});
    else if (segment.p_type == PT_INTERP)
      interpreter = up_to_null(bytes);
    else if (segment.p_type == PT_DYNAMIC)
      dynamic = segment;
  }
  if (segments.size() > most_segments)
    return fmt::format("it has more than the limit of {} segments to load", most_segments);
  if (std::ranges::none_of(segments,
                           [](const Segment &each) { return (each.flags & PF_X) != 0; }) &&
      dynamic.p_filesz == 0)
    return "it holds no code; is it a file of debugging symbols?";

  // Not `elf_strptr`, which unpacks a compressed table to whatever size that claims.
  std::string_view names;
  if (std::size_t index = 0; elf_getshdrstrndx(elf_.get(), &index) != 0)
    return damaged("section headers");
  else if (GElf_Shdr table; gelf_getshdr(elf_getscn(elf_.get(), index), &table) != nullptr &&
                            table.sh_type == SHT_STRTAB &&
                            fits(file, table.sh_offset, table.sh_size))
    names = file.substr(table.sh_offset, table.sh_size);
  for (Elf_Scn *section = nullptr; (section = elf_nextscn(elf_.get(), section)) != nullptr;) {
    GElf_Shdr entry;
    if (gelf_getshdr(section, &entry) == nullptr || entry.sh_name >= names.size())
      return damaged("section headers");
    const std::string_view name = up_to_null(names.substr(entry.sh_name));
    if (!budget.take(name.size()))
      return formats::ReadBudget::exceeded;
    sections[name] = entry.sh_size;
  }
  return dynamic.p_filesz != 0 ? read_dynamic(dynamic.p_offset, dynamic.p_filesz, budget) : "";
}

std::string ProgramFile::read_dynamic(std::uint64_t offset, std::size_t bytes,
                                      formats::ReadBudget &budget) {
  Elf_Data *data =
      elf_getdata_rawchunk(elf_.get(), static_cast<std::int64_t>(offset), bytes, ELF_T_DYN);
  std::vector<GElf_Dyn> entries;
  for (GElf_Dyn entry;
       gelf_getdyn(data, static_cast<int>(entries.size()), &entry) != nullptr && entry.d_tag != 0;)
    entries.push_back(entry);
  const auto value_of = [&](Elf64_Sxword tag) -> std::uint64_t {
    const auto entry = std::ranges::find(entries, tag, &GElf_Dyn::d_tag);
    return entry != entries.end() ? entry->d_un.d_val : 0;
  };
  names_ = at(value_of(DT_STRTAB)).substr(0, value_of(DT_STRSZ));
  relocations_ = at(value_of(DT_RELA)).substr(0, value_of(DT_RELASZ));
  if (names_.empty())
    return damaged("dynamic entries");

  for (const GElf_Dyn &entry : entries) {
    const Elf64_Sxword tag = entry.d_tag;
    if (tag != DT_NEEDED && tag != DT_SONAME && tag != DT_RPATH && tag != DT_RUNPATH)
      continue;
    if (entry.d_un.d_val >= names_.size())
      return damaged("dynamic entries");
    const std::string_view name = up_to_null(names_.substr(entry.d_un.d_val));
    if (!budget.take(name.size()))
      return formats::ReadBudget::exceeded;
    if (tag == DT_NEEDED)
      needed.push_back(name);
    else if (tag == DT_SONAME)
      soname = name;
    else
      (tag == DT_RPATH ? rpath : runpath) = name;
  }
  if (needed.size() > most_needed_libraries)
    return fmt::format("it needs more than the limit of {} libraries", most_needed_libraries);
  if (runpath)
    rpath.reset();
  return {};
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
  Elf64_Rela entry{};
  for (std::string_view rest = relocations_; rest.size() >= sizeof entry;
       rest.remove_prefix(sizeof entry)) {
    std::memcpy(&entry, rest.data(), sizeof entry);
    if (ELF64_R_SYM(entry.r_info) == STN_UNDEF)
      pointers[entry.r_offset] = entry.r_addend;
  }
  return pointers;
}

} // namespace gangway::cli

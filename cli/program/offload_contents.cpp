#include "cli/program/offload_contents.hpp"

#include "cli/environment/refusal.hpp"
#include "formats/ptx/scan.hpp"
#include "plugin/gcc/kernel_abi/suitability.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

namespace gangway::cli {
namespace {

using Addresses = std::set<std::uint64_t>;

[[noreturn]] void refuse(const ProgramFile &file, std::string_view why) {
  throw Refusal("can't examine '{}': {}", file.path, why);
}

bool has_table(const ProgramFile &file, std::string_view name) {
  const auto section = file.sections.find(name);
  return section != file.sections.end() && section->second != 0;
}

/// Refuses too many candidates for an image, since each may cost a pass over the file.
Addresses within_limit(const ProgramFile &file, Addresses candidates) {
  if (candidates.size() > most_images)
    refuse(file, fmt::format("it has more than the limit of {} images", most_images));
  return candidates;
}

Addresses places_of(const ProgramFile &file, std::string_view pattern) {
  Addresses places;
  for (const ProgramFile::Segment &segment : file.segments)
    for (std::size_t offset = 0;
         (offset = segment.bytes.find(pattern, offset)) != std::string_view::npos; ++offset)
      places.insert(segment.address + offset);
  return places;
}

/// The file's words as they will be once it is loaded at address 0. Some linkers keep a pointer's
/// value only in its relocation, and others only in its place.
class Words {
public:
  explicit Words(const ProgramFile &file) : file_(file), relocated_(file.relative_relocations()) {}

  std::uint64_t at(std::uint64_t address) const {
    const auto entry = relocated_.find(address);
    return entry != relocated_.end() ? entry->second
                                     : formats::read<std::uint64_t>(file_.at(address), 0);
  }
  bool is_relocated(std::uint64_t address) const { return relocated_.contains(address); }

  Addresses pointers_to(const Addresses &targets) const {
    Addresses places;
    for (const auto &[place, value] : relocated_)
      if (targets.contains(value))
        places.insert(place);
    for (const ProgramFile::Segment &segment : file_.segments) {
      // The relocations, which are full of addresses, lie in a segment that is not writable.
      if (file_.is_position_independent && (segment.flags & PF_W) == 0)
        continue;
      for (std::size_t offset = -segment.address % 8; offset < segment.bytes.size(); offset += 8)
        if (targets.contains(formats::read<std::uint64_t>(segment.bytes, offset)))
          places.insert(segment.address + offset);
    }
    return places;
  }

private:
  const ProgramFile &file_;
  const std::map<std::uint64_t, std::uint64_t> relocated_;
};

/// The mask of `omp requires` clauses is the word before a descriptor. In GCC 12's images that word
/// belongs to something else: a pointer, padding or a kernel's dimensions.
unsigned requirements_before(const Words &words, std::uint64_t descriptor) {
  const std::uint64_t word = words.at(descriptor - 8);
  return !words.is_relocated(descriptor - 8) && word <= 0xffff && (word & target_used) != 0 ? word
                                                                                            : 0;
}

/// An image's layout is only an argument of the constructor's call to libgomp. On x86-64 that is
/// `mov $T,%edx` for the target, and soon after `mov $0x000L000V,%edi` for the layout L.
unsigned find_layout(const ProgramFile &file, char target, char device_version) {
  for (const std::uint64_t place : places_of(file, std::string{'\xba', target, 0, 0, 0})) {
    const std::string_view code = file.at(place).substr(0, 24);
    if (const std::size_t move = code.find(std::string{'\xbf', device_version, 0});
        move != std::string_view::npos) {
      const unsigned layout = formats::read<std::uint16_t>(code, move + 3);
      if (layout != 0 && layout < 16)
        return layout;
    }
  }
  return 0;
}

void read_nvptx_image(const ProgramFile &file, const Words &words, OffloadContents &contents) {
  // The offsets are those of Descriptor in plugin/gcc/kernel_abi/nvptx.cpp.
  const auto count_at = [&](std::uint64_t address) {
    return formats::read<unsigned>(file.at(address), 0);
  };
  const Addresses tables = words.pointers_to(places_of(file, formats::ptx::gcc_preamble));
  formats::ReadBudget budget(file.size);
  for (const std::uint64_t descriptor : within_limit(file, words.pointers_to(tables))) {
    const unsigned count = count_at(descriptor + 8);
    std::vector<std::string_view> texts;
    for (std::uint64_t entry = words.at(descriptor); texts.size() < count; entry += 16) {
      const std::string_view text = file.at(words.at(entry)).substr(0, words.at(entry + 8));
      if (!text.ends_with('\0'))
        break;
      if (!budget.take(text.size()))
        refuse(file, formats::ReadBudget::exceeded);
      if (!text.contains(".version"))
        break;
      texts.push_back(text);
    }
    if (texts.empty() || texts.size() != count)
      continue;
    contents.texts = std::move(texts);
    contents.kernel_count = count_at(descriptor + 40);
    contents.requirements = requirements_before(words, descriptor);
    contents.layout = find_layout(file, 5, 1);
    return;
  }
}

void read_amd_image(const ProgramFile &file, const Words &words, OffloadContents &contents) {
  Addresses objects;
  formats::ReadBudget budget(file.size);
  for (const std::uint64_t place : places_of(file, ELFMAG))
    if (const auto code = image::AmdCodeObject::at(file.at(place), budget);
        code && code->is_libgomps())
      objects.insert(place);
  if (budget.is_exceeded())
    refuse(file, formats::ReadBudget::exceeded);
  // The offsets are those of Descriptor in plugin/gcc/kernel_abi/gcn.cpp, which points to the
  // code object's size and address.
  Addresses records;
  for (const std::uint64_t pointer : words.pointers_to(within_limit(file, objects)))
    records.insert(pointer - 8);
  for (const std::uint64_t descriptor : words.pointers_to(records)) {
    const std::uint64_t record = words.at(descriptor);
    contents.amd_files = {file.at(words.at(record + 8)).substr(0, words.at(record))};
    // Two of the kernels run constructors and destructors.
    contents.kernel_count = std::max(formats::read<unsigned>(file.at(descriptor + 8), 0), 2U) - 2;
    contents.requirements |= requirements_before(words, descriptor);
  }
  if (!contents.amd_files.empty())
    contents.layout = std::max(find_layout(file, 8, 2), find_layout(file, 8, 3));
}

/// The addresses in a table of Clang's may be left to the loader, and an entry without one would be
/// skipped. So each gets one that is not null.
std::string with_addresses(std::string_view table) {
  llvm::Library trial;
  trial.read_table(table);
  const std::size_t entry_size = trial.is_from_20_or_later ? 56 : 32;
  const std::size_t address_offset = trial.is_from_20_or_later ? 16 : 0;
  std::string filled(table);
  for (std::size_t offset = address_offset; offset < filled.size(); offset += entry_size)
    filled[offset] = 1;
  return filled;
}

} // namespace

bool has_gcc_regions(const ProgramFile &file) { return has_table(file, ".gnu.offload_funcs"); }

OffloadContents OffloadContents::of(const ProgramFile &file) {
  OffloadContents contents{.has_regions = has_gcc_regions(file),
                           .has_variables = has_table(file, ".gnu.offload_vars")};
  // Vendor libraries hold gigabytes of device code that is not libgomp's.
  if (!contents.has_regions && !contents.has_variables &&
      !file.names_symbol("GOMP_offload_register_ver"))
    return contents;
  for (const ProgramFile::Segment &segment : file.segments)
    contents.images.search(segment.bytes);
  if (contents.images.exceeded_budget)
    refuse(file, formats::ReadBudget::exceeded);
  const Words words(file);
  if (contents.images.ptx_target != 0)
    read_nvptx_image(file, words, contents);
  if (contents.images.amd_target)
    read_amd_image(file, words, contents);
  if (file.sections.empty())
    contents.has_regions = contents.kernel_count != 0;
  return contents;
}

std::optional<llvm::Library> llvm_library_of(const ProgramFile &file) {
  // A runtime has the function too, but no image.
  const Addresses containers = file.names_symbol("__tgt_register_lib")
                                   ? places_of(file, std::string("\x10\xff\x10\xad\1\0\0\0", 8))
                                   : Addresses{};
  if (containers.empty())
    return std::nullopt;
  const Words words(file);
  llvm::Library library{.path = file.path};
  std::string_view table;
  formats::ReadBudget budget(file.size);
  for (const std::uint64_t container : within_limit(file, containers)) {
    const std::string_view bytes = file.at(container).substr(0, words.at(container + 8));
    if (!budget.take(bytes.size()))
      refuse(file, formats::ReadBudget::exceeded);
    const auto image = image::LlvmImage::identify(bytes);
    if (image.bytes.empty())
      continue;
    // An image's descriptor has the bounds of the image, or of its container, and of the entries.
    const std::uint64_t start = container + (image.bytes.data() - bytes.data());
    for (const std::uint64_t descriptor : words.pointers_to({container, start}))
      if (const std::uint64_t end = words.at(descriptor + 8);
          end >= start + image.bytes.size() && end <= container + bytes.size()) {
        library.images.push_back(image);
        const std::uint64_t first = words.at(descriptor + 16);
        table = file.at(first).substr(0, words.at(descriptor + 24) - first);
        break;
      }
  }
  library.read_table(with_addresses(table));
  return library;
}

} // namespace gangway::cli

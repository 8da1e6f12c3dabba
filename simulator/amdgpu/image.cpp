#include "simulator/amdgpu/image.hpp"

#include "simulator/amdgpu/code_cache.hpp"
#include "simulator/amdgpu/elf_contents.hpp"
#include "simulator/amdgpu/kernel_descriptor.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>
#include <ranges>

namespace gangway::simulator::amdgpu {
namespace {

using Refusal = Image::Refusal;
template <typename Value>
using Loaded = std::expected<Value, Refusal>;

/// ROCr's images start on a page, and a variable may ask for that much alignment.
constexpr std::uint64_t page = 4096;

enum RelocationType { low_half = 1, high_half = 2, absolute64 = 3, absolute32 = 6, relative = 13 };

std::unexpected<Refusal> malformed(std::string reason) {
  return std::unexpected(Refusal{Refusal::Kind::malformed, std::move(reason)});
}

/// Where an image's address 0 lies, for the device and for the host.
struct Placement {
  std::uint64_t address;
  std::byte *bytes;
  std::uint64_t size;

  bool holds(std::uint64_t offset, std::uint64_t count) const {
    return offset <= size && count <= size - offset;
  }
};

Loaded<void> relocate(const ElfRelocation &relocation, const Placement &place) {
  const auto type = ELF64_R_TYPE(relocation.entry.r_info);
  if (type != low_half && type != high_half && type != absolute64 && type != absolute32 &&
      type != relative)
    return malformed(fmt::format("it has a relocation of type {}, which ROCr refuses", type));
  std::uint64_t value = place.address + relocation.entry.r_addend;
  if (type != relative) {
    if (!relocation.symbol.is_defined())
      return std::unexpected(
          Refusal{Refusal::Kind::undefined_symbol,
                  fmt::format("it uses {}, which it does not define", relocation.symbol.name)});
    value += relocation.symbol.entry.st_value;
  }
  if (type == high_half)
    value >>= 32;
  const unsigned bytes = type == absolute64 || type == relative ? 8 : 4;
  if (!place.holds(relocation.entry.r_offset, bytes))
    return malformed("a relocation lies outside its segments");
  std::memcpy(place.bytes + relocation.entry.r_offset, &value, bytes);
  return {};
}

Loaded<std::vector<Symbol>> list_symbols(const ElfContents &contents, const Placement &place) {
  std::vector<Symbol> symbols;
  for (const ElfSymbol &found : contents.symbols) {
    const Elf64_Sym &entry = found.entry;
    if (found.type() != STT_OBJECT || ELF64_ST_BIND(entry.st_info) == STB_LOCAL ||
        !found.is_defined() || entry.st_shndx == SHN_ABS)
      continue;
    Symbol symbol{std::string(found.name), place.address + entry.st_value, entry.st_size,
                  found.name.ends_with(".kd")};
    // GCC 12's table of variables lies beyond the last segment if it is empty.
    if ((entry.st_size != 0 && !place.holds(entry.st_value, entry.st_size)) ||
        (symbol.is_kernel && !place.holds(entry.st_value, sizeof(KernelDescriptor))))
      return malformed(fmt::format("its symbol {} lies outside its segments", found.name));
    if (symbol.is_kernel) {
      KernelDescriptor descriptor{};
      std::memcpy(&descriptor, place.bytes + entry.st_value, sizeof descriptor);
      symbol.group_bytes = descriptor.group_bytes;
      symbol.private_bytes = descriptor.private_bytes;
      symbol.argument_bytes = descriptor.argument_bytes;
      symbol.uses_dynamic_stack = descriptor.uses_dynamic_stack();
    }
    symbols.push_back(std::move(symbol));
  }
  return symbols;
}

std::unique_ptr<CodeCache> find_code(const ElfContents &contents, const Placement &place,
                                     const Target &target, const InstructionSet &instructions,
                                     Disassembler disassembler) {
  std::map<std::uint64_t, std::string> functions;
  for (const ElfSymbol &symbol : contents.symbols)
    if (symbol.type() == STT_FUNC && symbol.is_defined())
      functions.emplace(place.address + symbol.entry.st_value, symbol.name);
  return std::make_unique<CodeCache>(
      target, instructions, std::move(disassembler), place.address + contents.code_start,
      std::span(place.bytes + contents.code_start, contents.code_bytes), std::move(functions));
}

} // namespace

Image::Image(AddressSpace &memory, const Range &range) : memory_(memory), range_(range) {}

Image::~Image() { memory_.release(range_.start); }

std::expected<std::shared_ptr<Image>, Refusal> Image::load(const CodeObject &object,
                                                           const InstructionSet &instructions,
                                                           AddressSpace &memory, const void *owner,
                                                           std::uint64_t room) {
  const auto contents = ElfContents::read(object.bytes);
  if (!contents)
    return malformed(contents.error());
  const Target *processor = std::ranges::find(targets, object.processor, &Target::name);
  if (processor == std::end(targets))
    return std::unexpected(
        Refusal{Refusal::Kind::no_decoder,
                fmt::format("it is for {}, and the software device runs {}",
                            object.processor.empty() ? "an unknown processor" : object.processor,
                            fmt::join(targets | std::views::transform(&Target::name), ", "))});
  auto disassembler = Disassembler::open(object.processor);
  if (!disassembler)
    return std::unexpected(Refusal{Refusal::Kind::no_decoder, disassembler.error()});

  const std::uint64_t size = contents->loaded_bytes;
  const std::optional<Range> range =
      size <= room ? memory.allocate(MemoryKind::global, owner, size + page) : std::nullopt;
  if (!range)
    return std::unexpected(
        Refusal{Refusal::Kind::no_memory, fmt::format("there is no room for its {} bytes", size)});
  std::shared_ptr<Image> image(new Image(memory, *range));
  const std::uint64_t base = (range->start + page - 1) / page * page;
  const Placement place{base, range->backing(base), size};
  for (const Elf64_Phdr &segment : contents->segments) {
    std::byte *target = place.bytes + segment.p_vaddr;
    std::memcpy(target, object.bytes.data() + segment.p_offset, segment.p_filesz);
    zero_fill(target + segment.p_filesz, segment.p_memsz - segment.p_filesz);
  }
  for (const ElfRelocation &relocation : contents->relocations)
    if (auto done = relocate(relocation, place); !done)
      return std::unexpected(std::move(done.error()));
  auto symbols = list_symbols(*contents, place);
  if (!symbols)
    return std::unexpected(std::move(symbols.error()));
  image->symbols_ = std::move(*symbols);
  image->code_ = find_code(*contents, place, *processor, instructions, std::move(*disassembler));
  image->code_->lines = {object.bytes, base};
  return image;
}

} // namespace gangway::simulator::amdgpu

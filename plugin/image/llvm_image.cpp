#include "plugin/image/llvm_image.hpp"

#include "formats/ptx/scan.hpp"

#include <algorithm>

namespace gangway::image {
namespace {

constexpr std::string_view container_magic = "\x10\xff\x10\xad";

std::string_view inside_container(std::string_view bytes) {
  const auto entry = formats::read<std::uint64_t>(bytes, 16);
  return formats::part(bytes, formats::read<std::uint64_t>(formats::part(bytes, entry), 24),
                       formats::read<std::uint64_t>(formats::part(bytes, entry), 32));
}

} // namespace

LlvmImage LlvmImage::identify(std::string_view bytes) {
  LlvmImage image{.was_in_container = bytes.starts_with(container_magic)};
  image.bytes = bytes = image.was_in_container ? inside_container(bytes) : bytes;
  if (bytes.starts_with("BC\xc0\xde")) {
    image.kind = Kind::bitcode;
  } else if (!bytes.starts_with(ELFMAG)) {
    const formats::ptx::LlvmOutline outline = formats::ptx::llvm_outline(bytes);
    image.capability = outline.target;
    image.kind = outline.target != 0 ? Kind::ptx : Kind::unknown;
    for (const auto &[name, is_weak] : outline.definitions)
      image.symbols.push_back({.name = name, .is_weak = is_weak});
  } else {
    formats::elf::Reader file(bytes);
    const Elf64_Ehdr &header = file.header();
    for (const formats::elf::Symbol &symbol : file.defined_symbols())
      image.symbols.push_back({symbol.name, symbol.entry.st_size, file.contents(symbol),
                               ELF64_ST_BIND(symbol.entry.st_info) == STB_WEAK});
    if (file.budget.is_exceeded()) {
      image.kind = Kind::beyond_budget;
      return image;
    }
    image.amd_target = AmdTarget::of_file(bytes);
    if (header.e_machine == EM_CUDA) {
      image.kind = Kind::cubin;
      image.capability = formats::elf::cubin_architecture(header);
    } else if (image.amd_target) {
      image.kind = Kind::amdgpu;
    } else if (header.e_machine == EM_X86_64) {
      image.kind = Kind::x86_64;
    }
  }
  std::ranges::sort(image.symbols, {}, &Symbol::name);
  return image;
}

std::optional<Vendor> LlvmImage::vendor() const {
  if (kind == Kind::cubin || kind == Kind::ptx)
    return Vendor::cuda;
  return kind == Kind::amdgpu ? std::optional(Vendor::hsa) : std::nullopt;
}

std::string LlvmImage::architecture() const {
  if (amd_target)
    return amd_target->name();
  if (vendor() == Vendor::cuda)
    return "sm_" + std::to_string(capability);
  if (kind == Kind::x86_64)
    return "x86-64";
  if (kind == Kind::beyond_budget)
    return std::string("an unknown device (") + formats::ReadBudget::exceeded + ")";
  return kind == Kind::bitcode ? "LLVM bitcode" : "an unknown device";
}

const Symbol *LlvmImage::find(std::string_view name) const {
  const auto symbol = std::ranges::lower_bound(symbols, name, {}, &Symbol::name);
  return symbol != symbols.end() && symbol->name == name ? &*symbol : nullptr;
}

bool LlvmImage::needs_libc_server() const {
  // LLVM 21's device runtime leaves a weak client in many images that never use it.
  const Symbol *client = find("__llvm_rpc_client");
  return (client != nullptr && !client->is_weak) || find("__llvm_libc_rpc_client") != nullptr;
}

const Symbol *LlvmImage::mark_of_amds_fork() const {
  const auto mark = std::ranges::find_if(symbols, [](const Symbol &symbol) {
    return symbol.name == "__needs_host_services" ||
           (symbol.name.starts_with("__omp_offloading_") && symbol.name.ends_with("_wg_size"));
  });
  return mark != symbols.end() ? &*mark : nullptr;
}

std::vector<std::string_view> images_in(std::string_view containers) {
  constexpr std::uint64_t alignment = 8;
  std::vector<std::string_view> images;
  while (!containers.empty()) {
    std::uint64_t step = alignment;
    if (containers.starts_with(container_magic)) {
      images.push_back(inside_container(containers));
      step = std::max(step, formats::read<std::uint64_t>(containers, 8) / alignment * alignment);
    }
    containers = formats::part(containers, step);
  }
  return images;
}

} // namespace gangway::image

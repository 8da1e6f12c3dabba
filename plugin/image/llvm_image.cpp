#include "plugin/image/llvm_image.hpp"

#include "formats/values.hpp"

#include <elf.h>

#include <algorithm>

namespace gangway::image {
namespace {

using Kind = LlvmImage::Kind;

constexpr std::string_view container_magic = "\x10\xff\x10\xad";

std::string_view inside_container(std::string_view bytes) {
  const auto entry = read<std::uint64_t>(bytes, 16);
  return part(bytes, read<std::uint64_t>(part(bytes, entry), 24),
              read<std::uint64_t>(part(bytes, entry), 32));
}

/// CUDA 13 moved the number from the flags' first byte to their second.
int capability_of(const Elf64_Ehdr &header) {
  return static_cast<int>(header.e_flags >> (header.e_ident[EI_ABIVERSION] >= 8 ? 8 : 0) & 0xff);
}

/// LLVM writes each declaration on a line of its own, with the name last before its extent, value
/// or parameters.
void read_ptx(LlvmImage &image) {
  for (std::string_view line : formats::split(image.bytes, '\n')) {
    if (line.starts_with(".target sm_")) {
      line.remove_prefix(line.find('_') + 1);
      image.capability = static_cast<int>(
          formats::parse_number(line.substr(0, line.find_first_not_of("0123456789")), 0, 999)
              .value_or(0));
    } else if (line.starts_with('.') && !line.starts_with(".extern") &&
               (line.contains(".global ") || line.contains(".const ") ||
                line.contains(".entry "))) {
      line = formats::trim(line.substr(0, line.find_first_of("[=;(")));
      image.symbols.push_back({.name = line.substr(line.find_last_of(" \t") + 1),
                               .is_weak = line.starts_with(".weak")});
    }
  }
  image.kind = image.capability != 0 ? Kind::ptx : Kind::unknown;
}

} // namespace

LlvmImage LlvmImage::identify(std::string_view bytes) {
  LlvmImage image{.was_in_container = bytes.starts_with(container_magic)};
  image.bytes = bytes = image.was_in_container ? inside_container(bytes) : bytes;
  if (bytes.starts_with("BC\xc0\xde")) {
    image.kind = Kind::bitcode;
  } else if (!bytes.starts_with(ELFMAG)) {
    read_ptx(image);
  } else {
    const auto header = read<Elf64_Ehdr>(bytes, 0);
    formats::ReadBudget budget(bytes.size());
    image.symbols = defined_symbols(bytes, budget);
    if (budget.is_exceeded()) {
      image.kind = Kind::beyond_budget;
      return image;
    }
    image.amd_target = AmdTarget::of_file(bytes);
    if (header.e_machine == EM_CUDA) {
      image.kind = Kind::cubin;
      image.capability = capability_of(header);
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
      step = std::max(step, read<std::uint64_t>(containers, 8) / alignment * alignment);
    }
    containers = part(containers, step);
  }
  return images;
}

} // namespace gangway::image

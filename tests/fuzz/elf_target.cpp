#include "plugin/image/amd_metadata.hpp"
#include "plugin/image/images.hpp"
#include "plugin/image/llvm_image.hpp"
#include "simulator/amdgpu/code_cache.hpp"
#include "simulator/amdgpu/image.hpp"
#include "simulator/amdgpu/instructions/families.hpp"
#include "simulator/amdgpu/kernel_descriptor.hpp"
#include "simulator/cuda/cubin.hpp"
#include "tests/fuzz/targets.hpp"

#include <fmt/core.h>

#include <cstring>

namespace gangway::fuzz {
namespace {

namespace amdgpu = simulator::amdgpu;

constexpr std::uint64_t device_bytes = 8 << 20;

/// Where the first kernel starts, and how many instructions its first block has.
std::string decode_a_kernel(amdgpu::Image &image) {
  for (const amdgpu::Symbol &symbol : image.symbols()) {
    if (!symbol.is_kernel)
      continue;
    amdgpu::KernelDescriptor descriptor{};
    promise(image.range().holds(symbol.address, sizeof descriptor), "a kernel lies in its image");
    std::memcpy(&descriptor, image.range().backing(symbol.address), sizeof descriptor);
    if (const std::uint64_t entry = symbol.address + descriptor.entry_offset;
        image.code().holds(entry))
      return fmt::format("{} with a block of {} bytes", image.code().place_of(entry),
                         image.code().block_at(entry).end - entry);
  }
  return "no kernel";
}

Outcome read_amd(const image::LlvmImage &found) {
  const auto code = image::AmdCodeObject::at(found.bytes);
  promise(code.has_value(), "both front ends take the same files for AMD's");
  const int release = code.value_or(image::AmdCodeObject{}).gcc_release();
  auto numbers = image::amd_kernels(found.bytes)["kernel"].numbers;

  const auto object = amdgpu::CodeObject::parse(std::as_bytes(std::span(found.bytes)));
  if (!object)
    return std::unexpected(object.error());
  // An address space keeps its pages for good, so all inputs share one.
  static simulator::AddressSpace memory;
  const auto loaded =
      amdgpu::Image::load(*object, amdgpu::gfx9_instructions(), memory, nullptr, device_bytes);
  if (!loaded)
    return std::unexpected(loaded.error().reason);
  promise(found.architecture().starts_with(object->processor),
          "the plugin and the driver agree on the processor");
  return fmt::format("{}, GCC {}, scalar registers {}, {}", found.architecture(), release,
                     numbers[".sgpr_count"], decode_a_kernel(**loaded));
}

Outcome read_nvidia(const image::LlvmImage &found) try {
  const auto cubin = simulator::cuda::read_cubin(found.bytes.begin(), found.bytes.size());
  promise(cubin.architecture == found.capability, "the plugin and the driver agree on the GPU");
  std::string last_place = "none";
  if (!cubin.texts.empty() && !cubin.texts.back().source_lines.empty())
    if (const auto &place = cubin.texts.back().source_lines.rbegin()->second; place.file != nullptr)
      last_place = fmt::format("{}:{}", *place.file, place.line);
  return fmt::format("{}, texts {}, kernels {}, last source line {}", found.architecture(),
                     cubin.texts.size(), cubin.kernels.size(), last_place);
} catch (const simulator::cuda::BadCubin &error) {
  return std::unexpected(error.what());
}

} // namespace

Outcome read_elf(std::string_view input) {
  image::Images().search(input);
  const image::LlvmImage found = image::LlvmImage::identify(input);
  for (const image::Symbol &symbol : found.symbols)
    promise(found.find(symbol.name) != nullptr && symbol.contents.size() <= symbol.size,
            "a symbol that is listed is found, and its contents are its own");
  if (found.needs_libc_server())
    return std::unexpected("it needs the server of LLVM's C library");
  if (found.kind == image::LlvmImage::Kind::amdgpu)
    return read_amd(found);
  if (found.kind == image::LlvmImage::Kind::cubin)
    return read_nvidia(found);
  return std::unexpected("it is for " + found.architecture());
}

} // namespace gangway::fuzz

#include "plugin/hal/cuda/linker.hpp"

#include "plugin/image/image_cache.hpp"

#include <elf.h>
#include <fmt/core.h>

#include <vector>

namespace gangway::cuda {
namespace {

Result<CUmodule> load_image(const Library &library, const void *image) {
  CUmodule module = nullptr;
  GANGWAY_TRY(library.cuModuleLoadData(&module, image));
  return module;
}

Result<std::string> add_and_complete(const Library &library, CUlinkState state,
                                     std::span<const std::string_view> texts) {
  for (const std::string_view text : texts)
    GANGWAY_TRY(library.cuLinkAddData_v2(state, CU_JIT_INPUT_PTX, const_cast<char *>(text.data()),
                                         text.size(), nullptr, 0, nullptr, nullptr));
  void *image = nullptr;
  std::size_t size = 0;
  GANGWAY_TRY(library.cuLinkComplete(state, &image, &size));
  return std::string(static_cast<const char *>(image), size);
}

Result<std::string> link(const Library &library, std::span<const std::string_view> texts,
                         const LoadOptions &options) {
  // The driver writes to the log and to the values for as long as the link state lives.
  std::vector<char> log(8192);
  std::vector<CUenum> keys{CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES};
  std::vector<void *> values{log.data(), reinterpret_cast<void *>(log.size() - 1)};
  for (const auto &[key, value] : {std::pair(CU_JIT_OPTIMIZATION_LEVEL, options.optimisation_level),
                                   std::pair(CU_JIT_MAX_REGISTERS, options.most_registers)})
    if (value) {
      keys.push_back(key);
      values.push_back(reinterpret_cast<void *>(std::uintptr_t{*value}));
    }
  CUlinkState state = nullptr;
  GANGWAY_TRY(library.cuLinkCreate_v2(keys.size(), keys.data(), values.data(), &state));
  Result<std::string> image = add_and_complete(library, state, texts);
  if (!image && log.front() != '\0') {
    Failure &failure = image.error();
    failure.detail = std::string("the driver's log: ") + log.data();
    // The compiler has run and found fault with the code, though this code would blame the machine.
    if (failure.code == CUDA_ERROR_UNKNOWN)
      failure.cause = Cause::wrong_image;
  }
  if (Result<> destroyed = library.cuLinkDestroy(state); image && !destroyed)
    return std::unexpected(std::move(destroyed.error()));
  return image;
}

/// Empty if nothing is to be kept.
Result<std::optional<ImageCache::Key>> key_for(const Library &library, CUdevice device,
                                               std::span<const std::string_view> texts,
                                               const LoadOptions &options) {
  if (options.cache == nullptr || !options.cache->is_on() || library.file_identity.empty())
    return std::nullopt;
  int major = 0;
  int minor = 0;
  GANGWAY_TRY(
      library.cuDeviceGetAttribute(&major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, device));
  GANGWAY_TRY(
      library.cuDeviceGetAttribute(&minor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, device));
  const std::string context =
      fmt::format("{}, sm_{}{}, level {}, {} registers", library.file_identity, major, minor,
                  options.optimisation_level ? std::to_string(*options.optimisation_level) : "none",
                  options.most_registers.value_or(0));
  std::vector<std::string_view> parts{context};
  parts.insert(parts.end(), texts.begin(), texts.end());
  return ImageCache::key_of(parts);
}

} // namespace

Result<CUmodule> load_module(const Library &library, CUdevice device,
                             std::span<const std::string_view> texts, const LoadOptions &options) {
  if (texts.size() == 1 && texts[0].starts_with(ELFMAG))
    return load_image(library, texts[0].begin());
  const std::optional<ImageCache::Key> key = GANGWAY_TRY(key_for(library, device, texts, options));
  // A failure that is not the entry's fault comes again below.
  if (const std::optional<std::string> kept = key ? options.cache->find(*key) : std::nullopt)
    if (Result<CUmodule> module = load_image(library, kept->data()))
      return module;
  const std::string image = GANGWAY_TRY(link(library, texts, options));
  CUmodule module = GANGWAY_TRY(load_image(library, image.data()));
  if (key)
    options.cache->keep(*key, image);
  return module;
}

} // namespace gangway::cuda

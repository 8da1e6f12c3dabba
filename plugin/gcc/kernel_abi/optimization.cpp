#include "plugin/gcc/kernel_abi/optimization.hpp"

#include "formats/ptx/scan.hpp"
#include "plugin/os/vendor_library.hpp"
#include "plugin/runtime/bypass.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>
#include <fstream>

namespace gangway::gcc {
namespace {

void warn(std::string what) {
  log(LogLevel::warn, explain("an image's kernels run as GCC wrote them",
                              Failure::found(Cause::wrong_image, std::move(what),
                                             "unset GANGWAY_OPTIMIZE to be rid of this warning")));
}

/// Writes `PASS.ptx` for each pass.
std::expected<optimizer::Rewritten, std::string>
rewrite_and_dump(std::span<const std::string_view> texts, std::span<const std::string> kept,
                 const std::filesystem::path &folder) {
  std::map<std::string, std::string> dumps;
  auto rewritten =
      optimizer::rewrite(texts, kept, [&](std::string_view pass, std::string_view text) {
        dumps[std::string(pass)] += text;
      });
  std::error_code shows_later;
  std::filesystem::create_directories(folder, shows_later);
  for (const auto &[pass, text] : dumps)
    if (const std::string path = folder / (pass + ".ptx"); !(std::ofstream(path) << text).flush()) {
      log(LogLevel::warn, fmt::format("GANGWAY_OPTIMIZE_DUMP: can't write {}: {}", path,
                                      std::generic_category().message(errno)));
      break;
    }
  return rewritten;
}

std::expected<std::string, std::string> rewritten_text(std::span<const std::string_view> texts,
                                                       std::span<const std::string> kept,
                                                       const ImageCache &cache,
                                                       const std::string &dump_folder) {
  // Another build of Gangway may rewrite it in another way.
  const std::string build = identity_of_file(file_holding(reinterpret_cast<void *>(&warn)));
  std::vector<std::string_view> parts{"optimizer", build};
  parts.insert(parts.end(), kept.begin(), kept.end());
  parts.insert(parts.end(), texts.begin(), texts.end());
  const ImageCache::Key key = ImageCache::key_of(parts);
  if (std::optional<std::string> found =
          dump_folder.empty() && !build.empty() ? cache.find(key) : std::nullopt) {
    log(LogLevel::info, "the rewritten PTX comes from the cache");
    return std::move(*found);
  }
  auto rewritten =
      dump_folder.empty()
          ? optimizer::rewrite(texts, kept)
          : rewrite_and_dump(texts, kept, fmt::format("{}/{:016x}", dump_folder, key[0]));
  if (!rewritten)
    return std::unexpected(std::move(rewritten.error()));
  log(LogLevel::info,
      fmt::format("rewrote the PTX: {} of {} kernels are lean",
                  std::ranges::count_if(rewritten->kernels,
                                        [](const auto &each) { return each.lean.has_value(); }),
                  rewritten->kernels.size()));
  if (!build.empty())
    cache.keep(key, rewritten->text);
  return std::move(rewritten->text);
}

} // namespace

Result<std::optional<optimizer::LeanKernels>>
load_rewritten(Device &device, DeviceImage &image, const ImageLoader &loader,
               std::span<const std::string_view> texts, std::span<const std::string> kept,
               LoadOptions options, const Settings &settings) {
  if (std::ranges::none_of(texts, [](std::string_view text) {
        return formats::ptx::gcc_defines(text, "gomp_nvptx_main");
      }))
    return std::nullopt;
  if (device.info().capability < optimizer::oldest_capability) {
    warn(fmt::format("the GPU is an {}, and rewritten kernels need sm_{}",
                     device.info().architecture, optimizer::oldest_capability));
    return std::nullopt;
  }
  const auto text = rewritten_text(texts, kept, device.image_cache, settings.optimize_dump);
  if (!text) {
    warn(text.error());
    return std::nullopt;
  }
  // The driver wants the zero at the end. Any failure that is not the text's comes again with the
  // old one, and gets its verdict there.
  const std::string_view whole(text->c_str(), text->size() + 1);
  options.most_registers = optimizer::most_registers;
  options.cache = &device.image_cache;
  const Result<ModuleHandle> module = GANGWAY_TRY(loader.step([&](Backend &backend) {
    return Result<Result<ModuleHandle>>(std::in_place, backend.load({&whole, 1}, options));
  }));
  if (!module) {
    warn(fmt::format("the rewritten PTX did not load: {} {}", cause_of(module.error()),
                     module.error().detail));
    return std::nullopt;
  }
  image.module = *module;
  return optimizer::lean_kernels(*text);
}

} // namespace gangway::gcc

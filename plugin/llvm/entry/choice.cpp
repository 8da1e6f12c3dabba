// Chooses, for the interposer, between Gangway's libomptarget and the compiler's own.
#include "plugin/image/loaded_objects.hpp"
#include "plugin/interpose/call.hpp"
#include "plugin/llvm/devices.hpp"
#include "plugin/llvm/kernel_abi/library.hpp"
#include "plugin/llvm/libomp/libomp.hpp"
#include "plugin/runtime/bypass.hpp"

#include <dlfcn.h>
#include <fmt/core.h>

namespace gangway::llvm {
namespace {

/// A library that was linked without libomptarget names no version, so its calls pass the
/// interposer by and reach the loaded runtime. That one must then get all calls.
Result<> check_callers(const std::string &loaded) {
  using namespace std::string_view_literals;
  for (const auto &[path, names] : image::find_sections(".dynstr"))
    if ((names.contains("\0omp_target_"sv) || names.contains("\0omp_get_mapped_ptr"sv)) &&
        !names.contains("VERS1.0") && !names.contains("OMP_4.5") && !names.contains("OMP_5.1.1"))
      return std::unexpected(Failure::found(
          Cause::unavailable,
          fmt::format("{} calls device routines that only {} can take", path, loaded),
          "link the program with -Wl,--enable-new-dtags, or that library with libomptarget"));
  return {};
}

void *choose(const void *omptarget) {
  const std::filesystem::path loaded = file_holding(omptarget);
  const std::filesystem::path ours = own_plugin_folder() / loaded.filename();
  const bool is_ours = dlsym(dlopen(loaded.c_str(), RTLD_LAZY | RTLD_NOLOAD),
                             "gangway_private_llvm___tgt_register_lib") != nullptr;
  Result<> served;
  const void *image_at = nullptr;
  if (std::error_code unreadable; !is_ours && !std::filesystem::exists(ours, unreadable))
    served = std::unexpected(Failure::found(
        Cause::unavailable,
        loaded.string() + " is of a version or a vendor that this Gangway does not serve",
        "build with upstream Clang 16, 18, 19, 21 or 22"));
  for (const image::LoadedSection &section : image::find_sections(".llvm.offloading"))
    for (const std::string_view bytes : image::images_in(section.bytes))
      if (served) {
        served = check_image(image::LlvmImage::identify(bytes), section.path);
        image_at = bytes.data();
      }
  if (served && !is_ours)
    served = check_callers(loaded);
  if (served)
    return is_ours ? nullptr : dlopen(ours.c_str(), RTLD_LAZY);
  void *const stock =
      is_ours && check_callers(loaded)
          ? open_stock_library(loaded.filename(), image_at, find_in_libomp("__kmpc_fork_call"))
          : nullptr;
  // Without that library, Gangway says what it can't load when it counts the devices.
  if (!is_ours || stock != nullptr)
    leave_to_own_runtime(served.error(), ExitMode::abort);
  return stock;
}

} // namespace
} // namespace gangway::llvm

void *gangway::interpose::gangway_private_choose_omptarget_1(const void *omptarget) {
  return llvm::guarded([&] { return llvm::choose(omptarget); });
}

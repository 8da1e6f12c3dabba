// Chooses, for the interposer, between Gangway's libomptarget and the compiler's own.
#include "plugin/core/bypass.hpp"
#include "plugin/image/loaded_objects.hpp"
#include "plugin/interpose/call.hpp"
#include "plugin/llvm/entry_point.hpp"
#include "plugin/llvm/libomp.hpp"
#include "plugin/llvm/library.hpp"

#include <dlfcn.h>

namespace gangway::llvm {
namespace {

void *choose(const void *omptarget) {
  const std::filesystem::path loaded = file_holding(omptarget);
  const std::filesystem::path ours = own_plugin_folder() / loaded.filename();
  const bool is_ours = dlsym(dlopen(loaded.c_str(), RTLD_LAZY | RTLD_NOLOAD),
                             "gangway_private_llvm___tgt_register_lib") != nullptr;
  if (std::error_code unreadable; !is_ours && !std::filesystem::exists(ours, unreadable)) {
    leave_to_own_runtime(Failure::found(Cause::unavailable,
                                        loaded.string() +
                                            " is of a version or a vendor that this Gangway "
                                            "does not serve",
                                        "build with upstream Clang 16, 18, 19, 21 or 22"),
                         abort_with);
    return nullptr;
  }
  for (const image::LoadedSection &section : image::find_sections(".llvm.offloading")) {
    Library library{.path = section.path};
    for (const std::string_view bytes : image::images_in(section.bytes))
      library.images.push_back(image::LlvmImage::identify(bytes));
    const Result<> served = library.check_served();
    if (served)
      continue;
    void *const stock = is_ours ? open_stock_library(loaded.filename(), section.bytes.data(),
                                                     find_in_libomp("__kmpc_fork_call"))
                                : nullptr;
    // Without that library, Gangway says what it can't load when it counts the devices.
    if (!is_ours || stock != nullptr)
      leave_to_own_runtime(served.error(), abort_with);
    return stock;
  }
  return is_ours ? nullptr : dlopen(ours.c_str(), RTLD_LAZY);
}

} // namespace
} // namespace gangway::llvm

void *gangway::interpose::gangway_private_choose_omptarget_1(const void *omptarget) {
  return llvm::guarded([&] { return llvm::choose(omptarget); });
}

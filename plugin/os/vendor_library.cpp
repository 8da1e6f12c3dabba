#include "plugin/os/vendor_library.hpp"

#include <dlfcn.h>
#include <fmt/core.h>
#include <link.h>
#include <sys/stat.h>

#include <filesystem>

namespace gangway {

void *VendorLibrary::find_if_there(const char *name) const {
  void *address = dlsym(handle_, name);
  // The program must not find an error from this look-up.
  dlerror();
  return address;
}

Labeller VendorLibrary::labeller() const {
  return {
      reinterpret_cast<decltype(Labeller::data)>(find_if_there("gangway_private_label_data")),
      reinterpret_cast<decltype(Labeller::stacks)>(find_if_there("gangway_private_label_stacks"))};
}

Result<VendorLibrary> VendorLibrary::open(const char *name, std::string cure) {
  if (void *handle = dlopen(name, RTLD_NOW | RTLD_LOCAL))
    return VendorLibrary(handle);
  std::string reason = dlerror();
  // A file that is there but won't load is a broken installation, GPU or not.
  const bool is_missing = reason.starts_with(std::string(name) + ": cannot open");
  return std::unexpected(Failure::found(is_missing ? Cause::no_device : Cause::broken_installation,
                                        std::move(reason), std::move(cure)));
}

std::string VendorLibrary::path() const {
  const link_map *map = nullptr;
  return dlinfo(handle_, RTLD_DI_LINKMAP, static_cast<void *>(&map)) == 0 ? map->l_name : "";
}

Result<> VendorLibrary::check_complete(std::string cure) const {
  if (missing_ == nullptr)
    return {};
  return std::unexpected(
      Failure::found(Cause::broken_installation, path() + " has no " + missing_, std::move(cure)));
}

std::string identity_of_file(const std::string &path) {
  std::error_code unreadable;
  const std::filesystem::path real = std::filesystem::canonical(path, unreadable);
  struct stat status{};
  if (stat(real.c_str(), &status) != 0)
    return {};
  return fmt::format("{} {} {}", real.filename().string(), status.st_size, status.st_mtim.tv_sec);
}

} // namespace gangway

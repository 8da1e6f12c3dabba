#include "plugin/runtime/device_image.hpp"

namespace gangway {

Result<> DeviceImage::unload(Device &device) const {
  return unless_ignored(device.attached({.step = Step::close}, [&]() -> Result<> {
    GANGWAY_TRY(device.backend().unload(module));
    for (const DevicePointer block : memory)
      GANGWAY_TRY(device.backend().release(block));
    return {};
  }));
}

Result<> ImageLoader::load_module(std::span<const std::string_view> texts, LoadOptions options,
                                  const std::string &rebuild) const {
  options.cache = &device_.image_cache;
  image_.module = GANGWAY_TRY(step([&](Backend &backend) {
    Result<ModuleHandle> module = backend.load(texts, options);
    if (!module && module.error().cause == Cause::wrong_image)
      module.error().cure = rebuild;
    return module;
  }));
  return {};
}

Result<> ImageLoader::find_kernel(Kernel &kernel, std::string name) const {
  kernel.name = std::move(name);
  kernel.info = GANGWAY_TRY(step(
      [&](Backend &backend) { return backend.find_kernel(image_.module, kernel.name.c_str()); }));
  return {};
}

Result<DeviceRange> ImageLoader::find_variable(const std::string &name) const {
  return step([&](Backend &backend) { return backend.find_variable(image_.module, name.c_str()); });
}

Result<DevicePointer> ImageLoader::allocate(std::size_t bytes) const {
  return image_.memory.emplace_back(
      GANGWAY_TRY(step([&](Backend &backend) { return backend.allocate(bytes); })));
}

Result<std::byte *> ImageLoader::allocate_pinned(std::size_t bytes) const {
  return step([&](Backend &backend) { return backend.allocate_host(bytes, HostMemory::pinned); });
}

Result<> ImageLoader::download(void *to, DevicePointer from, std::size_t bytes) const {
  return step([&](Backend &backend) { return backend.download(to, from, bytes); });
}

} // namespace gangway

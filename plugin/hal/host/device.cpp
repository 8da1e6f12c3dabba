#include "plugin/hal/host/device.hpp"

#include <unistd.h>

#include <cstdlib>
#include <cstring>

namespace gangway::host {
namespace {

std::byte *bytes_at(DevicePointer pointer) {
  return reinterpret_cast<std::byte *>(address_of(pointer));
}

std::unexpected<Failure> no_device_code() {
  return std::unexpected(Failure::found(Cause::defect, "the host was asked to handle device code",
                                        "report this to Gangway's developers"));
}

class HostDevice final : public Backend {
public:
  Result<> close() override { return {}; }
  bool is_gpu() const override { return false; }
  QueueHandle first_queue() override { return {}; }
  Result<QueueHandle> open_queue() override { return QueueHandle{}; }
  Result<> wait(QueueHandle, Wait) override { return {}; }
  Result<void *> pin(void *memory, std::size_t) override { return memory; }
  Result<> unpin(void *) override { return {}; }

  Result<ModuleHandle> load(std::span<const std::string_view>, const LoadOptions &) override {
    return no_device_code();
  }
  Result<> unload(ModuleHandle) override { return no_device_code(); }
  Result<KernelInfo> find_kernel(ModuleHandle, const char *) override { return no_device_code(); }
  Result<DeviceRange> find_variable(ModuleHandle, const char *) override {
    return no_device_code();
  }
  Result<> queue_launch(QueueHandle, KernelHandle, const LaunchShape &, std::span<const std::byte>,
                        HostRpc *) override {
    return no_device_code();
  }

  Result<DevicePointer> allocate(std::size_t bytes) override {
    return on_device(GANGWAY_TRY(allocate_host(bytes, {})));
  }

  Result<> release(DevicePointer pointer) override { return release_host(bytes_at(pointer), {}); }
  Result<std::byte *> allocate_host(std::size_t bytes, HostMemory) override {
    void *memory = nullptr;
    if (posix_memalign(&memory, 256, bytes) != 0)
      return std::unexpected(
          Failure::found(Cause::out_of_memory,
                         "the host, which stands in for the device, has too little free memory",
                         "mend the device, or map less data at once"));
    return static_cast<std::byte *>(memory);
  }

  Result<> release_host(std::byte *memory, HostMemory) override {
    std::free(memory);
    return {};
  }

  Result<std::uint64_t> clock_hertz() override { return no_device_code(); }

  Result<std::size_t> free_bytes() override {
    return sysconf(_SC_AVPHYS_PAGES) * sysconf(_SC_PAGESIZE);
  }

  Result<> queue_upload(QueueHandle, DevicePointer to, const void *from,
                        std::size_t bytes) override {
    return move(bytes_at(to), from, bytes);
  }
  Result<> queue_download(QueueHandle, void *to, DevicePointer from, std::size_t bytes) override {
    return move(to, bytes_at(from), bytes);
  }
  Result<> download(void *to, DevicePointer from, std::size_t bytes) override {
    return move(to, bytes_at(from), bytes);
  }
  Result<> queue_copy(QueueHandle, DevicePointer to, DevicePointer from,
                      std::size_t bytes) override {
    return move(bytes_at(to), bytes_at(from), bytes);
  }

  Result<> queue_fill(QueueHandle, DevicePointer to, unsigned char value,
                      std::size_t bytes) override {
    std::memset(bytes_at(to), value, bytes);
    return {};
  }

private:
  /// A device variable is the host's own here, and may be read-only.
  static Result<> move(void *to, const void *from, std::size_t bytes) {
    if (to != from)
      std::memmove(to, from, bytes);
    return {};
  }
};

} // namespace

std::unique_ptr<Backend> open_device() { return std::make_unique<HostDevice>(); }

} // namespace gangway::host

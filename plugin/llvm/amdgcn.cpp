// What Clang's code for AMD GPUs needs beyond the common convention.
#include "plugin/llvm/gpu.hpp"

#include <algorithm>
#include <cstring>

namespace gangway::llvm {
namespace {

/// From version 5 of the code object format. Code of version 4 reads only the dispatch packet.
struct ImplicitArguments {
  std::uint32_t blocks[3];
  std::uint16_t extent[3];
  std::byte unused[46];
  std::uint16_t dimensions;
  std::byte also_unused[54];
  std::uint32_t shared_bytes;
  std::byte rest[132];
};
static_assert(offsetof(ImplicitArguments, dimensions) == 64 &&
              offsetof(ImplicitArguments, shared_bytes) == 120 && sizeof(ImplicitArguments) == 256);

class Amdgcn final : public GpuConvention {
public:
  using GpuConvention::GpuConvention;

  Result<> run_constructors(LoadedImage &image) override {
    return run_if_there(image, "amdgcn.device.init");
  }
  Result<> run_destructors(LoadedImage &image) override {
    return run_if_there(image, "amdgcn.device.fini");
  }

private:
  Result<> run_if_there(LoadedImage &image, const std::string &name) {
    return image.code->find(name + ".kd") != nullptr ? run_alone(image, name) : Result<>{};
  }

  /// A compute unit holds up to 32 waves.
  Defaults defaults() const override {
    const std::int64_t units = std::max(device_.facts().multiprocessors, 1);
    return {256, 4 * units, std::uint64_t(32 * units)};
  }

  void describe(Region &region) const override {
    constexpr std::uint16_t has_32_lanes = 1 << 10;
    constexpr std::uint16_t has_dynamic_stack = 1 << 11;
    const image::Symbol *descriptor = region.image->code->find(region.kernel.name + ".kd");
    const auto properties =
        image::read<std::uint16_t>(descriptor != nullptr ? descriptor->contents : "", 56);
    region.warp_size = (properties & has_32_lanes) != 0 ? 32 : 64;
    // With recursion or indirect calls, the compiler can't know how much stack a kernel needs.
    if ((properties & has_dynamic_stack) != 0)
      region.stack_bytes = tuning_.load.thread_stack_bytes.value_or(16 << 10);
  }

  /// The heap for the device's `malloc`, which never frees.
  Result<> prepare(LoadedImage &image, const Circumstances &circumstances) override {
    constexpr const char *name = "__omp_rtl_device_memory_pool";
    if (image.code->find(name) == nullptr)
      return {};
    const std::uint64_t bytes = tuning_.load.heap_bytes.value_or(
        std::min<std::uint64_t>(512 << 20, device_.facts().memory_bytes / 8));
    const std::uint64_t holder =
        address_of(GANGWAY_TRY(find_variable(image, name, circumstances)).start);
    const std::uint64_t start = address_of(GANGWAY_TRY(allocate(image, bytes, circumstances)));
    // The device code adds the size to this variable's own address to find the limit. Where the
    // heap lies below the variable, the sum wraps round to the right place.
    const std::uint64_t pool[] = {start, start + bytes - holder};
    return device_.upload(DevicePointer{holder}, pool, sizeof pool);
  }

  std::size_t add_implicit_arguments(std::span<std::uint64_t> room,
                                     const LaunchShape &shape) const override {
    const ImplicitArguments implicit{.blocks = {shape.blocks, 1, 1},
                                     .extent = {static_cast<std::uint16_t>(shape.extent[0]), 1, 1},
                                     .dimensions = 1,
                                     .shared_bytes = shape.shared_bytes};
    std::memcpy(room.data(), &implicit, sizeof implicit);
    return sizeof implicit / sizeof room[0];
  }
};

} // namespace

std::unique_ptr<Convention> amdgcn_convention(Device &device, Place place, const Tuning &tuning) {
  return std::make_unique<Amdgcn>(device, place, tuning);
}

} // namespace gangway::llvm

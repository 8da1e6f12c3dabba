// What Clang's code for AMD GPUs needs beyond GpuKernelAbi.
#include "formats/bytes.hpp"
#include "plugin/llvm/kernel_abi/gpu.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstdio>
#include <cstring>

namespace gangway::llvm {
namespace {

/// The hidden arguments, from version 5 of the code object format.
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

std::uint32_t most_stack_bytes(const OutlinedRegion &outlined) {
  return outlined.image->code->amd_target.value_or(image::AmdTarget{})
      .most_private_bytes(outlined.warp_size);
}

class Amdgcn final : public GpuKernelAbi {
public:
  using GpuKernelAbi::GpuKernelAbi;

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
    const std::int64_t units = std::max(device_.info().multiprocessors, 1);
    return {256, tuning_.teams_per_compute_unit.value_or(4) * units, std::uint64_t(32 * units)};
  }

  Result<> describe_loop(const OutlinedRegion &outlined, std::uint32_t warps,
                         LongLoop &loop) const override {
    if (outlined.metadata == nullptr || tuning_.teams_per_compute_unit)
      return {};
    const auto noted = [&](std::string_view key) {
      const auto found = outlined.metadata->numbers.find(key);
      return found != outlined.metadata->numbers.end()
                 ? static_cast<int>(std::min<std::uint64_t>(found->second, UINT16_MAX))
                 : 0;
    };
    const std::uint32_t own_lds = outlined.kernel.info.shared_bytes;
    const std::int64_t groups =
        resident_work_groups(gpu_, {.waves = static_cast<int>(warps),
                                    .wave_size = static_cast<int>(outlined.warp_size),
                                    .vector_registers = noted(".vgpr_count"),
                                    .scalar_registers = noted(".sgpr_count"),
                                    .lds_bytes = own_lds + tuning_.shared_bytes});
    loop.wave = groups * device_.info().multiprocessors;
    // The device runtime keeps variables that threads share on a stack in LDS, which is larger than
    // this, and beyond it on a heap that never frees. Waves with dynamic stacks need much scratch.
    constexpr std::uint32_t lds_without_shared_stack = 1024;
    loop.must_not_grow = own_lds > lds_without_shared_stack || outlined.stack_bytes != 0;
    return {};
  }

  void describe(OutlinedRegion &outlined) const override {
    constexpr std::uint16_t has_32_lanes = 1 << 10;
    constexpr std::uint16_t has_dynamic_stack = 1 << 11;
    const image::Symbol *descriptor = outlined.image->code->find(outlined.kernel.name + ".kd");
    const auto properties =
        formats::read<std::uint16_t>(descriptor != nullptr ? descriptor->contents : "", 56);
    outlined.warp_size = (properties & has_32_lanes) != 0 ? 32 : 64;
    const auto &kernels = outlined.image->amd_kernels;
    if (const auto found = kernels.find(outlined.kernel.name); found != kernels.end())
      outlined.metadata = &found->second;
    // With recursion or indirect calls, the compiler can't know how much stack a kernel needs.
    if ((properties & has_dynamic_stack) != 0)
      outlined.stack_bytes = tuning_.load.thread_stack_bytes.value_or(16 << 10);
    // Clang 19 can miss that nested parallel regions recurse, and then reckons with too little.
    // LLVM's runtime ignores the variable for such a kernel, so a value that is too large must do
    // no harm.
    else if (outlined.environment.may_nest != 0)
      outlined.stack_bytes = std::min<std::size_t>(tuning_.load.thread_stack_bytes.value_or(0),
                                                   most_stack_bytes(outlined));
  }

  Result<> check_launch(const OutlinedRegion &outlined, std::size_t arguments) override {
    const auto refuse = [&](Cause cause, const std::string &what, const std::string &cure) {
      return device_.on_backend(Step::launch, [&](Backend &) -> Result<> {
        return std::unexpected(Failure::found(cause, what, cure));
      });
    };
    if (outlined.stack_bytes != 0 && outlined.stack_bytes > most_stack_bytes(outlined))
      return refuse(Cause::launch_too_large,
                    fmt::format("LIBOMPTARGET_STACK_SIZE is {}, and a thread of this GPU can have "
                                "at most {} bytes of stack",
                                outlined.stack_bytes, most_stack_bytes(outlined)),
                    fmt::format("set it to {} or less", most_stack_bytes(outlined)));
    if (outlined.metadata == nullptr)
      return {};
    const std::uint64_t bytes =
        outlined.metadata->hidden_offset.value_or(outlined.metadata->explicit_bytes);
    if (bytes > arguments * sizeof(std::uint64_t))
      return refuse(Cause::wrong_image,
                    fmt::format("the kernel takes {} bytes of arguments, and the host's code "
                                "passes {}",
                                bytes, arguments * sizeof(std::uint64_t)),
                    "build the host's code and the device's with one compiler, and check that "
                    "the region uses the same variables on both");
    return {};
  }

  Result<> prepare(LoadedImage &image, const ImageLoader &loader) override {
    GANGWAY_TRY(prepare_heap(image, loader));
    return prepare_printf(image, loader);
  }

  Result<> prepare_printf(LoadedImage &image, const ImageLoader &loader) {
    constexpr const char *name = "__gangway_output"; // from amdgpu-printf.h
    if (image.code->find(name) == nullptr)
      return {};
    const DeviceRange holder = GANGWAY_TRY(find_variable(image, name, loader));
    std::byte *memory = GANGWAY_TRY(loader.allocate_pinned(PrintfRing::bytes));
    image.printf_ring = std::make_unique<PrintfRing>(memory);
    return device_.transfers.upload(holder.start, &memory, sizeof memory);
  }

  /// The heap for the device's `malloc`, which never frees.
  Result<> prepare_heap(LoadedImage &image, const ImageLoader &loader) {
    constexpr const char *name = "__omp_rtl_device_memory_pool";
    if (image.code->find(name) == nullptr)
      return {};
    const std::uint64_t bytes = tuning_.load.heap_bytes.value_or(
        std::min<std::uint64_t>(512 << 20, device_.info().memory_bytes / 8));
    const std::uint64_t holder = address_of(GANGWAY_TRY(find_variable(image, name, loader)).start);
    const std::uint64_t start = address_of(GANGWAY_TRY(loader.allocate(bytes)));
    // The device code adds the size to this variable's own address to find the limit. Where the
    // heap lies below the variable, the sum wraps round to the right place.
    const std::uint64_t pool[] = {start, start + bytes - holder};
    return device_.transfers.upload(DevicePointer{holder}, pool, sizeof pool);
  }

  std::size_t add_implicit_arguments(std::span<std::uint64_t> room,
                                     const LaunchShape &shape) const override {
    ImplicitArguments implicit{.blocks = {shape.blocks, shape.block_rows, shape.block_planes},
                               .dimensions = 1,
                               .shared_bytes = shape.shared_bytes};
    for (std::uint16_t dimension = 0; dimension < 3; ++dimension) {
      implicit.extent[dimension] = static_cast<std::uint16_t>(shape.extent.at(dimension));
      if (implicit.extent[dimension] > 1 || implicit.blocks[dimension] > 1)
        implicit.dimensions = dimension + 1;
    }
    std::memcpy(room.data(), &implicit, sizeof implicit);
    return sizeof implicit / sizeof room[0];
  }

  void trace_resources(const OutlinedRegion &outlined, const LaunchShape &shape,
                       std::size_t arguments, std::uint64_t trip_count) const override {
    auto noted = (outlined.metadata != nullptr ? *outlined.metadata : image::AmdKernel{}).numbers;
    const std::string line = fmt::format(
        "AMDGPU device {} info: #Args: {} Teams x Thrds: {:4}x{:4} (MaxFlatWorkGroupSize: {}) LDS "
        "Usage: {}B #SGPRs/VGPRs: {}/{} #SGPR/VGPR Spills: {}/{} Tripcount: {}\n",
        place_.number, arguments, shape.blocks, shape.extent[0], noted[".max_flat_workgroup_size"],
        noted[".group_segment_fixed_size"], noted[".sgpr_count"], noted[".vgpr_count"],
        noted[".sgpr_spill_count"], noted[".vgpr_spill_count"], trip_count);
    std::fputs(line.c_str(), stderr);
  }

  const image::AmdTarget gpu_ = image::AmdTarget::parse(device_.info().architecture);
};

} // namespace

std::unique_ptr<KernelAbi> make_amdgcn_abi(Device &device, Place place, const Tuning &tuning) {
  return std::make_unique<Amdgcn>(device, place, tuning);
}

} // namespace gangway::llvm

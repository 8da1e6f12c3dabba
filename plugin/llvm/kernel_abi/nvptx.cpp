// What Clang's code for NVIDIA GPUs needs beyond GpuKernelAbi.
#include "plugin/llvm/kernel_abi/gpu.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace gangway::llvm {
namespace {

class Nvptx final : public GpuKernelAbi {
public:
  using GpuKernelAbi::GpuKernelAbi;

  Result<> run_constructors(LoadedImage &image) override { return run_array(image, "init"); }
  Result<> run_destructors(LoadedImage &image) override { return run_array(image, "fini"); }

private:
  /// A multiprocessor holds up to 32 blocks and 64 warps.
  Defaults defaults() const override {
    const std::int64_t multiprocessors = std::max(device_.info().multiprocessors, 1);
    return {128, std::min<std::int64_t>(32 * multiprocessors, 3200),
            std::uint64_t(64 * multiprocessors)};
  }

  Result<> describe_loop(const OutlinedRegion &outlined, std::uint32_t warps,
                         LongLoop &loop) const override {
    const std::int64_t blocks = GANGWAY_TRY(
        outlined.occupancy.resident_blocks(device_, outlined.kernel, warps, tuning_.shared_bytes));
    loop.wave = blocks * device_.info().multiprocessors;
    return {};
  }

  /// NVIDIA's linker makes no array of constructors. Each has a global whose name ends in its
  /// priority, and a kernel calls those that lie between two pointers.
  Result<> run_array(LoadedImage &image, std::string_view which) {
    const ImageLoader loader(device_, image);
    const std::string stem = fmt::format("__{}_array_", which);
    std::vector<std::pair<std::uint64_t, std::uint64_t>> by_priority;
    for (const image::Symbol &symbol : image.code->symbols) {
      if (!symbol.name.starts_with(stem + "object_"))
        continue;
      const auto priority =
          formats::parse_number(symbol.name.substr(symbol.name.rfind('_') + 1), 0, UINT32_MAX);
      const DeviceRange holder =
          GANGWAY_TRY(find_variable(image, std::string(symbol.name), loader));
      std::uint64_t &function = by_priority.emplace_back(priority.value_or(UINT32_MAX), 0).second;
      GANGWAY_TRY(device_.transfers.download(&function, holder.start, sizeof function));
    }
    if (by_priority.empty())
      return {};
    std::ranges::stable_sort(by_priority, {}, &std::pair<std::uint64_t, std::uint64_t>::first);
    std::vector<std::uint64_t> functions(by_priority.size());
    std::ranges::transform(by_priority, functions.begin(),
                           [](const auto &each) { return each.second; });

    const std::size_t bytes = std::span(functions).size_bytes();
    const DevicePointer array = GANGWAY_TRY(loader.allocate(bytes));
    GANGWAY_TRY(device_.transfers.upload(array, functions.data(), bytes));
    for (const auto &[end, address] :
         {std::pair("start", array), std::pair("end", array + bytes)}) {
      const DeviceRange holder = GANGWAY_TRY(find_variable(image, stem + end, loader));
      GANGWAY_TRY(device_.transfers.upload(holder.start, &address, sizeof address));
    }
    return run_alone(image, fmt::format("nvptx$device${}", which));
  }
};

} // namespace

std::unique_ptr<KernelAbi> make_nvptx_abi(Device &device, Place place, const Tuning &tuning) {
  return std::make_unique<Nvptx>(device, place, tuning);
}

} // namespace gangway::llvm

#include "plugin/gcc/suitability.hpp"

#include <fmt/format.h>

#include <vector>

namespace gangway::gcc {

std::string requirement_names(unsigned mask) {
  constexpr std::pair<unsigned, const char *> clauses[] = {
      {unified_address, "unified_address"},
      {unified_shared_memory, "unified_shared_memory"},
      {reverse_offload, "reverse_offload"},
      {self_maps, "self_maps"}};
  std::vector<std::string> names;
  mask &= ~target_used;
  for (const auto &[bit, name] : clauses) {
    if ((mask & bit) != 0)
      names.emplace_back(name);
    mask &= ~bit;
  }
  if (mask != 0)
    names.push_back(fmt::format("a clause that this Gangway does not know ({:#x})", mask));
  return fmt::format("{}", fmt::join(names, ", "));
}

Result<> check_requirements(const DeviceFacts &device, unsigned mask) {
  constexpr unsigned need_host_memory = unified_shared_memory | self_maps;
  const unsigned met = target_used | (device.unified_addresses ? unified_address : 0U) |
                       (device.reaches_host_memory ? need_host_memory : 0U);
  const unsigned unmet = mask & ~met;
  if (unmet == 0)
    return {};
  const bool is_up_to_the_device = (unmet & ~(need_host_memory | unified_address)) == 0;
  return std::unexpected(Failure::found(
      Cause::unmet_requirement,
      fmt::format("the program requires {}, which {}{} can't provide", requirement_names(unmet),
                  is_up_to_the_device ? "" : "Gangway on ", device.name),
      is_up_to_the_device
          ? "use a GPU that can reach all host memory (HMM or ATS; `--shared-memory` on a software "
            "device), or map the data and drop the clause"
          : "drop the clause, or use GCC's own plugin: `gangway run --stock`"));
}

std::string rebuild_for(const DeviceFacts &device) {
  return fmt::format(
      "rebuild with -foffload=nvptx-none -foffload-options=nvptx-none=-march-map={0}; "
      "`gangway flags gcc cuda --arch {0}` prints all the flags",
      device.architecture);
}

Result<> check_images(const DeviceFacts &device, std::string_view path,
                      const image::Images &images) {
  if (images.ptx_target == 0)
    return std::unexpected(Failure::found(
        Cause::wrong_image, fmt::format("{} has target regions, but no code for NVIDIA GPUs", path),
        rebuild_for(device)));
  if (images.ptx_target > device.capability)
    return std::unexpected(
        Failure::found(Cause::wrong_image,
                       fmt::format("{} has code for sm_{}, and {} is the older {}", path,
                                   images.ptx_target, device.name, device.architecture),
                       rebuild_for(device)));
  return {};
}

} // namespace gangway::gcc

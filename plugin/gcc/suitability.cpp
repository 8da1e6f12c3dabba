#include "plugin/gcc/suitability.hpp"

#include <fmt/format.h>

#include <vector>

namespace gangway::gcc {
namespace {

using image::AmdTarget;

constexpr unsigned need_host_memory = unified_shared_memory | self_maps;

/// What keeps the device from the host's memory, and the cure.
std::pair<std::string, std::string> obstacle_to_host_memory(const DeviceFacts &device) {
  const std::string otherwise = ", or map the data and drop the clause";
  if (device.vendor == Vendor::cuda)
    return {"", "use a GPU that can reach all host memory (HMM or ATS; `--shared-memory` on a "
                "software device)" +
                    otherwise};
  switch (AmdTarget::parse(device.architecture).xnack) {
  case AmdTarget::Mode::off:
    return {" while XNACK is switched off",
            "set HSA_XNACK=1; it takes effect only if the kernel has HMM and every GPU has XNACK" +
                otherwise};
  case AmdTarget::Mode::on:
    return {" while another GPU has XNACK off",
            "hide the other GPUs with ROCR_VISIBLE_DEVICES" + otherwise};
  default: return {": it has no XNACK", "use a GPU that has it, such as gfx90a" + otherwise};
  }
}

Result<> check_amd_code(const DeviceFacts &device, std::string_view path, const AmdTarget &code) {
  if (code.runs_on(device.instruction_sets))
    return {};
  std::string cure = rebuild_for(device);
  if (AmdTarget{code.processor, AmdTarget::Mode::any, code.sram_ecc}.runs_on(
          device.instruction_sets))
    cure =
        fmt::format("set HSA_XNACK={}, or rebuild with -foffload-options=amdgcn-amdhsa=-mxnack=any "
                    "(GCC 14 and later)",
                    code.xnack == AmdTarget::Mode::on ? 1 : 0);
  else if (AmdTarget{code.processor}.runs_on(device.instruction_sets))
    cure = "rebuild with -foffload-options=amdgcn-amdhsa=-msram-ecc=any";
  return std::unexpected(Failure::found(Cause::wrong_image,
                                        fmt::format("{} has code for {}, and {} is {}", path,
                                                    code.name(), device.name, device.architecture),
                                        std::move(cure)));
}

} // namespace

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
  const unsigned met = target_used | (device.unified_addresses ? unified_address : 0U) |
                       (device.reaches_host_memory ? need_host_memory : 0U);
  const unsigned unmet = mask & ~met;
  if (unmet == 0)
    return {};
  const bool is_up_to_the_device = (unmet & ~(need_host_memory | unified_address)) == 0;
  const auto [obstacle, cure] =
      is_up_to_the_device
          ? obstacle_to_host_memory(device)
          : std::pair<std::string, std::string>(
                "", "drop the clause, or use GCC's own plugin: `gangway run --stock`");
  return std::unexpected(Failure::found(
      Cause::unmet_requirement,
      fmt::format("the program requires {}, which {}{} can't provide{}", requirement_names(unmet),
                  is_up_to_the_device ? "" : "Gangway on ", device.name, obstacle),
      cure));
}

std::string rebuild_for(const DeviceFacts &device) {
  if (device.vendor == Vendor::hsa)
    return fmt::format(
        "rebuild with -foffload=amdgcn-amdhsa -foffload-options=amdgcn-amdhsa=-march={0}; "
        "`gangway flags gcc hsa --arch {0}` prints all the flags",
        AmdTarget::parse(device.architecture).processor);
  return fmt::format(
      "rebuild with -foffload=nvptx-none -foffload-options=nvptx-none=-march-map={0}; "
      "`gangway flags gcc cuda --arch {0}` prints all the flags",
      device.architecture);
}

Result<> check_images(const DeviceFacts &device, std::string_view path,
                      const image::Images &images) {
  if (!images.has_code_for(device.vendor))
    return std::unexpected(
        Failure::found(Cause::wrong_image,
                       fmt::format("{} has target regions, but no code for {} GPUs", path,
                                   maker_of(device.vendor)),
                       rebuild_for(device)));
  if (device.vendor == Vendor::hsa && images.amd_target)
    return check_amd_code(device, path, *images.amd_target);
  if (images.ptx_target > device.capability)
    return std::unexpected(
        Failure::found(Cause::wrong_image,
                       fmt::format("{} has code for sm_{}, and {} is the older {}", path,
                                   images.ptx_target, device.name, device.architecture),
                       rebuild_for(device)));
  return {};
}

} // namespace gangway::gcc

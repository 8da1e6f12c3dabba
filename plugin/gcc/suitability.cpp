#include "plugin/gcc/suitability.hpp"

#include <fmt/format.h>

namespace gangway::gcc {
namespace {

using image::AmdTarget;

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

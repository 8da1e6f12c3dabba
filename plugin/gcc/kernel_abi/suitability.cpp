#include "plugin/gcc/kernel_abi/suitability.hpp"

#include "plugin/gcc/libgomp/libgomp.hpp"

#include <fmt/format.h>

namespace gangway::gcc {
namespace {

using image::AmdTarget;

Result<> check_amd_code(const DeviceInfo &device, std::string_view path, const AmdTarget &code) {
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

int nvptx_architecture_for(int capability) {
  int chosen = 30;
  for (const int known : {35, 53, 70, 75, 80})
    chosen = known <= capability ? known : chosen;
  return chosen;
}

std::string rebuild_for(const DeviceInfo &device) {
  if (device.vendor == Vendor::hsa)
    return fmt::format(
        "rebuild with -foffload=amdgcn-amdhsa -foffload-options=amdgcn-amdhsa=-march={0}; "
        "`gangway flags gcc hsa --arch {0}` prints all the flags",
        AmdTarget::parse(device.architecture).processor);
  return fmt::format("rebuild with -foffload=nvptx-none -foffload-options=nvptx-none=-march=sm_{}; "
                     "`gangway flags gcc cuda --arch {}` prints all the flags",
                     nvptx_architecture_for(device.capability), device.architecture);
}

Result<> check_release(int libgomp_release) {
  const bool is_older = libgomp_release < Libgomp::oldest_release;
  if (!is_older && libgomp_release <= Libgomp::newest_release)
    return {};
  return std::unexpected(Failure::found(
      Cause::unavailable,
      fmt::format("the program's libgomp is {} than GCC {}'s, and this Gangway serves {} to {}",
                  is_older ? "older" : "newer",
                  is_older ? Libgomp::oldest_release : Libgomp::newest_release,
                  Libgomp::oldest_release, Libgomp::newest_release),
      fmt::format("{}, or do without Gangway: `gangway run --stock`",
                  is_older ? "put a later libgomp.so.1 on LD_LIBRARY_PATH" : "update Gangway")));
}

Result<> check_clauses(const DeviceInfo &device, unsigned requirements, int libgomp_release) {
  // No device would cure this, so it comes first.
  constexpr int first_that_shares = 15;
  if ((requirements & unified_shared_memory) != 0 && libgomp_release < first_that_shares)
    return std::unexpected(Failure::found(
        Cause::unmet_requirement,
        fmt::format("the program requires unified_shared_memory, which libgomp {} can't provide: "
                    "it copies mapped data all the same",
                    libgomp_release),
        fmt::format("use the libgomp of GCC {} or later, or map the data and drop the clause",
                    first_that_shares)));
  return check_requirements(device, asked_of_device(requirements));
}

Result<> check_images(const DeviceInfo &device, std::string_view path,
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

#include "plugin/runtime/requirements.hpp"

#include "plugin/image/amd_code.hpp"

#include <fmt/format.h>

namespace gangway {
namespace {

using image::AmdTarget;

constexpr unsigned need_host_memory = unified_shared_memory | self_maps;

/// What keeps the device from the host's memory, and the cure.
std::pair<std::string, std::string> obstacle_to_host_memory(const DeviceInfo &device) {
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

Result<> check_requirements(const DeviceInfo &device, unsigned mask) {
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
                "", "drop the clause, or use the compiler's own runtime: `gangway run --stock`");
  return std::unexpected(Failure::found(
      Cause::unmet_requirement,
      fmt::format("the program requires {}, which {}{} can't provide{}", requirement_names(unmet),
                  is_up_to_the_device ? "" : "Gangway on ", device.name, obstacle),
      cure));
}

} // namespace gangway

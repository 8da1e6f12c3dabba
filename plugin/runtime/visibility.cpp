// Explains what is amiss with the variables that choose GPUs, which drivers accept in silence.
#include "plugin/runtime/enumerate_devices.hpp"

#include "formats/environment.hpp"
#include "plugin/os/log.hpp"

#include <fmt/core.h>

namespace gangway {
namespace {

std::string cure_for_list(Vendor vendor) {
  return fmt::format("list only GPUs that `{}` shows, each once, or unset {}; a job or container "
                     "numbers its own GPUs from 0",
                     vendor == Vendor::hsa ? "rocm-smi" : "nvidia-smi -L",
                     visibility_variable(vendor));
}

void warn(std::string_view headline, std::string cause, std::string cure) {
  log(LogLevel::warn,
      explain(headline, Failure::found(Cause::other, std::move(cause), std::move(cure))));
}

/// The driver ends the list at its first bad entry. One such as -1 is meant to do that.
void check_cuda_list(std::size_t count) {
  const std::string_view list = formats::variable("CUDA_VISIBLE_DEVICES");
  const auto items = formats::split(list, ',');
  if (items.size() <= count || list.contains("MIG-") ||
      !(formats::parse_number(items[count], 0, INT32_MAX) || items[count].starts_with("GPU-")))
    return;
  warn(fmt::format("CUDA_VISIBLE_DEVICES lists {} GPUs, and the driver shows {}", items.size(),
                   count),
       fmt::format("CUDA_VISIBLE_DEVICES is '{}', and the driver ends it at '{}', which is no "
                   "further GPU of this machine or job",
                   list, items[count]),
       cure_for_list(Vendor::cuda));
}

/// HSA ignores HIP's list, which picks by index from the GPUs that HSA shows.
void check_hip_list(std::size_t count) {
  const std::string_view list = formats::variable("HIP_VISIBLE_DEVICES");
  const std::string_view hsa_list = formats::variable("ROCR_VISIBLE_DEVICES");
  const auto items = formats::split(list, ',');
  std::size_t alike = 0;
  while (alike < items.size() && formats::parse_number(items[alike], alike, alike))
    ++alike;
  if (list.empty() || alike >= count || (list == hsa_list && list.starts_with("GPU-")))
    return;
  warn("HIP_VISIBLE_DEVICES does not choose OpenMP's GPUs, so HIP's devices are other ones",
       fmt::format("HIP_VISIBLE_DEVICES is '{}', and only HIP reads it, as indices into the {} "
                   "that HSA shows; ROCR_VISIBLE_DEVICES is {}",
                   list, count == 1 ? "one GPU" : fmt::format("{} GPUs", count),
                   hsa_list.empty() ? "unset" : fmt::format("'{}'", hsa_list)),
       "choose GPUs with ROCR_VISIBLE_DEVICES, which both obey, and unset HIP_VISIBLE_DEVICES");
}

} // namespace

void blame_visibility_list(Failure &failure, Vendor vendor, const SystemProbe &probe) {
  const char *variable = visibility_variable(vendor);
  const char *list = std::getenv(variable);
  if (list == nullptr)
    return;
  failure.detail += fmt::format("{} is '{}'\n", variable, list);
  if (probe.has_gpu && !probe.obstacle)
    failure.cure = cure_for_list(vendor);
}

void check_visibility_lists(Vendor vendor, int count) {
  vendor == Vendor::hsa ? check_hip_list(count) : check_cuda_list(count);
}

} // namespace gangway

#include "plugin/hal/cuda/system_probe.hpp"

#include "formats/environment.hpp"

#include <algorithm>

namespace gangway::cuda {
namespace {

using namespace system_files;

/// The driver reads the list up to its first bad entry, so a bad first one hides everything.
std::string hiding_variable() {
  if (const char *list = std::getenv("CUDA_VISIBLE_DEVICES")) {
    const auto items = formats::split(list, ',');
    if (items.empty() || !(formats::parse_number(items[0], 0, 1 << 20) ||
                           items[0].starts_with("GPU-") || items[0].starts_with("MIG-")))
      return fmt::format("CUDA_VISIBLE_DEVICES='{}'", list);
  }
  // The container toolkit sets `void` after it has passed GPUs in, so only `none` is a wish.
  if (const char *list = std::getenv("NVIDIA_VISIBLE_DEVICES");
      list != nullptr && formats::trim(list) == "none")
    return "NVIDIA_VISIBLE_DEVICES='none'";
  return {};
}

std::optional<SystemProbe::Finding> find_obstacle(const SystemProbe &probe,
                                                  const std::vector<std::string> &gpu_nodes) {
  if (probe.module_version.empty() && gpu_nodes.empty())
    return SystemProbe::Finding{
        "the machine has an NVIDIA GPU, but the kernel module `nvidia` is not loaded",
        "install NVIDIA's driver, or run `modprobe nvidia` as root", false};
  const auto check = [](const std::string &node) {
    return check_node(node, "run `nvidia-modprobe -u -c 0` as root; in a container, pass the GPU "
                            "in (`--gpus all`, `--nv`)");
  };
  if (auto finding = check("/dev/nvidiactl"))
    return finding;
  std::optional<SystemProbe::Finding> finding = check("/dev/nvidia0");
  for (const std::string &node : gpu_nodes)
    if (finding)
      finding = check(node);
  return finding ? finding : check("/dev/nvidia-uvm");
}

} // namespace

SystemProbe probe_system() {
  const std::vector<std::string> gpu_nodes = matching("/dev/nvidia[0-9]*");
  SystemProbe probe{.has_gpu = !gpu_nodes.empty() || !pci_devices("0x10de", "0x03").empty(),
                    .hidden_by = hiding_variable(),
                    .module_version = contents("/sys/module/nvidia/version")};
  if (probe.has_gpu)
    probe.obstacle = find_obstacle(probe, gpu_nodes);
  return probe;
}

std::vector<std::string> listed_mig_instances() {
  const auto items = formats::split(formats::variable("CUDA_VISIBLE_DEVICES"), ',');
  return {items.begin(), std::ranges::find_if_not(items, [](std::string_view item) {
            return item.starts_with("MIG-");
          })};
}

} // namespace gangway::cuda

#include "plugin/hal/hsa/system_probe.hpp"

#include "formats/environment.hpp"

#include <algorithm>
#include <filesystem>

namespace gangway::hsa {
namespace {

using namespace system_files;

/// A GPU in the kernel driver's topology.
struct Node {
  /// Major, minor and stepping in two decimal digits each: 90010 is gfx90a.
  std::uint64_t version;
  std::uint64_t render_minor;
  /// The GPU's serial number; 0 if it has none.
  std::uint64_t unique_id;
  /// The name of its folder, which is a number.
  std::string name;

  std::string render_node() const { return fmt::format("/dev/dri/renderD{}", render_minor); }
};

std::vector<std::string> node_files() {
  return matching("/sys/class/kfd/kfd/topology/nodes/*/properties");
}

std::vector<Node> listed_gpus() {
  std::vector<Node> nodes;
  std::vector<std::string> paths = node_files();
  // Node 10 comes after node 9.
  std::ranges::stable_sort(paths, {}, &std::string::size);
  for (const std::string &path : paths) {
    const std::string properties = contents(path);
    const auto number = [&](std::string_view key) -> std::uint64_t {
      for (const std::string_view line : formats::split(properties, '\n'))
        if (line.substr(0, line.find(' ')) == key)
          return formats::parse_number(line.substr(key.size()), 0, UINT64_MAX).value_or(0);
      return 0;
    };
    if (number("simd_count") != 0)
      nodes.push_back({number("gfx_target_version"), number("drm_render_minor"),
                       number("unique_id"), std::filesystem::path(path).parent_path().filename()});
  }
  return nodes;
}

/// Instinct cards are "other" display controllers or accelerators. An ordinary display controller
/// may be too old to compute, and counts only if the kernel lists it.
bool has_accelerator_on_bus() {
  return !pci_devices("0x1002", "0x0380").empty() || !pci_devices("0x1002", "0x1200").empty();
}

/// The runtime reads the list up to its first bad entry, so a bad first one hides everything.
std::string hiding_variable() {
  const char *list = std::getenv("ROCR_VISIBLE_DEVICES");
  if (list == nullptr)
    return {};
  const std::string lowered = formats::lower_case(list);
  const auto items = formats::split(lowered, ',');
  if (!items.empty() &&
      (formats::parse_number(items[0], 0, 1 << 20) || items[0].starts_with("gpu-")))
    return {};
  return fmt::format("ROCR_VISIBLE_DEVICES='{}'", list);
}

/// An entry of the list is an index, or the start of an id, here in lower case.
bool is_named_by(std::string_view item, std::size_t index, const Node &gpu) {
  return formats::parse_number(item, index, index) ||
         (item.size() > 4 && gpu.unique_id != 0 &&
          fmt::format("gpu-{:016x}", gpu.unique_id).starts_with(item));
}

/// The indices of those that ROCR_VISIBLE_DEVICES leaves, in its order.
std::vector<std::size_t> visible_among(const std::vector<Node> &gpus) {
  const char *list = std::getenv("ROCR_VISIBLE_DEVICES");
  std::vector<std::size_t> visible;
  for (std::size_t index = 0; list == nullptr && index < gpus.size(); ++index)
    visible.push_back(index);
  const std::string lowered = formats::lower_case(list != nullptr ? list : "");
  for (const std::string_view item : formats::split(lowered, ',')) {
    std::vector<std::size_t> named;
    for (std::size_t index = 0; index < gpus.size(); ++index)
      if (is_named_by(item, index, gpus[index]))
        named.push_back(index);
    if (named.size() != 1 || std::ranges::count(visible, named[0]) != 0)
      break;
    visible.push_back(named[0]);
  }
  return visible;
}

/// The runtime does not number the GPUs that a container or a control group keeps from it.
std::vector<Node> reachable_gpus() {
  std::vector<Node> gpus = listed_gpus();
  std::erase_if(gpus,
                [](const Node &gpu) { return check_node(gpu.render_node(), "").has_value(); });
  return gpus;
}

/// The topology does not mark a GPU that is part of the processor, but its version tells.
bool is_built_in(const Node &gpu) {
  constexpr std::uint64_t versions[] = {80001,  90002,  90009,  90012, 100103,
                                        100303, 100305, 100306, 110003};
  return std::ranges::count(versions, gpu.version) != 0 || gpu.version / 100 == 1105;
}

/// HSA_OVERRIDE_GFX_VERSION is `MAJOR.MINOR.STEPPING`, and with `_NODE` applies to one GPU.
std::string processor_of(const Node &gpu) {
  std::string_view wish = formats::variable(("HSA_OVERRIDE_GFX_VERSION_" + gpu.name).c_str());
  if (wish.empty())
    wish = formats::variable("HSA_OVERRIDE_GFX_VERSION");
  std::vector<std::uint64_t> parts;
  for (const std::string_view part : formats::split(wish, '.'))
    if (const auto number = formats::parse_number(part, 0, 255))
      parts.push_back(*number);
  if (parts.size() != 3)
    parts = {gpu.version / 10000, gpu.version / 100 % 100, gpu.version % 100};
  return parts[0] != 0 ? fmt::format("gfx{}{:x}{:x}", parts[0], parts[1], parts[2]) : "";
}

std::optional<SystemProbe::Finding> find_obstacle(const SystemProbe &probe,
                                                  const std::vector<Node> &gpus) {
  if (probe.module_version.empty() && gpus.empty())
    return SystemProbe::Finding{
        "the machine has an AMD GPU, but the kernel module `amdgpu` is not loaded",
        "run `modprobe amdgpu` as root", false};
  const auto check = [](const std::string &node) {
    return check_node(node, "in a container, pass the GPU in (`--device /dev/kfd --device "
                            "/dev/dri`, `--rocm`); otherwise look at amdgpu's lines in `dmesg`");
  };
  std::optional<SystemProbe::Finding> finding = check("/dev/kfd");
  if (finding)
    return finding;
  for (const Node &gpu : gpus) {
    finding = check(gpu.render_node());
    if (!finding)
      break;
  }
  return finding;
}

} // namespace

SystemProbe probe_system() {
  const std::vector<Node> gpus = listed_gpus();
  SystemProbe probe{.has_gpu = !gpus.empty() || has_accelerator_on_bus(),
                    .hidden_by = hiding_variable(),
                    .module_version = contents("/sys/module/amdgpu/version")};
  // Only AMD's own build of the module has a version.
  if (probe.module_version.empty() && !matching("/sys/module/amdgpu").empty())
    probe.module_version = "the kernel's own";
  probe.obstacle = find_unsupported_card();
  if (probe.has_gpu && !probe.obstacle)
    probe.obstacle = find_obstacle(probe, gpus);
  return probe;
}

std::optional<SystemProbe::Finding> find_unsupported_card() {
  // A GPU that a control group keeps from this process has a node that can't be read.
  const std::vector<std::string> nodes = node_files();
  if (!listed_gpus().empty() ||
      std::ranges::any_of(nodes, [](const std::string &node) { return contents(node).empty(); }))
    return std::nullopt;
  for (const std::string &device : pci_devices("0x1002", "0x03")) {
    const std::string address = std::filesystem::path(device).filename();
    // With no topology, amdgpu is not loaded. The cards that `radeon` drives are too old for it.
    if (nodes.empty() && matching("/sys/bus/pci/drivers/radeon/" + address).empty())
      continue;
    return SystemProbe::Finding{
        fmt::format("the kernel does not offer the AMD card at {} for computing", address),
        "use a GPU that ROCm supports, or `--simulate hsa`; if this card should be one, `dmesg | "
        "grep -e kfd -e amdgpu` says why it was skipped",
        false};
  }
  return std::nullopt;
}

std::vector<std::size_t> visible_gpus() { return visible_among(reachable_gpus()); }

std::string default_processor() {
  // A user may build for GPUs that only a job can open.
  std::vector<Node> gpus = reachable_gpus();
  if (gpus.empty())
    gpus = listed_gpus();
  std::vector<std::size_t> visible = visible_among(gpus);
  std::ranges::stable_sort(visible, {},
                           [&](std::size_t index) { return is_built_in(gpus[index]); });
  for (const std::size_t index : visible)
    if (std::string processor = processor_of(gpus[index]); !processor.empty())
      return processor;
  return {};
}

} // namespace gangway::hsa

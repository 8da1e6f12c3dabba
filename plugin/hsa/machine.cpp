#include "plugin/hsa/machine.hpp"

#include "text/values.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>

namespace gangway::hsa {
namespace {

using namespace system_files;

/// A GPU in the kernel driver's topology.
struct Node {
  /// Major, minor and stepping in two decimal digits each: 90010 is gfx90a.
  std::uint64_t version;
  std::uint64_t render_minor;
  /// 0 if it has none.
  std::uint64_t unique_id;

  std::string render_node() const { return fmt::format("/dev/dri/renderD{}", render_minor); }
};

std::vector<Node> listed_gpus() {
  std::vector<Node> nodes;
  std::vector<std::string> paths = matching("/sys/class/kfd/kfd/topology/nodes/*/properties");
  // Node 10 comes after node 9.
  std::ranges::stable_sort(paths, {}, &std::string::size);
  for (const std::string &path : paths) {
    const std::string properties = contents(path);
    const auto number = [&](std::string_view key) -> std::uint64_t {
      for (const std::string_view line : text::split(properties, '\n'))
        if (line.substr(0, line.find(' ')) == key)
          return text::parse_number(line.substr(key.size()), 0, UINT64_MAX).value_or(0);
      return 0;
    };
    if (number("simd_count") != 0)
      nodes.push_back(
          {number("gfx_target_version"), number("drm_render_minor"), number("unique_id")});
  }
  return nodes;
}

/// Instinct cards are "other" display controllers or accelerators. An ordinary display controller
/// may be too old to compute, and counts only if the kernel lists it.
bool has_accelerator_on_bus() {
  return std::ranges::any_of(matching("/sys/bus/pci/devices/*"), [](const std::string &device) {
    if (contents(device + "/vendor") != "0x1002")
      return false;
    const std::string kind = contents(device + "/class");
    return kind.starts_with("0x0380") || kind.starts_with("0x1200");
  });
}

/// The runtime reads the list up to its first bad entry, so a bad first one hides everything.
std::string hiding_variable() {
  const char *list = std::getenv("ROCR_VISIBLE_DEVICES");
  if (list == nullptr)
    return {};
  const std::string lowered = text::lower_case(list);
  const auto items = text::split(lowered, ',');
  if (!items.empty() && (text::parse_number(items[0], 0, 1 << 20) || items[0].starts_with("gpu-")))
    return {};
  return fmt::format("ROCR_VISIBLE_DEVICES='{}'", list);
}

/// An entry of the list is an index, or the start of an id, here in lower case.
bool is_named_by(std::string_view item, std::size_t index, const Node &gpu) {
  return text::parse_number(item, index, index) ||
         (item.size() > 4 && gpu.unique_id != 0 &&
          fmt::format("gpu-{:016x}", gpu.unique_id).starts_with(item));
}

std::optional<Machine::Finding> find_obstacle(const Machine &machine,
                                              const std::vector<Node> &gpus) {
  if (machine.module_version.empty() && gpus.empty())
    return Machine::Finding{
        "the machine has an AMD GPU, but the kernel module `amdgpu` is not loaded",
        "run `modprobe amdgpu` as root", false};
  const auto check = [](const std::string &node) {
    return check_node(node, "in a container, pass the GPU in (`--device /dev/kfd --device "
                            "/dev/dri`, `--rocm`); otherwise look at amdgpu's lines in `dmesg`");
  };
  std::optional<Machine::Finding> finding = check("/dev/kfd");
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

Machine inspect_machine() {
  const std::vector<Node> gpus = listed_gpus();
  Machine machine{.has_gpu = !gpus.empty() || has_accelerator_on_bus(),
                  .hidden_by = hiding_variable(),
                  .module_version = contents("/sys/module/amdgpu/version")};
  // Only AMD's own build of the module has a version.
  if (machine.module_version.empty() && !matching("/sys/module/amdgpu").empty())
    machine.module_version = "the kernel's own";
  if (machine.has_gpu)
    machine.obstacle = find_obstacle(machine, gpus);
  return machine;
}

std::vector<std::size_t> visible_gpus() {
  // The runtime does not number the GPUs that a container or a control group keeps from it.
  std::vector<Node> gpus = listed_gpus();
  std::erase_if(gpus,
                [](const Node &gpu) { return check_node(gpu.render_node(), "").has_value(); });
  const char *list = std::getenv("ROCR_VISIBLE_DEVICES");
  std::vector<std::size_t> visible;
  for (std::size_t index = 0; list == nullptr && index < gpus.size(); ++index)
    visible.push_back(index);
  const std::string lowered = text::lower_case(list != nullptr ? list : "");
  for (const std::string_view item : text::split(lowered, ',')) {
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

std::string first_processor_in_machine() {
  for (const Node &gpu : listed_gpus())
    if (gpu.version != 0)
      return fmt::format("gfx{}{:x}{:x}", gpu.version / 10000, gpu.version / 100 % 100,
                         gpu.version % 100);
  return {};
}

} // namespace gangway::hsa

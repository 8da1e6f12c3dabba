#include "plugin/cuda/machine.hpp"

#include "text/values.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <glob.h>
#include <grp.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <fstream>

namespace gangway::cuda {
namespace {

std::string system_root() {
  const char *root = std::getenv("GANGWAY_SYSTEM_ROOT");
  return root != nullptr ? root : "";
}

std::vector<std::string> matching(const std::string &pattern) {
  glob_t found{};
  glob(pattern.c_str(), 0, nullptr, &found);
  std::vector<std::string> paths(found.gl_pathv, found.gl_pathv + found.gl_pathc);
  globfree(&found);
  return paths;
}

std::string first_line(const std::string &path) {
  std::ifstream file(path);
  std::string line;
  std::getline(file, line);
  return line;
}

bool has_gpu_on_bus(const std::string &root) {
  return std::ranges::any_of(matching(root + "/sys/bus/pci/devices/*"),
                             [](const std::string &device) {
                               return first_line(device + "/vendor") == "0x10de" &&
                                      first_line(device + "/class").starts_with("0x03");
                             });
}

/// The driver reads the list up to its first bad entry, so a bad first one hides everything.
std::string hiding_variable() {
  if (const char *list = std::getenv("CUDA_VISIBLE_DEVICES")) {
    const auto items = text::split(list, ',');
    if (items.empty() || !(text::parse_number(items[0], 0, 1 << 20) ||
                           items[0].starts_with("GPU-") || items[0].starts_with("MIG-")))
      return fmt::format("CUDA_VISIBLE_DEVICES='{}'", list);
  }
  // The container toolkit sets `void` after it has passed GPUs in, so only `none` is a wish.
  if (const char *list = std::getenv("NVIDIA_VISIBLE_DEVICES");
      list != nullptr && text::trim(list) == "none")
    return "NVIDIA_VISIBLE_DEVICES='none'";
  return {};
}

std::string group_name(gid_t number) {
  group entry{};
  group *found = nullptr;
  std::vector<char> buffer(1 << 16);
  getgrgid_r(number, &entry, buffer.data(), buffer.size(), &found);
  return found != nullptr ? found->gr_name : std::to_string(number);
}

std::optional<Machine::Finding> check_node(const std::string &root, const std::string &node) {
  const std::string path = root + node;
  struct stat status{};
  if (stat(path.c_str(), &status) != 0)
    return Machine::Finding{node + " is missing",
                            "run `nvidia-modprobe -u -c 0` as root; in a container, pass the GPU "
                            "in (`--gpus all`, `--nv`)"};
  // Only opening it shows what a control group forbids.
  if (const int file = open(path.c_str(), O_RDWR | O_CLOEXEC | O_NONBLOCK); file >= 0) {
    close(file);
    return std::nullopt;
  }
  const int error = errno;
  const std::string group = group_name(status.st_gid);
  return Machine::Finding{
      fmt::format("{} (group {}, mode {:o}) can't be opened: {}", node, group,
                  status.st_mode & 0777, std::strerror(error)),
      error == EACCES
          ? fmt::format("have this user added to the group {}, and log in again", group)
          : "ask the scheduler or the container for a GPU, as with `--gres=gpu:1` or `--gpus all`"};
}

std::optional<Machine::Finding> find_obstacle(const std::string &root, const Machine &machine,
                                              const std::vector<std::string> &gpu_nodes) {
  if (machine.module_version.empty() && gpu_nodes.empty())
    return Machine::Finding{
        "the machine has an NVIDIA GPU, but the kernel module `nvidia` is not loaded",
        "install NVIDIA's driver, or run `modprobe nvidia` as root", false};
  if (auto finding = check_node(root, "/dev/nvidiactl"))
    return finding;
  std::optional<Machine::Finding> finding = check_node(root, "/dev/nvidia0");
  for (const std::string &node : gpu_nodes)
    if (finding)
      finding = check_node(root, node.substr(root.size()));
  return finding ? finding : check_node(root, "/dev/nvidia-uvm");
}

} // namespace

Machine Machine::inspect() {
  const std::string root = system_root();
  const std::vector<std::string> gpu_nodes = matching(root + "/dev/nvidia[0-9]*");
  Machine machine;
  machine.has_gpu = !gpu_nodes.empty() || has_gpu_on_bus(root);
  machine.hidden_by = hiding_variable();
  machine.module_version = text::trim(first_line(root + "/sys/module/nvidia/version"));
  if (machine.has_gpu)
    machine.obstacle = find_obstacle(root, machine, gpu_nodes);
  return machine;
}

} // namespace gangway::cuda

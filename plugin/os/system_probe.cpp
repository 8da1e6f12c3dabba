#include "plugin/os/system_probe.hpp"

#include "formats/values.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <glob.h>
#include <grp.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <fstream>

std::string gangway::pci_address(unsigned domain, unsigned location) {
  return fmt::format("{:04x}:{:02x}:{:02x}.{}", domain, location >> 8 & 0xff, location >> 3 & 0x1f,
                     location & 7);
}

namespace gangway::system_files {
namespace {

std::string root() {
  const char *folder = std::getenv("GANGWAY_SYSTEM_ROOT");
  return folder != nullptr ? folder : "";
}

std::string group_name(gid_t number) {
  group entry{};
  group *found = nullptr;
  std::vector<char> buffer(1 << 16);
  getgrgid_r(number, &entry, buffer.data(), buffer.size(), &found);
  return found != nullptr ? found->gr_name : std::to_string(number);
}

} // namespace

std::vector<std::string> matching(const std::string &pattern) {
  const std::string prefix = root();
  glob_t found{};
  glob((prefix + pattern).c_str(), 0, nullptr, &found);
  std::vector<std::string> paths(found.gl_pathv, found.gl_pathv + found.gl_pathc);
  globfree(&found);
  for (std::string &path : paths)
    path.erase(0, prefix.size());
  return paths;
}

std::string contents(const std::string &path) {
  std::ifstream file(root() + path);
  std::string all;
  std::getline(file, all, '\0');
  return std::string(formats::trim(all));
}

std::vector<std::string> pci_devices(std::string_view maker, std::string_view kind) {
  std::vector<std::string> devices = matching("/sys/bus/pci/devices/*");
  std::erase_if(devices, [&](const std::string &device) {
    return contents(device + "/vendor") != maker || !contents(device + "/class").starts_with(kind);
  });
  return devices;
}

std::optional<SystemProbe::Finding> check_node(const std::string &node,
                                               std::string cure_if_missing) {
  const std::string path = root() + node;
  struct stat status{};
  if (stat(path.c_str(), &status) != 0)
    return SystemProbe::Finding{node + " is missing", std::move(cure_if_missing)};
  // Only opening it shows what a control group forbids.
  if (const int file = open(path.c_str(), O_RDWR | O_CLOEXEC | O_NONBLOCK); file >= 0) {
    close(file);
    return std::nullopt;
  }
  const int error = errno;
  const std::string group = group_name(status.st_gid);
  return SystemProbe::Finding{
      fmt::format("{} (group {}, mode {:o}) can't be opened: {}", node, group,
                  status.st_mode & 0777, std::strerror(error)),
      error == EACCES ? fmt::format("have this user added to the group {}, and log in again", group)
                      : "ask the scheduler or the container for a GPU, as with `--gres=gpu:1`"};
}

} // namespace gangway::system_files

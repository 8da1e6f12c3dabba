/// What the machine's files say about a vendor's GPUs, for when its driver says too little. The
/// files are read below GANGWAY_SYSTEM_ROOT, if that is set. Thread-safe.
#pragma once

#include <optional>
#include <string>
#include <vector>

namespace gangway {

struct SystemProbe {
  bool has_gpu = false;
  /// The variable that hides every GPU, with its value; empty if none does.
  std::string hidden_by;
  /// The loaded kernel module's version, such as `580.65.06`; empty if it is not loaded.
  std::string module_version;

  struct Finding {
    std::string what;
    std::string cure;
    /// False if it is about the kernel module.
    bool is_node = true;
  };
  /// The first of the kernel module and the device nodes that is missing or closed to this user.
  std::optional<Finding> obstacle;

  bool has_visible_gpu() const { return has_gpu && hidden_by.empty(); }
};

/// An address as `lspci -D` prints it. `location` has 8 bits of bus, 5 of device, 3 of function.
std::string pci_address(unsigned domain, unsigned location);

/// These take and give paths as they are without GANGWAY_SYSTEM_ROOT.
namespace system_files {

std::vector<std::string> matching(const std::string &pattern);
/// The folders in sysfs of one maker's PCI devices whose class starts with that text.
std::vector<std::string> pci_devices(std::string_view maker, std::string_view kind);
/// The file's text, without blanks at either end; empty if it can't be read.
std::string contents(const std::string &path);
/// Empty if this user can open it.
std::optional<SystemProbe::Finding> check_node(const std::string &node,
                                               std::string cure_if_missing);

} // namespace system_files
} // namespace gangway

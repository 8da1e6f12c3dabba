/// What the machine's files say about NVIDIA GPUs, for when the driver says too little. The files
/// are read below GANGWAY_SYSTEM_ROOT, if that is set.
#pragma once

#include <optional>
#include <string>

namespace gangway::cuda {

struct Machine {
  /// A display or 3D controller of NVIDIA's is on the bus, or its device node exists.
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

  static Machine inspect();
};

} // namespace gangway::cuda

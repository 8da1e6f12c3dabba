/// `gangway flags` for Clang and Flang.
#pragma once

#include "cli/environment/environment.hpp"
#include "plugin/image/amd_code.hpp"

namespace gangway::cli {

/// What `--arch` says for each vendor.
struct Architectures {
  std::optional<std::uint64_t> capability;
  std::optional<image::AmdTarget> amd;
};

struct Llvm {
  std::string command;
  int major_version = 0;
  bool is_flang = false;
  /// The folder of the compiler's own file.
  std::string programs;
};

/// With no vendor, the flags are for the x86-64 device. Throws Refusal.
std::string llvm_flags(const Llvm &llvm, const Vendors &vendors, const Architectures &chosen);

} // namespace gangway::cli

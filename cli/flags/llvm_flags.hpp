/// `gangway flags` for Clang and Flang.
#pragma once

#include "cli/environment/environment.hpp"
#include "formats/values.hpp"
#include "plugin/image/amd_code.hpp"

namespace gangway::cli {

/// The number in a name such as `sm_80`.
inline formats::Parsed<std::uint64_t> parse_capability(std::string_view name) {
  return formats::parse_number(name.starts_with("sm_") ? name.substr(3) : "", 30, 129);
}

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

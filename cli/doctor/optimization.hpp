/// `gangway doctor --optimize`: what the optimizer makes of a program's kernels. It needs no GPU.
#pragma once

#include "cli/doctor/program_info.hpp"
#include "plugin/optimizer/optimizer.hpp"

namespace gangway::cli {

/// One for each of the program's files that has PTX from GCC.
struct ImageReport {
  std::string path;
  /// A failure says why the whole image stays as it is.
  std::expected<std::vector<optimizer::KernelReport>, std::string> kernels;
};

std::vector<ImageReport> optimize(const ProgramInfo &program);

/// It is lean, has parallel regions, and uses all lanes in each.
bool uses_all_lanes(const optimizer::KernelReport &kernel);

std::string as_text(const std::vector<ImageReport> &images);

} // namespace gangway::cli

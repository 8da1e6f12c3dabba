/// Rewrites the PTX of a GCC program's OpenMP kernels. docs/internals/optimizer.md has the passes.
/// It knows no driver, and keeps no state.
#pragma once

#include "plugin/optimizer/openmp/report.hpp"

#include <expected>
#include <functional>
#include <map>
#include <span>

namespace gangway::optimizer {

inline constexpr std::size_t largest_image = 64 << 20;
/// Before Volta the lanes of a warp can't make progress apart.
inline constexpr int oldest_capability = 70;
/// The limit on each kernel's registers, which the driver must be given with a rewritten text.
extern const int most_registers;

struct Rewritten {
  /// It stands for all of the image's texts.
  std::string text;
  std::vector<KernelReport> kernels;
};

/// Gets a pass's name and what it has left: the whole text, or one function.
using Dump = std::function<void(std::string_view pass, std::string_view text)>;

/// `kept` are the variables that the host looks up. A failure says why the image stays as it is.
std::expected<Rewritten, std::string> rewrite(std::span<const std::string_view> texts,
                                              std::span<const std::string> kept,
                                              const Dump &dump = {});

using LeanKernels = std::map<std::string, LeanTraits, std::less<>>;
/// The lean kernels of a rewritten text, which lists them in its first lines.
LeanKernels lean_kernels(std::string_view text);

} // namespace gangway::optimizer

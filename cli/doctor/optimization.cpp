#include "cli/doctor/optimization.hpp"

#include "formats/regions.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace gangway::cli {
namespace {

using optimizer::KernelReport;
using optimizer::Lanes;

/// Such as ` at sweep.c:12`.
std::string at(const std::string &place) { return place.empty() ? "" : " at " + place; }

std::string because(const std::optional<optimizer::Obstacle> &obstacle) {
  if (!obstacle)
    return "\n";
  return fmt::format("\n      cause: {}\n", obstacle->what) +
         (obstacle->cure.empty() ? "" : fmt::format("      cure:  {}\n", obstacle->cure));
}

std::string_view in_words(Lanes lanes) {
  switch (lanes) {
  case Lanes::one: return "one lane in 32 works";
  case Lanes::simd: return "GCC's own `simd` code uses the lanes";
  case Lanes::chunks: return "all lanes work, each on a chunk of the iterations";
  case Lanes::neighbours: return "all lanes work, on neighbouring iterations";
  }
  return {};
}

std::string as_text(const KernelReport &kernel) {
  std::string text =
      fmt::format("  {}{}: {}\n", formats::readable_name(kernel.name), at(kernel.place),
                  !kernel.lean             ? "capped only"
                  : uses_all_lanes(kernel) ? "lean, all lanes"
                                           : "lean");
  if (!kernel.lean)
    text += "    libgomp's fork and join stay" + because(kernel.obstacle);
  for (const optimizer::ParallelReport &region : kernel.parallel_regions)
    text += fmt::format("    threads{}: {}{}", at(region.place), in_words(region.lanes),
                        because(region.obstacle));
  return text;
}

} // namespace

std::vector<ImageReport> optimize(const ProgramInfo &program) {
  std::vector<ImageReport> images;
  for (const ProgramInfo::Part &part : program.parts) {
    if (part.contents.texts.empty())
      continue;
    ImageReport &image = images.emplace_back(part.path);
    if (auto rewritten = optimizer::rewrite(part.contents.texts, {}))
      image.kernels = std::move(rewritten->kernels);
    else
      image.kernels = std::unexpected(std::move(rewritten.error()));
  }
  return images;
}

bool uses_all_lanes(const KernelReport &kernel) {
  return !kernel.parallel_regions.empty() &&
         std::ranges::count(kernel.parallel_regions, Lanes::one,
                            &optimizer::ParallelReport::lanes) == 0;
}

std::string as_text(const std::vector<ImageReport> &images) {
  if (images.empty())
    return "--optimize has nothing to rewrite: it takes only GCC's code for NVIDIA GPUs\n\n";
  std::string text;
  for (const auto &[path, kernels] : images) {
    if (!kernels) {
      text += fmt::format("--optimize leaves {} as it is: {}\n\n", path, kernels.error());
      continue;
    }
    text += fmt::format(
        "--optimize on {}\n  target regions: {}, lean: {}, on all lanes: {}; each has at most {} "
        "registers\n",
        path, kernels->size(),
        std::ranges::count_if(*kernels, [](const auto &each) { return each.lean.has_value(); }),
        std::ranges::count_if(*kernels, uses_all_lanes), optimizer::most_registers);
    for (const KernelReport &kernel : *kernels)
      text += as_text(kernel);
    text += '\n';
  }
  return text;
}

} // namespace gangway::cli

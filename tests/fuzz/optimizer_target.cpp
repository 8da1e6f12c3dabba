#include "formats/bytes.hpp"
#include "plugin/optimizer/optimizer.hpp"
#include "tests/fuzz/targets.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace gangway::fuzz {

Outcome read_optimizer(std::string_view input) {
  std::vector<std::string_view> texts;
  for (std::string_view rest = input; !rest.empty();
       rest = formats::part(rest, texts.back().size() + 1))
    texts.push_back(formats::string_at(rest, 0));
  const auto rewritten = optimizer::rewrite(texts, {});
  if (!rewritten)
    return std::unexpected(rewritten.error());

  const optimizer::LeanKernels listed = optimizer::lean_kernels(rewritten->text);
  std::ptrdiff_t on_lanes = 0;
  for (const optimizer::KernelReport &kernel : rewritten->kernels) {
    promise(kernel.lean.has_value() != kernel.obstacle.has_value(),
            "a kernel is lean, or has a reason");
    promise(listed.contains(kernel.name) == kernel.lean.has_value(),
            "the text lists the lean kernels");
    on_lanes += std::ranges::count(kernel.parallel_regions, optimizer::Lanes::neighbours,
                                   &optimizer::ParallelReport::lanes);
  }
  return fmt::format("kernels {}, lean {}, loops on all lanes {}", rewritten->kernels.size(),
                     listed.size(), on_lanes);
}

} // namespace gangway::fuzz

#include "plugin/optimizer/optimizer.hpp"

#include "formats/ptx/lexer.hpp"
#include "formats/values.hpp"
#include "plugin/optimizer/ir/writer.hpp"
#include "plugin/optimizer/lean.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace gangway::optimizer {
namespace {

constexpr std::string_view lean_marker = "// lean ";

constexpr std::pair<std::string_view, bool LeanTraits::*> trait_words[] = {
    {"needs-stacks", &LeanTraits::needs_stacks},
    {"threads-are-lanes", &LeanTraits::threads_are_lanes},
    {"hides-teams", &LeanTraits::hides_teams},
    {"takes-lock", &LeanTraits::takes_lock},
    {"skips-lock", &LeanTraits::skips_lock}};

std::string list_lean_kernels(const std::vector<KernelReport> &kernels) {
  std::string lines;
  for (const KernelReport &kernel : kernels) {
    if (!kernel.lean)
      continue;
    lines.append(lean_marker).append(kernel.name);
    for (const auto &[word, trait] : trait_words)
      if ((*kernel.lean).*trait)
        lines.append(" ").append(word);
    lines += '\n';
  }
  return lines;
}

} // namespace

const int most_registers = register_cap;

std::expected<Rewritten, std::string> rewrite(std::span<const std::string_view> texts,
                                              std::span<const std::string> kept,
                                              const Dump &dump) try {
  std::size_t bytes = 0;
  for (const std::string_view text : texts)
    bytes += text.size();
  if (bytes > largest_image)
    return std::unexpected(fmt::format("it has {} of PTX, and the limit is {}",
                                       formats::format_size(bytes),
                                       formats::format_size(largest_image)));
  Program program = link(texts);
  // Older PTX has shuffles that later versions refuse.
  if (program.version < 60)
    return std::unexpected("its PTX is from before version 6.0; compile without -mptx");
  // That has atomic sums of doubles. The driver compiles for a target before sm_70 with the lanes
  // of a warp in step, as it would have compiled GCC's texts.
  program.target = std::max(program.target, 60);
  PassManager passes;
  if (dump) {
    dump("link", program.text());
    passes.listener = [&](std::string_view pass, const Function &function) {
      dump(pass, write_function(function) + "\n");
    };
  }

  std::vector<std::string> regions;
  for (const auto &[name, symbol] : program.symbols)
    if (is_target_region(program, name))
      regions.push_back(name);
  // GCC numbers the regions of a function.
  std::ranges::stable_sort(regions, {}, [](std::string_view name) {
    return std::pair(formats::ptx::stem_of(name), name.size());
  });
  Rewritten rewritten;
  CallGraph graph(program);
  LaneCode lane_code(program, graph, passes);
  for (const std::string &kernel : regions)
    rewritten.kernels.push_back(make_lean(program, kernel, graph, lane_code, passes));
  prune(program, kept);
  if (dump)
    dump("prune", program.text());
  cap_registers(program, regions);
  rewritten.text = list_lean_kernels(rewritten.kernels) + program.text();
  if (dump)
    dump("result", rewritten.text);
  return rewritten;
} catch (const formats::ptx::BadCode &error) {
  return std::unexpected(fmt::format("its PTX is not understood: {}", error.what()));
}

LeanKernels lean_kernels(std::string_view text) {
  LeanKernels kernels;
  while (text.starts_with(lean_marker) && text.contains('\n')) {
    const std::string_view line = text.substr(0, text.find('\n'));
    text.remove_prefix(line.size() + 1);
    const std::vector<std::string_view> words =
        formats::split(line.substr(lean_marker.size()), ' ');
    for (const auto &[word, trait] : trait_words)
      if (!words.empty())
        kernels[std::string(words[0])].*trait = std::ranges::count(words, word) != 0;
  }
  return kernels;
}

} // namespace gangway::optimizer

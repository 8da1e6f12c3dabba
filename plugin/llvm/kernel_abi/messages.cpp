#include "plugin/llvm/kernel_abi/messages.hpp"

#include "formats/printable.hpp"

#include <fmt/format.h>

namespace gangway::llvm {

void print_lines(std::string_view lines, std::FILE *stream) {
  std::fputs(formats::printable_lines(lines).c_str(), stream);
}

void print_mandatory_failure() {
  std::fflush(stdout);
  std::fputs(mandatory_failure, stderr);
}

bool traces_launches() {
  return (info_flags().load(std::memory_order_relaxed) & show_launches) != 0;
}

void trace_launch(int device, std::string_view kernel, const LaunchShape &shape,
                  std::string_view mode) {
  if (!traces_launches())
    return;
  // LLVM 19's line has one number for each, and that of later versions three.
  const auto [width, height, depth] = shape.extent;
  const std::string grid =
      std::max({shape.block_rows, shape.block_planes, height, depth}) == 1
          ? fmt::format("{} blocks and {}", shape.blocks, width)
          : fmt::format("[{},{},{}] blocks and [{},{},{}]", shape.blocks, shape.block_rows,
                        shape.block_planes, width, height, depth);
  const std::string line = fmt::format(
      "\"PluginInterface\" device {} info: Launching kernel {} with {} threads in {} mode\n",
      device, kernel, grid, mode);
  print_lines(line);
}

void print_inconsistency(std::string_view clause) {
  std::fputs(
      fmt::format("omptarget fatal error 2: '#pragma omp requires {}' not used consistently!\n",
                  clause)
          .c_str(),
      stderr);
}

void print_routine_error(std::string_view text) {
  print_lines(fmt::format("omptarget error: {}\n", text));
}

std::atomic<std::uint32_t> &info_flags() {
  static std::atomic<std::uint32_t> flags = [] {
    const char *value = std::getenv("LIBOMPTARGET_INFO");
    return value != nullptr ? static_cast<std::uint32_t>(std::strtoll(value, nullptr, 10)) : 0;
  }();
  return flags;
}

} // namespace gangway::llvm

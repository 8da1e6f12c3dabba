// The last line of a run under `--check`, so that silence is never taken for a pass.
#include "plugin/os/log.hpp"
#include "plugin/runtime/offload_device.hpp"

#include <fmt/core.h>

namespace gangway {
namespace {

/// Runs after the program's exit handlers and static destructors, which may have regions.
[[gnu::destructor]] void print_total() {
  const std::uint64_t regions = OffloadDevice::regions_checked;
  if (!is_forked_child() && Settings::from_environment().value_or(Settings{}).check)
    print("check", fmt::format("{} {} checked", regions, regions == 1 ? "region" : "regions"));
}

} // namespace
} // namespace gangway

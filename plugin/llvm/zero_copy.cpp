#include "plugin/llvm/zero_copy.hpp"

#include "formats/environment.hpp"
#include "plugin/os/log.hpp"

#include <algorithm>

namespace gangway::llvm {
namespace {

bool is_amd_gpu(const LlvmDevice &target) {
  return target.is_gpu() && target.info().vendor == Vendor::hsa;
}

bool asks_for_zero_copy(const LlvmDevice &target) {
  // LLVM's runtime also ignores a value that it can't read.
  const bool is_like_apu =
      formats::parse_switch(formats::variable("OMPX_APU_MAPS")).value_or(false);
  const DeviceInfo &info = target.info();
  return is_amd_gpu(target) && (info.is_apu || is_like_apu) && info.reaches_host_memory &&
         image::AmdTarget::parse(info.architecture).xnack == image::AmdTarget::Mode::on;
}

/// Only Clang 16 registers an image in its container, and its runtime always copies.
bool is_from_before_18(const std::shared_ptr<const Library> &library) {
  return std::ranges::any_of(library->images, &image::LlvmImage::was_in_container);
}

/// Only Clang 16 and 18 register the absence of requirements.
bool is_from_before_19() {
  constexpr std::int64_t no_clause = 0x1;
  return (registry().clauses & no_clause) != 0;
}

/// LLVM 18 asks AMD's GPUs, and LLVM 19 every device. LLVM 21 asks its first device, which is an
/// x86-64 one if there are any.
bool is_asked_for(const std::deque<LlvmDevice> &targets) {
  if (is_from_before_19())
    return std::ranges::any_of(targets, is_amd_gpu) &&
           std::ranges::all_of(targets, [](const LlvmDevice &target) {
             return !is_amd_gpu(target) || asks_for_zero_copy(target);
           });
  if (has_library_from_20_or_later())
    return targets.back().is_gpu() && asks_for_zero_copy(targets.front());
  return std::ranges::all_of(targets, asks_for_zero_copy);
}

} // namespace

bool starts_from_host(const Entry &variable) {
  constexpr unsigned link = 0x1;
  return (variable.flags & link) != 0 || !is_from_before_19();
}

void choose_zero_copy(std::deque<LlvmDevice> &targets, const Libraries &libraries) {
  if (targets.empty() || requires_shared_memory() ||
      std::ranges::any_of(libraries, is_from_before_18) || !is_asked_for(targets))
    return;
  log(LogLevel::info, "zero-copy: mapped data stays in the host's memory");
  for (LlvmDevice &target : targets)
    if (!target.is_gpu() || target.info().reaches_host_memory)
      target.use_zero_copy();
}

} // namespace gangway::llvm

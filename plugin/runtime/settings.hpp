#pragma once

#include "formats/environment.hpp"
#include "plugin/device/device_context.hpp"
#include "plugin/os/log.hpp"
#include "plugin/policy/overrides.hpp"
#include "plugin/process/fatal.hpp"

namespace gangway {

/// What the user asked for through the environment. An empty variable counts as unset. Immutable.
struct Settings {
  /// `check` implies it.
  bool require_device = false;
  /// What OMP_TARGET_OFFLOAD says.
  bool offload_is_mandatory = false;
  bool offload_is_disabled = false;
  /// OMP_DEFAULT_DEVICE. Empty for a value that can't be read, which libgomp ignores too.
  std::optional<std::int64_t> default_device;
  Overrides policy;
  LogLevel log = LogLevel::warn;
  bool plain = false;
  /// The software drivers look for the program's memory errors. It implies `plain`.
  bool check = false;
  bool bind = false;
  /// With `bind`: the number that chooses this process's GPU.
  std::optional<unsigned> local_rank;
  bool summary = false;
  /// The pattern of the trace's file. Empty for none.
  std::string trace;
  /// Lets libgomp defer `nowait` regions.
  bool overlap_nowait = false;
  /// Rewrites GCC's kernels for NVIDIA GPUs.
  bool optimize = false;
  /// The folder for the text after each of the optimizer's passes. Empty for none.
  std::string optimize_dump;
  /// Idle device memory to keep. Empty for 1/32 of the device.
  std::optional<std::uint64_t> pool_limit;
  /// Where linked images are kept. Empty for nowhere.
  std::string cache_folder;

  /// A failure names the variable and says what it takes.
  static formats::Parsed<Settings> from_environment();

  DeviceOptions device_options() const { return {plain, check, pool_limit, cache_folder}; }

  /// The setting that forbids running on the host; empty if none does.
  std::string_view host_forbidden_by() const {
    if (require_device)
      return check ? "GANGWAY_SIM_CHECK is set" : "GANGWAY_REQUIRE_DEVICE is set";
    return offload_is_mandatory ? "OMP_TARGET_OFFLOAD is mandatory" : "";
  }
};

/// One sentence for each GANGWAY_* variable in the environment that means nothing to Gangway.
std::vector<std::string> unknown_variables();

/// Sets the level, and warns of what in the environment won't do as the user expects.
void start_logging(const Settings &settings);

/// Under `optimize`, says once that this kind of device code is not rewritten.
void note_nothing_to_rewrite(const Settings &settings, std::string_view code);

/// Read once for the process, which starts logging. A bad variable ends it in that mode.
const Settings &process_settings(ExitMode exit_mode);

/// For the compilers' own variables: the fields that `read` has filled, unless one made no sense.
template <class Fields>
Result<Fields> if_read(const formats::VariableReader &read, const Fields &fields) {
  if (read.complaint.empty())
    return fields;
  return std::unexpected(
      Failure::found(Cause::defect, read.complaint, "correct the variable, or unset it"));
}

} // namespace gangway

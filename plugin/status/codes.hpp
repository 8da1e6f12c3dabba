/// The vendors' status codes: name, number, kind, meaning and cure. The tables are constant and
/// need no vendor library. Names, look-ups, verdicts, docs and tests all derive from them.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string_view>

namespace gangway {

enum class Vendor { cuda, hsa, nvrtc, nccl };

inline constexpr std::array all_vendors{Vendor::cuda, Vendor::hsa, Vendor::nvrtc, Vendor::nccl};

/// What kind of trouble a code reports. The policy decides from this, never from a number.
enum class Cause {
  success,
  not_an_error,        ///< an answer that some calls give in normal use
  kernel_fault,        ///< a kernel or the hardware failed, and the context is lost
  exiting,             ///< the driver is shutting down
  context_destroyed,   ///< at exit, or because someone reset the device
  not_initialized,     ///< a forked child, or a broken installation
  no_device,           ///< the driver shows no GPU
  stub_library,        ///< the toolkit's link stub was loaded in place of the driver
  no_access,           ///< permissions or licence
  not_ready,           ///< a daemon is still starting
  broken_installation, ///< mismatched or missing parts of the driver
  unavailable,         ///< the device is taken or prohibited
  out_of_memory,       ///< freeing something may help
  too_large,           ///< an allocation that no freeing makes possible
  defect,              ///< the caller passed something invalid
  wrong_image,         ///< code built for another GPU or a newer driver
  no_compiler,         ///< the driver's compiler is missing or switched off
  launch_too_large,    ///< nothing ran; a smaller launch may
  compilation,         ///< NVRTC refused the user's source or options
  in_progress,         ///< NCCL: poll, and never repeat the call
  unmet_requirement,   ///< no vendor has a code for it: the device can't meet `omp requires`
  other,
};

struct Code {
  std::int64_t number;
  const char *name;
  Cause cause;
  const char *meaning; ///< a lower-case clause with no full stop
  const char *cure;    ///< likewise; empty only where nothing is wrong
};

/// The tables, one file for each vendor.
std::span<const Code> cuda_codes();
std::span<const Code> hsa_codes();
std::span<const Code> nvrtc_codes();
std::span<const Code> nccl_codes();

/// Every code of a vendor, in ascending order of number.
std::span<const Code> codes(Vendor vendor);

/// Null for a number that the table lacks. A code with its top bit set is also found as the
/// negative `int` that C, Fortran and Java make of it.
const Code *find_code(Vendor vendor, std::int64_t number);

/// Takes a name as people meet it: in any letter case, with or without the vendor's prefix and
/// underscores. Null if there is no such code.
const Code *find_code(Vendor vendor, std::string_view name);

/// `cuda`, `hsa`, `nvrtc` or `nccl`.
const char *vendor_name(Vendor vendor);

/// Who makes the GPUs behind a driver.
constexpr std::string_view maker_of(Vendor vendor) {
  return vendor == Vendor::hsa ? "AMD" : "NVIDIA";
}

/// The variable that chooses which GPUs a driver shows.
constexpr const char *visibility_variable(Vendor vendor) {
  return vendor == Vendor::hsa ? "ROCR_VISIBLE_DEVICES" : "CUDA_VISIBLE_DEVICES";
}

} // namespace gangway

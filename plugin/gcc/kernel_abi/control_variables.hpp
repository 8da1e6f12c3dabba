/// The OpenMP control variables that an image from GCC 13 or later keeps on the device.
///
/// libgomp fills them in for any image that reports them, but it files them all under one key and
/// never removes it: a second such image on a device hangs it, and a `dlclose` leaves it a dangling
/// pointer. So only the executable's image reports them, and those of libraries are filled in here.
/// Thread-safe.
#pragma once

#include <cstdint>
#include <string_view>

namespace gangway::gcc {

struct ControlVariables {
  std::int32_t device_number = 0;
  std::int32_t default_device = 0;
  std::int32_t teams = 0;
  std::int32_t teams_thread_limit = 0;

  /// From OMP_DEFAULT_DEVICE, OMP_NUM_TEAMS and OMP_TEAMS_THREAD_LIMIT, with the suffixes _DEV_n,
  /// _DEV and _ALL in that order of precedence. libgomp 12 knows none of them.
  static ControlVariables initial(int device_number, int libgomp_release);
};

/// Whether one file of PTX calls, or takes the address of, a routine that sets one of them. Asking
/// for the default device counts too, since libgomp's releases differ on its initial value.
bool may_change_control_variables(std::string_view ptx);

} // namespace gangway::gcc

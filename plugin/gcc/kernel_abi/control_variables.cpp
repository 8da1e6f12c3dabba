#include "plugin/gcc/kernel_abi/control_variables.hpp"

#include "formats/ptx/scan.hpp"
#include "formats/values.hpp"

#include <algorithm>
#include <array>
#include <cstdlib>

namespace gangway::gcc {
namespace {

std::int32_t initial_value(const std::string &name, int device_number, std::uint64_t lowest) {
  for (const std::string &suffix :
       {"_DEV_" + std::to_string(device_number), std::string("_DEV"), std::string("_ALL")})
    if (const char *value = std::getenv((name + suffix).c_str())) {
      // libgomp reads it this way, has already complained of a bad value, and ignores that too.
      char *end = nullptr;
      const std::uint64_t number = std::strtoul(value, &end, 10);
      if (end != value && formats::trim(end).empty() && number >= lowest && number <= INT32_MAX)
        return static_cast<std::int32_t>(number);
    }
  return 0;
}

} // namespace

ControlVariables ControlVariables::initial(int device_number, int libgomp_release) {
  if (libgomp_release < 13)
    return {device_number};
  return {device_number, initial_value("OMP_DEFAULT_DEVICE", device_number, 0),
          initial_value("OMP_NUM_TEAMS", device_number, 1),
          initial_value("OMP_TEAMS_THREAD_LIMIT", device_number, 1)};
}

bool may_change_control_variables(std::string_view ptx) {
  constexpr std::array<std::string_view, 4> routines{
      " omp_set_num_teams", " omp_set_teams_thread_limit", " omp_set_default_device",
      " omp_get_default_device"};
  // A file declares each function of another file that it names, on a line of its own.
  return std::ranges::any_of(formats::ptx::extern_function_lines(ptx), [&](std::string_view line) {
    return std::ranges::any_of(routines,
                               [&](std::string_view name) { return line.contains(name); });
  });
}

} // namespace gangway::gcc

#include "plugin/gcc/kernel_abi/newlib.hpp"

#include "plugin/image/amd_calls.hpp"

#include <algorithm>

namespace gangway::gcc {
namespace {

/// Every function that takes a stream calls `__sinit`. The last two are libgomp's ways to print and
/// to allocate for the program.
constexpr std::string_view with_shared_state[] = {"__sinit", "__gcn_lock_acquire_recursive",
                                                  "__malloc_lock", "GOMP_warning", "GOMP_alloc"};

/// The starts of names. Every kernel can reach libgomp's error messages and its small allocations,
/// which the heap's own lock makes safe; the others end the program.
constexpr std::string_view harmless[] = {"gomp_",
                                         "GOMP_",
                                         "__assert",
                                         "_gfortran_runtime_error",
                                         "_gfortran_os_error",
                                         "_gfortran_stop_",
                                         "_gfortran_error_stop_"};

image::CallRole role_of(std::string_view name) {
  if (std::ranges::count(with_shared_state, name) != 0)
    return image::CallRole::goal;
  // Those are libgomp's own names for its public functions.
  if (name.starts_with("gomp_ialias_"))
    return image::CallRole::ordinary;
  const bool is_harmless = name == "exit" || name == "abort" ||
                           std::ranges::any_of(harmless, [&](std::string_view start) {
                             return name.starts_with(start);
                           });
  return is_harmless ? image::CallRole::opaque : image::CallRole::ordinary;
}

} // namespace

std::set<std::string_view> functions_without_libc_state(std::string_view code_object) {
  return image::functions_that_reach_no_goal(code_object, role_of);
}

} // namespace gangway::gcc

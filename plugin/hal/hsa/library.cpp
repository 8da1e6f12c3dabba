#include "plugin/hal/hsa/library.hpp"

#include "plugin/hal/hsa/driver.hpp"

#include <atomic>
#include <cstdlib>

namespace gangway::hsa {
namespace {

std::atomic<bool> exit_has_reached_runtime;

Result<VendorLibrary> open_file() {
  // GCC's own plugin reads this variable too.
  const char *chosen = secure_getenv("HSA_RUNTIME_LIB");
  const bool is_chosen = chosen != nullptr && *chosen != '\0';
  Result<VendorLibrary> file = VendorLibrary::open(
      is_chosen ? chosen : "libhsa-runtime64.so.1",
      is_chosen ? "correct HSA_RUNTIME_LIB, or unset it"
                : "install ROCm's runtime, and put its folder, such as /opt/rocm/lib, on "
                  "LD_LIBRARY_PATH");
  // Exit handlers run youngest first, so this one comes before the library's static destructors.
  static std::atomic_flag is_watched;
  if (file && !is_watched.test_and_set())
    std::atexit([] { exit_has_reached_runtime = true; });
  return file;
}

} // namespace

bool may_have_lost_statics() { return exit_has_reached_runtime; }

void load_runtime() {
  // The driver's start reports a failure.
  [[maybe_unused]] const Result<VendorLibrary> file = open_file();
}

Result<> Library::open() {
  VendorLibrary file = GANGWAY_TRY(open_file());
  path = file.path();
  labeller = file.labeller();
#define GANGWAY_HSA_BIND(name) file.bind(name);
  GANGWAY_HSA_FUNCTIONS(GANGWAY_HSA_BIND)
#undef GANGWAY_HSA_BIND
  return file.check_complete("install ROCm 5.2 or later");
}

} // namespace gangway::hsa

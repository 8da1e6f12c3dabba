#include "plugin/hsa/library.hpp"

#include <cstdlib>

namespace gangway::hsa {

Result<> Library::open() {
  // GCC's own plugin reads this variable too.
  const char *chosen = secure_getenv("HSA_RUNTIME_LIB");
  const bool is_chosen = chosen != nullptr && *chosen != '\0';
  VendorLibrary file = GANGWAY_TRY(VendorLibrary::open(
      is_chosen ? chosen : "libhsa-runtime64.so.1",
      is_chosen ? "correct HSA_RUNTIME_LIB, or unset it"
                : "install ROCm's runtime, and put its folder, such as /opt/rocm/lib, on "
                  "LD_LIBRARY_PATH"));
  path = file.path();
  labeller = file.labeller();
#define GANGWAY_HSA_BIND(name) file.bind(name);
  GANGWAY_HSA_FUNCTIONS(GANGWAY_HSA_BIND)
#undef GANGWAY_HSA_BIND
  return file.check_complete("install ROCm 5.2 or later");
}

} // namespace gangway::hsa

// Loads ROCr before the executable's constructors run, if the executable has an image for it.
//
// The C library runs `__attribute__((destructor))` functions, and the destructors of libraries, in
// an exit handler that it registers just before those constructors. So ROCr's static objects
// outlive them only if it is loaded earlier than the executable can register its image.
#include "plugin/hal/hsa/driver.hpp"
#include "plugin/image/llvm_image.hpp"
#include "plugin/image/loaded_objects.hpp"

#include <cerrno>

namespace gangway::llvm {
namespace {

[[gnu::constructor]] void load_rocr_early() {
  // A program may rely on `errno` being 0 when it starts.
  const int error = errno;
  for (const image::LoadedSection &section : image::find_sections(".llvm.offloading", true))
    for (const std::string_view bytes : image::images_in(section.bytes))
      if (image::AmdTarget::of_file(bytes))
        hsa::load_runtime();
  errno = error;
}

} // namespace
} // namespace gangway::llvm

// Loads ROCr before the executable's constructors run, if the executable has an image for it.
//
// The C library runs `__attribute__((destructor))` functions, and the destructors of libraries, in
// an exit handler that it registers just before those constructors. So ROCr's static objects
// outlive them only if it is loaded earlier than the executable can register its image.
#include "plugin/hsa/driver.hpp"
#include "plugin/image/elf_file.hpp"
#include "plugin/image/llvm_image.hpp"
#include "plugin/image/loaded_objects.hpp"

#include <link.h>

#include <algorithm>
#include <cerrno>

namespace gangway::llvm {
namespace {

bool executable_has_amd_image() {
  const auto sections = image::read_sections("/proc/self/exe");
  if (!sections)
    return false;
  const auto images = std::ranges::find(*sections, ".llvm.offloading", &image::Section::name);
  if (images == sections->end() || images->address == 0 || images->size == 0)
    return false;
  // The executable is the first object.
  std::uintptr_t bias = 0;
  dl_iterate_phdr(
      [](dl_phdr_info *object, std::size_t, void *found) {
        *static_cast<std::uintptr_t *>(found) = object->dlpi_addr;
        return 1;
      },
      &bias);
  const std::string_view bytes(reinterpret_cast<const char *>(bias + images->address),
                               images->size);
  return image::is_in_executable(&bytes.front()) && image::is_in_executable(&bytes.back()) &&
         image::has_amd_image(bytes);
}

[[gnu::constructor]] void load_rocr_early() {
  // A program may rely on `errno` being 0 when it starts.
  const int error = errno;
  if (executable_has_amd_image())
    hsa::load_runtime();
  errno = error;
}

} // namespace
} // namespace gangway::llvm

#include "plugin/image/images.hpp"

#include "formats/byte_search.hpp"
#include "formats/ptx/scan.hpp"

#include <algorithm>

namespace gangway::image {

void Images::search(std::string_view bytes) {
  const formats::ptx::Header newest = formats::ptx::newest_gcc_header(bytes);
  ptx_target = std::max(ptx_target, newest.target);
  ptx_version = std::max(ptx_version, newest.version);
  formats::ReadBudget budget(bytes.size());
  formats::for_each_occurrence(bytes, ELFMAG, [&](std::string_view file) {
    // What only starts like a code object may be a short string of the program's.
    if (!AmdTarget::of_file(formats::copy_of_start(file, sizeof(Elf64_Ehdr))))
      return;
    if (const auto code = AmdCodeObject::at(file, budget); code && code->is_libgomps())
      amd_target = code->target();
  });
  exceeded_budget = exceeded_budget || budget.is_exceeded();
}

} // namespace gangway::image

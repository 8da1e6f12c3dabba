#include "cli/environment/refusal.hpp"
#include "cli/program/offload_contents.hpp"
#include "formats/elf/section_list.hpp"
#include "tests/fuzz/targets.hpp"

#include <fmt/core.h>
#include <sys/mman.h>
#include <unistd.h>

#include <utility>

namespace gangway::fuzz {
namespace {

/// The path of a file in memory, which holds these bytes until the next call.
std::string as_file(std::string_view bytes) {
  static const int file = memfd_create("gangway-fuzz", MFD_CLOEXEC);
  promise(ftruncate(file, 0) == 0 &&
              std::cmp_equal(pwrite(file, bytes.data(), bytes.size(), 0), bytes.size()),
          "a file in memory can be written");
  return fmt::format("/proc/self/fd/{}", file);
}

} // namespace

Outcome read_program(std::string_view input) try {
  const std::string path = as_file(input);
  const auto sections = formats::elf::read_sections(path);
  const auto file = cli::ProgramFile::read(path);
  if (!file)
    return std::unexpected(file.error().why);

  // AddressSanitizer does not watch a mapped file.
  const auto mapped = [&](std::string_view view) {
    const std::string_view any = file->segments.front().bytes;
    promise(
        view.size() <= input.size() &&
            (view.empty() || std::cmp_less_equal(std::abs(view.data() - any.data()), input.size())),
        "a view lies in the file");
    promise(input.contains(view.substr(view.size() - std::min<std::size_t>(view.size(), 16))),
            "a view ends in the file");
  };
  const cli::OffloadContents gcc = cli::OffloadContents::of(*file);
  for (const Vendor vendor : {Vendor::cuda, Vendor::hsa})
    if (!gcc.code_for(vendor).empty())
      mapped(gcc.code_for(vendor).back());
  const llvm::Library clang = cli::llvm_library_of(*file).value_or(llvm::Library{});
  if (!clang.images.empty())
    mapped(clang.images.back().bytes);
  return fmt::format("sections {}, needed {}; GCC: texts {}, AMD files {}, kernels {}, layout {}; "
                     "Clang: images {}, "
                     "entries {}",
                     sections ? sections->size() : 0, file->needed.size(), gcc.texts.size(),
                     gcc.amd_files.size(), gcc.kernel_count, gcc.layout, clang.images.size(),
                     clang.entries.size());
} catch (const cli::Refusal &refusal) {
  return std::unexpected(refusal.what());
}

} // namespace gangway::fuzz

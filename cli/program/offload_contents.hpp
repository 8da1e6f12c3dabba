/// What GCC put into a file for offloading. The plugin is handed an image's descriptor by libgomp;
/// here it is found by following pointers back from the device code, so stripped files work too.
#pragma once

#include "cli/program/program_file.hpp"
#include "plugin/image/images.hpp"
#include "plugin/llvm/kernel_abi/library.hpp"

namespace gangway::cli {

/// The most places in one file that look like an image of one kind, or like its descriptor. Beyond
/// that, or beyond the file's `formats::ReadBudget`, `OffloadContents::of` and `llvm_library_of`
/// throw Refusal.
inline constexpr std::size_t most_images = 256;

/// Whether a file has GCC's table of target regions. Unlike `OffloadContents`, it searches nothing.
bool has_gcc_regions(const ProgramFile &file);

/// A plain value, whose views last as long as the file.
struct OffloadContents {
  bool has_regions = false;
  bool has_variables = false;
  /// What the plugin finds while it counts devices.
  image::Images images;
  /// The PTX texts, which are linked into one module.
  std::vector<std::string_view> texts;
  /// The code object for AMD GPUs: one, or none.
  std::vector<std::string_view> amd_files;
  unsigned kernel_count = 0;
  /// libgomp's mask of `omp requires` clauses. Only an image records it, from GCC 13 on.
  unsigned requirements = 0;
  /// The image's layout, which libgomp must know: 1 from GCC 12, 2 from 13, and 3 from 14 to 16.
  /// 0 if it can't be told.
  unsigned layout = 0;

  bool has_image() const { return images.ptx_target != 0 || images.amd_target; }
  const std::vector<std::string_view> &code_for(Vendor vendor) const {
    return vendor == Vendor::hsa ? amd_files : texts;
  }

  static OffloadContents of(const ProgramFile &file);
};

/// What Clang's code in a file will register, if anything. The pointers in its entries mean
/// nothing. It has no images if the file is damaged.
std::optional<llvm::Library> llvm_library_of(const ProgramFile &file);

} // namespace gangway::cli

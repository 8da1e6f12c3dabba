/// What an executable or a shared library registers.
#pragma once

#include "plugin/core/backend.hpp"
#include "plugin/image/llvm_image.hpp"

namespace gangway::llvm {

/// A region, a global variable or a function, whichever layout it came in.
struct Entry {
  enum Flag : unsigned {
    constructor = 0x2,
    destructor = 0x4,
    indirect_function = 0x8,
    requirement = 0x10,
    indirect_table = 0x20,
  };

  void *address = nullptr;
  const char *name = nullptr;
  /// 0 for a kernel.
  std::uint64_t size = 0;
  unsigned flags = 0;
};

/// Immutable. It points into the object that registered it.
struct Library {
  static Library read(const void *descriptor);

  const void *descriptor = nullptr;
  std::string path;
  std::vector<image::LlvmImage> images;
  std::vector<Entry> entries;
  /// LLVM's bits for `omp requires`, from each of its files.
  std::vector<std::int64_t> requirements;
  bool is_from_20_or_later = false;

  bool has_code_for(Vendor vendor) const;
  /// The failure says why none fits.
  Result<const image::LlvmImage *> image_for(const DeviceFacts &gpu) const;
  Result<const image::LlvmImage *> image_for_host() const;
};

/// The cure for code that does not suit the device.
std::string rebuild_for(const DeviceFacts &gpu);

} // namespace gangway::llvm

/// What an executable or a shared library registers.
#pragma once

#include "plugin/hal/backend.hpp"
#include "plugin/image/llvm_image.hpp"

namespace gangway::llvm {

/// The x86-64 devices: as many as LLVM's runtime has, which its tests count on.
constexpr int host_devices = 4;

/// LLVM's bits for those clauses of `omp requires` that a device may be unable to meet.
enum Clause : std::int64_t {
  reverse_offload_clause = 0x2,
  unified_address_clause = 0x4,
  shared_memory_clause = 0x8,
};

/// Turns LLVM's bits into `Requirement` bits.
unsigned as_requirements(std::int64_t clauses);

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
  /// The size of a variable; 0 for a kernel.
  std::uint64_t size = 0;
  unsigned flags = 0;
};

/// Immutable. It points into the object that registered it.
struct Library {
  /// Reads a descriptor. For an AMD image it loads ROCr, to outlive the object's static
  /// destructors.
  static Library read(const void *descriptor);
  /// Adds the entries and requirements of a table in either layout.
  void read_table(std::string_view table);

  const void *descriptor = nullptr;
  std::string path;
  std::vector<image::LlvmImage> images;
  std::vector<Entry> entries;
  /// LLVM's bits for `omp requires`, from each of its files.
  std::vector<std::int64_t> requirements;
  bool is_from_20_or_later = false;

  bool has_code_for(Vendor vendor) const;
  /// The failure says why none fits.
  Result<const image::LlvmImage *> image_for(const DeviceInfo &gpu) const;
  Result<const image::LlvmImage *> image_for_host() const;
};

/// Fails for an image that only its compiler's own runtime can run, on any GPU.
Result<> check_image(const image::LlvmImage &image, const std::string &path);

/// The cure for code that does not suit the device.
std::string rebuild_for(const DeviceInfo &gpu);

} // namespace gangway::llvm

#include "plugin/llvm/kernel_abi/library.hpp"

#include "formats/bytes.hpp"
#include "plugin/hal/hsa/driver.hpp"
#include "plugin/runtime/bypass.hpp"
#include "plugin/runtime/requirements.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace gangway::llvm {
namespace {

using image::LlvmImage;

struct Range {
  const char *start;
  const char *end;

  std::string_view bytes() const { return {start, end}; }
};

struct ImageDescriptor {
  Range image;
  Range entries;
};

struct Descriptor {
  std::int32_t image_count;
  const ImageDescriptor *images;
  Range entries;
};

/// An entry of the offload table up to LLVM 19.
struct ShortEntry {
  void *address;
  const char *name;
  std::uint64_t size;
  std::uint32_t flags;
  std::uint32_t data;
};

struct LongEntry {
  std::uint64_t zero;
  std::uint16_t version;
  std::uint16_t kind;
  std::uint32_t flags;
  void *address;
  const char *name;
  std::uint64_t size;
  std::uint64_t data;
  void *auxiliary;
};

/// A short entry for `requires` starts with zero too, but then has a name's address.
bool has_long_entries(std::string_view table) {
  const auto first = formats::read<LongEntry>(table, 0);
  return table.size() % sizeof first == 0 && first.zero == 0 && first.version == 1 &&
         first.kind < 16 && first.flags < 0x100;
}

template <class Layout>
void read_entries(std::string_view table, Library &library) {
  for (std::size_t offset = 0; offset < table.size(); offset += sizeof(Layout)) {
    const auto entry = formats::read<Layout>(table, offset);
    // The other kinds belong to CUDA, HIP or SYCL.
    if constexpr (std::is_same_v<Layout, LongEntry>)
      if (entry.kind != 1)
        continue;
    if ((entry.flags & Entry::requirement) != 0)
      library.requirements.push_back(static_cast<std::int64_t>(entry.data));
    else if (entry.address != nullptr)
      library.entries.push_back({entry.address, entry.name, entry.size, entry.flags});
  }
}

/// SystemProbe code runs on later GPUs of its own generation only.
bool fits(const LlvmImage &image, const DeviceInfo &gpu) {
  if (image.vendor() != gpu.vendor)
    return false;
  if (image.amd_target)
    return image.amd_target->runs_on(gpu.instruction_sets);
  return image.capability <= gpu.capability &&
         (image.kind == LlvmImage::Kind::ptx || image.capability / 10 == gpu.capability / 10);
}

std::unexpected<Failure> unfit(std::string what, std::string cure) {
  return std::unexpected(Failure::found(Cause::wrong_image, std::move(what), std::move(cure)));
}

} // namespace

Result<> check_image(const LlvmImage &image, const std::string &path) {
  if (image.kind == LlvmImage::Kind::bitcode)
    return unfit(path + " has LLVM bitcode, which this Gangway can't compile",
                 "rebuild without -fopenmp-target-jit");
  if (image.kind == LlvmImage::Kind::unknown)
    return unfit(path + " has code for a kind of device that this Gangway lacks",
                 "build it with the flags that `gangway flags` prints");
  if (image.needs_libc_server())
    return unfit(path + " uses LLVM's C library for GPUs, whose server this Gangway lacks",
                 "link without that library, or use LLVM's own runtime: `gangway run --stock`");
  if (const image::Symbol *mark = image.mark_of_amds_fork())
    return unfit(fmt::format("{} is from AMD's fork of LLVM, whose rules for kernels this Gangway "
                             "lacks: it defines {}",
                             path, mark->name),
                 "rebuild it with upstream Clang, or use that compiler's own runtime");
  return {};
}

unsigned as_requirements(std::int64_t clauses) {
  constexpr std::int64_t known = 0x1f;
  return ((clauses & reverse_offload_clause) != 0 ? reverse_offload : 0U) |
         ((clauses & unified_address_clause) != 0 ? unified_address : 0U) |
         ((clauses & shared_memory_clause) != 0 ? unified_shared_memory : 0U) |
         static_cast<unsigned>(clauses & ~known) << 16;
}

void Library::read_table(std::string_view table) {
  is_from_20_or_later = has_long_entries(table);
  (is_from_20_or_later ? read_entries<LongEntry> : read_entries<ShortEntry>)(table, *this);
}

Library Library::read(const void *descriptor) {
  const auto &registered = *static_cast<const Descriptor *>(descriptor);
  Library library{descriptor, file_holding(descriptor)};
  for (const ImageDescriptor &each : std::span(registered.images, registered.image_count))
    library.images.push_back(LlvmImage::identify(each.image.bytes()));
  library.read_table(registered.entries.bytes());
  if (library.has_code_for(Vendor::hsa))
    hsa::load_runtime();
  return library;
}

bool Library::has_code_for(Vendor vendor) const {
  return std::ranges::count(images, vendor, &LlvmImage::vendor) != 0;
}

Result<const LlvmImage *> Library::image_for(const DeviceInfo &gpu) const {
  const LlvmImage *best = nullptr;
  std::vector<std::string> architectures;
  for (const LlvmImage &image : images) {
    architectures.push_back(image.architecture());
    if (fits(image, gpu) && (best == nullptr || image.capability > best->capability))
      best = &image;
  }
  if (best != nullptr) {
    GANGWAY_TRY(check_image(*best, path));
    return best;
  }
  if (const auto image = std::ranges::find(images, LlvmImage::Kind::bitcode, &LlvmImage::kind);
      image != images.end())
    GANGWAY_TRY(check_image(*image, path));
  return unfit(fmt::format("{} has code for {}, and {} is {}", path,
                           fmt::join(architectures, " and "), gpu.name, gpu.architecture),
               rebuild_for(gpu));
}

Result<const LlvmImage *> Library::image_for_host() const {
  const auto image = std::ranges::find(images, LlvmImage::Kind::x86_64, &LlvmImage::kind);
  if (image != images.end())
    return &*image;
  return unfit(path + " has no code for the x86-64 device",
               "rebuild it with -fopenmp-targets=x86_64-pc-linux-gnu");
}

std::string rebuild_for(const DeviceInfo &gpu) {
  return fmt::format(
      "rebuild with --offload-arch={0}; `gangway flags clang {1} --arch {0}` prints all the flags",
      gpu.architecture.substr(0, gpu.architecture.find(':')), vendor_name(gpu.vendor));
}

} // namespace gangway::llvm

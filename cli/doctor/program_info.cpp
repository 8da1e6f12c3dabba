#include "cli/doctor/program_info.hpp"

#include "cli/environment/installation.hpp"
#include "cli/environment/refusal.hpp"
#include "plugin/gcc/kernel_abi/suitability.hpp"
#include "plugin/gcc/libgomp/libgomp.hpp"
#include "plugin/runtime/enumerate_devices.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>

namespace gangway::cli {
namespace {

constexpr const char *use_stock = "use GCC's own plugin: `gangway run --stock`";

ProgramFile read_program(const std::string &name) {
  const std::string path = path_of_program(name);
  auto file = ProgramFile::read(path);
  if (!file)
    throw Refusal("can't examine '{}': {}", path, file.error().why);
  return std::move(*file);
}

std::string images_in_words(const OffloadContents &contents) {
  std::vector<std::string> images;
  if (const image::Images &found = contents.images; found.ptx_target != 0)
    images.push_back(fmt::format("nvptx sm_{} (PTX {}.{})", found.ptx_target,
                                 found.ptx_version / 10, found.ptx_version % 10));
  if (contents.images.amd_target)
    images.push_back("amdgcn " + contents.images.amd_target->name());
  return images.empty() ? "none" : fmt::format("{}", fmt::join(images, ", "));
}

/// The table of a damaged file, which has no images, tells nothing.
bool may_have_regions(const llvm::Library &library) {
  return library.images.empty() || std::ranges::any_of(library.entries, [](const auto &entry) {
           return entry.size == 0 && entry.flags == 0;
         });
}

std::string release_in_words(int release) {
  return fmt::format("GCC {}{}", release,
                     release < gcc::Libgomp::oldest_release   ? " or earlier"
                     : release > gcc::Libgomp::newest_release ? " or later"
                                                              : "");
}

} // namespace

ProgramInfo::ProgramInfo(const std::string &program, bool wants_stock, bool prefers_llvm)
    : loader_(read_program(program)), linking_(Linking::of(path())) {
  if (wants_stock)
    linking_.check_stock();
  for (const Loader::Object &object : loader_.objects())
    if (OffloadContents contents = OffloadContents::of(object.file);
        contents.has_regions || contents.has_variables || contents.has_image())
      parts.push_back({object.file.path, std::move(contents)});

  for (const Loader::Object &object : loader_.objects())
    if (auto library = llvm_library_of(object.file))
      libraries.push_back(std::move(*library));
  const bool has_regions = std::ranges::any_of(parts, [](const Part &part) {
    return part.contents.has_regions || part.contents.kernel_count != 0;
  });
  const bool is_built_for_offloading = !libraries.empty();
  if (std::ranges::none_of(libraries, may_have_regions))
    libraries.clear();
  leaves_out_llvm = has_regions && !libraries.empty() && !prefers_llvm;
  if (leaves_out_llvm)
    libraries.clear();
  if (!libraries.empty())
    find_llvm_runtime(wants_stock);
  else if (has_regions)
    find_runtime(wants_stock);
  else if (!is_built_for_offloading && loader_.loaded("libomp.so.5") != nullptr)
    add_problem("no-image", "the program has no image for any GPU",
                path() + " uses LLVM's libomp, and neither it nor a library that it needs has any",
                "build it with the flags that `gangway flags clang cuda` or `gangway flags clang "
                "hsa` prints; if it opens a library with dlopen, name that file");
  else if (loader_.failures().empty())
    add_problem("no-regions", "the program has no target regions",
                fmt::format("neither {} nor a library that it needs has any", path()),
                "compile with -fopenmp, and define any macro that its regions are behind; if the "
                "program starts another or opens a library with dlopen, as mpirun and python do, "
                "name that file");
  for (const Part &part : parts)
    check_part(part);
  for (const std::string &failure : loader_.failures())
    add_problem("library", "a library can't be loaded", failure,
                "put a sound copy of it on LD_LIBRARY_PATH");
}

void ProgramInfo::find_runtime(bool wants_stock) {
  const Loader::Object &program = loader_.objects().front();
  // A static program's plugin reports this too, if it is loaded.
  if (program.file.needed.empty() && program.file.contains("GOMP_OFFLOAD_get_num_devices"))
    return add_problem("runtime", "the program is linked statically",
                       "a static program can't share its C library with a plugin",
                       "link it without -static");
  libgomp_ = loader_.loaded("libgomp.so.1");
  if (libgomp_ == nullptr && !loader_.failures().empty())
    return;
  if (libgomp_ == nullptr)
    libgomp_ = &program;
  // A libgomp that was configured with no offload target has no code that looks into a plugin.
  if (!libgomp_->file.contains("GOMP_OFFLOAD_get_num_devices")) {
    add_problem("runtime", "the OpenMP runtime loads no plugins",
                fmt::format("{}, found through {}, has no libgomp built for offloading",
                            libgomp_->file.path,
                            libgomp_ == &program ? "its path" : libgomp_->found_through),
                "put the folder of the compiler's own libgomp.so.1 first");
    problems.back().keeps_plugin_out = true;
    return;
  }
  libgomp_release_ =
      gcc::Libgomp::release_of([&](const char *name) { return libgomp_->file.names_symbol(name); },
                               libgomp_->file.contains(gcc::Libgomp::newer_interface));
  if (const Result<> served = gcc::check_release(libgomp_release_); !served)
    return problems.push_back(
        {"runtime", "Gangway does not serve the program's OpenMP runtime", served.error()});

  for (const Vendor vendor : gpu_vendors)
    if (may_use(vendor) && problems.empty())
      find_plugin(vendor, wants_stock);
}

void ProgramInfo::find_driver(Vendor vendor, const Loader::Object &plugin) {
  const bool is_hsa = vendor == Vendor::hsa;
  // It is libgangway.so that opens the driver, and the plugin's own run path has no say in that.
  const Loader::Object *opener = is_ours(plugin) ? loader_.loaded("libgangway.so") : nullptr;
  const char *chosen = is_hsa ? std::getenv("HSA_RUNTIME_LIB") : nullptr;
  if (chosen == nullptr || *chosen == '\0')
    if (const auto driver = loader_.open(is_hsa ? "libhsa-runtime64.so.1" : "libcuda.so.1",
                                         opener != nullptr ? opener : &plugin))
      drivers[vendor] = *driver;
}

void ProgramInfo::find_plugin(Vendor vendor, bool wants_stock) {
  const bool is_hsa = vendor == Vendor::hsa;
  std::string name = is_hsa ? "libgomp-plugin-gcn.so.1" : "libgomp-plugin-nvptx.so.1";
  // The interposer loads the plugin by its path, but gets no call from a program with its own
  // libgomp.
  if (!wants_stock && libgomp_ != &loader_.objects().front() && loader_.loaded(name) == nullptr)
    name = Installation::find().plugins / name;
  const auto opened = loader_.open(name, libgomp_);
  if (!opened)
    return add_problem("plugin", "the plugin can't be loaded", opened.error(),
                       wants_stock
                           ? fmt::format("install libgomp-plugin-{}1", is_hsa ? "amdgcn" : "nvptx")
                           : "mend or remove that file");
  const Loader::Object &plugin = *plugins_.emplace_back(*opened);
  find_driver(vendor, plugin);
  if (!is_ours(plugin))
    add_problem(
        "plugin", "the plugin is not Gangway's, so doctor can't tell what it will do",
        plugin.route(),
        wants_stock
            ? "leave out --stock"
            : "link with -Wl,--enable-new-dtags or a shared libgomp, and preload no plugin");
}

std::string_view ProgramInfo::way_to(const Loader::Object &plugin) {
  if (is_ours(plugin) && plugin.name.starts_with(Installation::find().plugins.native()))
    return "the interposer";
  return plugin.found_through;
}

bool ProgramInfo::may_use(Vendor vendor) const {
  if (!libraries.empty())
    return std::ranges::any_of(libraries,
                               [&](const auto &library) { return library.has_code_for(vendor); });
  return std::ranges::none_of(parts, [](const Part &part) { return part.contents.has_image(); }) ||
         std::ranges::any_of(
             parts, [&](const Part &part) { return part.contents.images.has_code_for(vendor); });
}

void ProgramInfo::check_part(const Part &part) {
  const OffloadContents &contents = part.contents;
  const auto unsupported = [&](std::string_view what) {
    add_problem("unsupported", "the program needs what this Gangway lacks",
                fmt::format("{} {}", part.path, what), use_stock);
  };
  if (contents.has_regions && !contents.has_image())
    add_problem(
        "no-image", "the program has no image for any GPU",
        part.path + " has target regions, but no device code",
        "build it with the flags that `gangway flags gcc cuda` or `gangway flags gcc hsa` prints");
  for (const Vendor vendor : gpu_vendors)
    if (contents.images.has_code_for(vendor) && contents.code_for(vendor).empty())
      add_problem("image", "the program's image can't be read",
                  fmt::format("{} has code for {} GPUs, but no sound table of it", part.path,
                              maker_of(vendor)),
                  "copy or build it again");
  if (contents.kernel_count != 0 && !contents.has_regions)
    add_problem("image", "the linker dropped the program's table of target regions",
                part.path + " has kernels, but no section .gnu.offload_funcs",
                "link without --gc-sections");
  if (contents.layout > 3)
    unsupported("has an image of a later layout than GCC 16's");
  else if (libgomp_release_ >= gcc::Libgomp::oldest_release &&
           contents.layout > gcc::Libgomp{.release = libgomp_release_}.interface_version())
    add_problem("runtime", "the OpenMP runtime is older than the compiler",
                fmt::format("{} is GCC {}'s, and refuses the image of {}", libgomp_->file.path,
                            libgomp_release_, part.path),
                "put the folder of the compiler's own libgomp.so.1 first");
  if (contents.requirements != 0 && requirements_ != 0 && contents.requirements != requirements_)
    add_problem(
        "unmet-requirement", "the program's parts have different requirements",
        fmt::format("libgomp refuses the program, because {} requires '{}' and another part "
                    "requires '{}'",
                    part.path, requirement_names(contents.requirements),
                    requirement_names(requirements_)),
        "give every file with device constructs the same `omp requires`");
  requirements_ |= contents.requirements;
}

void ProgramInfo::add_problem(std::string_view kind, std::string summary, std::string cause,
                              std::string cure) {
  problems.push_back(Problem::found(kind, std::move(summary), std::move(cause), std::move(cure)));
}

Result<> ProgramInfo::check_device(const DeviceInfo &device) const {
  for (const llvm::Library &library : libraries)
    GANGWAY_TRY(library.image_for(device));
  // Where no libgomp was found, that is among the problems already.
  const int release = libgomp_release_ != 0 ? libgomp_release_ : gcc::Libgomp::newest_release;
  GANGWAY_TRY(libraries.empty() ? gcc::check_clauses(device, requirements_, release)
                                : check_requirements(device, requirements_));
  // A part with no image at all is among the problems already, GPU or not.
  for (const Part &part : parts)
    if (part.contents.has_regions && part.contents.has_image())
      GANGWAY_TRY(gcc::check_images(device, part.path, part.contents.images));
  return {};
}

std::string ProgramInfo::as_text() const {
  if (!libraries.empty())
    return llvm_text() + linking_.as_text();
  std::string lines = path() + '\n';
  for (const Part &part : parts)
    lines += fmt::format("  images:   {} in {}\n", images_in_words(part.contents), part.path);
  if (parts.empty())
    lines += "  images:   none\n";
  const std::string names = requirement_names(requirements_);
  lines += fmt::format("  requires: {}\n", names.empty() ? "nothing" : names);
  if (libgomp_ == &loader_.objects().front())
    lines += "  runtime:  linked into the program\n";
  else if (libgomp_ != nullptr)
    lines += fmt::format("  runtime:  {} ({}through {})\n", libgomp_->file.path,
                         libgomp_release_ != 0 ? release_in_words(libgomp_release_) + ", " : "",
                         libgomp_->found_through);
  for (const Loader::Object *plugin : plugins_)
    lines += fmt::format("  plugin:   {} ({}Gangway's, through {})\n", plugin->file.path,
                         is_ours(*plugin) ? "" : "not ", way_to(*plugin));
  return lines + linking_.as_text();
}

} // namespace gangway::cli

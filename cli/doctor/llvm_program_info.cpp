// The part of `ProgramInfo` that concerns Clang's programs.
#include "cli/doctor/program_info.hpp"
#include "cli/environment/installation.hpp"
#include "plugin/runtime/enumerate_devices.hpp"
#include "plugin/runtime/requirements.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace gangway::cli {

void ProgramInfo::find_llvm_runtime(bool wants_stock) {
  parts.clear();
  std::int64_t clauses = 0;
  for (const llvm::Library &library : libraries) {
    constexpr std::int64_t must_agree =
        llvm::reverse_offload_clause | llvm::unified_address_clause | llvm::shared_memory_clause;
    for (const std::int64_t each : library.requirements) {
      if (const std::int64_t differing = (clauses ^ each) & must_agree;
          clauses != 0 && each != 0 && differing != 0)
        add_problem("unmet-requirement", "the program's parts have different requirements",
                    "only some of them require " +
                        requirement_names(llvm::as_requirements(differing)),
                    "give every file with device constructs the same `omp requires`");
      clauses |= each;
    }
    if (library.images.empty())
      add_problem("image", "the program's image can't be read",
                  library.path + " has device code, but no sound table of it",
                  "copy or build it again");
  }
  requirements_ = llvm::as_requirements(clauses);
  // As in the runtime, a library with no regions or variables has no say.
  const auto is_empty = [](const llvm::Library &library) { return library.entries.empty(); };
  if (!std::ranges::all_of(libraries, is_empty))
    std::erase_if(libraries, is_empty);

  for (const Loader::Object &object : loader_.objects())
    if (is_omptarget(object))
      plugins_.push_back(&object);
  if (plugins_.empty()) {
    if (loader_.failures().empty())
      add_problem("runtime", "the program loads no libomptarget",
                  "it has LLVM's runtime linked in, or expects it from another program",
                  "link it with the flags that `gangway flags` prints");
    return;
  }
  // The first libomptarget gets the calls, unless the interposer has Gangway's of that name.
  if (!wants_stock && !is_ours(*plugins_.front()))
    if (const auto ours = loader_.open(
            (Installation::find().plugins / plugins_.front()->file.soname).native(), nullptr))
      plugins_ = {*ours};
  const Loader::Object &runtime = *plugins_.front();
  for (const Vendor vendor : gpu_vendors)
    if (may_use(vendor))
      find_driver(vendor, runtime);
  if (is_ours(runtime))
    return;
  add_problem("plugin", "libomptarget is not Gangway's, so doctor can't tell what it will do",
              runtime.route(),
              wants_stock ? "leave out --stock" : "build with a Clang that Gangway serves");
}

bool ProgramInfo::suits_host() const {
  return !libraries.empty() && std::ranges::all_of(libraries, [](const llvm::Library &library) {
    return library.image_for_host().has_value();
  });
}

std::string ProgramInfo::llvm_text() const {
  std::string lines = path() + '\n';
  for (const llvm::Library &library : libraries) {
    std::vector<std::string> images;
    images.reserve(library.images.size());
    for (const image::LlvmImage &each : library.images)
      images.push_back(each.architecture() +
                       (each.kind == image::LlvmImage::Kind::ptx ? " (PTX)" : ""));
    lines += fmt::format("  images:   {} in {}\n", fmt::join(images, ", "), library.path);
  }
  const std::string names = requirement_names(requirements_);
  // Before LLVM 19 the requirements are the argument of a call, which is not looked for.
  const bool is_unknown = std::ranges::any_of(loader_.objects(), [](const Loader::Object &object) {
    return !is_omptarget(object) && object.name != "libgangway.so" &&
           !object.name.ends_with(interposer_name) &&
           object.file.names_symbol("__tgt_register_requires");
  });
  lines += fmt::format("  requires: {}\n", is_unknown      ? "not known for Clang before 19"
                                           : names.empty() ? "nothing"
                                                           : names);
  for (const Loader::Object *runtime : plugins_)
    lines += fmt::format("  runtime:  {} ({}Gangway's, through {})\n", runtime->file.path,
                         is_ours(*runtime) ? "" : "not ", way_to(*runtime));
  return lines;
}

} // namespace gangway::cli

#include "cli/flags/flags.hpp"

#include "cli/environment/output.hpp"
#include "cli/environment/refusal.hpp"
#include "cli/environment/subprocess.hpp"
#include "cli/flags/llvm_flags.hpp"
#include "plugin/gcc/kernel_abi/suitability.hpp"
#include "plugin/hal/hsa/system_probe.hpp"
#include "plugin/status/codes.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <set>

namespace gangway::cli {
namespace {

struct Gcc {
  std::string command;
  int major_version = 0;
  bool is_fortran = false;
  std::string offload_targets;
};

std::string_view after(std::string_view text, std::string_view start) {
  const std::size_t position = text.find(start);
  if (position == std::string_view::npos)
    return {};
  text.remove_prefix(position + start.size());
  return text.substr(0, text.find('\n'));
}

/// The folder of LLVM's programs. Before 19 the compiler names the folder of the link by which it
/// was started, such as /usr/bin.
std::string folder_of_llvm(const std::filesystem::path &named, std::uint64_t major) {
  std::error_code absent;
  const auto file = std::filesystem::canonical(named / fmt::format("clang-{}", major), absent);
  return absent ? named : file.parent_path();
}

/// AMD's and Cray's compilers pass for Clang, but their kernels need their own runtimes.
void refuse_forks(const std::string &compiler, std::string_view report) {
  for (const std::string_view line : formats::split(report, '\n')) {
    const bool is_amds = line.starts_with("AMD ") && line.contains("lang");
    if (is_amds || line.starts_with("Cray "))
      throw Refusal(
          "{} is {}'s compiler ({}), whose kernels have launch rules and host services that only "
          "its own runtime knows: use GCC, or Clang or Flang from llvm.org or your distribution",
          compiler, is_amds ? "AMD" : "Cray", line);
  }
}

std::optional<Llvm> identify_llvm(const std::string &compiler, std::string_view report) {
  for (const std::string_view name : {"clang version ", "flang version ", "flang-new version "}) {
    const std::string_view version = after(report, name);
    if (const auto major = formats::parse_number(version.substr(0, version.find('.')), 1, 999))
      return Llvm{compiler, static_cast<int>(*major), name.starts_with("flang"),
                  folder_of_llvm(after(report, "InstalledDir: "), *major)};
  }
  return std::nullopt;
}

Gcc identify_gcc(const std::string &compiler, std::string_view report) {
  const std::string_view version = after(report, "gcc version ");
  const auto major = formats::parse_number(version.substr(0, version.find('.')), 1, 999);
  if (!major)
    throw Refusal("{} is not GCC, Clang or Flang: `{} -v` shows no version of them", compiler,
                  compiler);
  if (*major < 12)
    throw Refusal("{} is GCC {}, and Gangway needs 12 or later", compiler, *major);
  const std::string_view driver = after(report, "COLLECT_GCC=");
  return {compiler, static_cast<int>(*major),
          driver.substr(driver.rfind('/') + 1).contains("fortran"),
          std::string(after(report, "OFFLOAD_TARGET_NAMES="))};
}

/// Debian's compilers list every target, and skip in silence those that are not installed.
void check_installed(const Gcc &gcc, Vendor vendor, std::string_view target) {
  const std::string found =
      output_of({gcc.command, fmt::format("-print-prog-name=accel/{}/mkoffload", target)});
  if (!gcc.offload_targets.contains(target) || !found.starts_with('/'))
    throw Refusal("{} has no offload compiler for {} GPUs: install gcc-{}-offload-{}", gcc.command,
                  maker_of(vendor), gcc.major_version, target.substr(0, target.find('-')));
}

Architectures read_architectures(const std::string &list, const Vendors &vendors) {
  Architectures chosen;
  const std::string lowered = formats::lower_case(list);
  const auto items = formats::split(lowered, ',');
  for (const std::string_view item : items) {
    if (const auto number = parse_capability(item); number && vendors.cuda)
      chosen.capability = *number;
    // An AMD target's modes may come in either order, so only the length shows a misspelt one.
    if (const auto target = image::AmdTarget::parse(item);
        vendors.hsa && item.starts_with("gfx") && target.name().size() == item.size())
      chosen.amd = target;
  }
  if (items.empty() || std::ssize(items) != chosen.capability.has_value() + chosen.amd.has_value())
    throw Refusal("--arch is '{}': expected {}{}{}", list,
                  vendors.cuda ? "an architecture from sm_30 to sm_129" : "",
                  vendors.cuda && vendors.hsa ? " or " : "",
                  vendors.hsa ? "an AMD processor, such as gfx90a or gfx90a:xnack+" : "");
  return chosen;
}

std::string nvptx_flags(const Gcc &gcc, std::optional<std::uint64_t> capability) {
  // GCC checks its PTX with any ptxas on the PATH, and a recent one refuses the old architectures
  // that GCC's libraries are built for.
  std::string flags =
      " -foffload-options=nvptx-none=-latomic -foffload-options=nvptx-none=-Wa,--no-verify";
  // For position-independent code GCC 12 gives a recursive function an alias, which it then
  // refuses.
  if (gcc.major_version == 12)
    flags += " -foffload-options=nvptx-none=-fno-pic";
  if (!capability)
    return flags;
  return flags + fmt::format(" -foffload-options=nvptx-none=-march=sm_{}",
                             gcc::nvptx_architecture_for(static_cast<int>(*capability)));
}

/// A compiler knows more processors than it has libraries for, and can link only for these.
std::set<std::string> linkable_processors(const Gcc &gcc) {
  const std::string found =
      output_of({gcc.command, "-print-file-name=accel/amdgcn-amdhsa/libgomp.a"});
  const std::filesystem::path base = std::filesystem::path(formats::trim(found)).parent_path();
  std::set<std::string> processors;
  std::error_code unreadable;
  for (const auto &entry : std::filesystem::directory_iterator(base, unreadable))
    if (std::filesystem::exists(entry.path() / "libgomp.a", unreadable))
      processors.insert(entry.path().filename());
  // The default processor's libraries have no folder to name it.
  std::string header(64, '\0');
  std::ifstream(base / "crt0.o").read(header.data(), std::ssize(header));
  if (const auto target = image::AmdTarget::of_file(header))
    processors.insert(target->processor);
  return processors;
}

/// AMD's machine code runs on one processor only, so there is no default that suits every GPU.
image::AmdTarget default_amd_target(const Gcc &gcc, const std::set<std::string> &linkable) {
  if (std::string processor = hsa::default_processor(); !processor.empty())
    return {std::move(processor)};
  if (linkable.contains("gfx90a"))
    return {"gfx90a"};
  note(gcc.command + " can't build for gfx90a, so these flags are for gfx906; give the software "
                     "device `--arch gfx906`");
  return {"gfx906"};
}

/// The generic processor whose code this one runs too; empty if it has none.
std::string family_of(std::string_view processor) {
  constexpr std::pair<const char *, std::string_view> families[] = {
      {"gfx9-generic", "gfx900 gfx902 gfx904 gfx906 gfx909 gfx90c"},
      {"gfx9-4-generic", "gfx942 gfx950"},
      {"gfx10-1-generic", "gfx1010 gfx1011 gfx1012 gfx1013"},
      {"gfx10-3-generic", "gfx1030 gfx1031 gfx1032 gfx1033 gfx1034 gfx1035 gfx1036"},
      {"gfx11-generic", "gfx1100 gfx1101 gfx1102 gfx1103 gfx1150 gfx1151 gfx1152 gfx1153"},
      {"gfx12-generic", "gfx1200 gfx1201"}};
  for (const auto &[family, members] : families)
    if (std::ranges::count(formats::split(members, ' '), processor) != 0)
      return family;
  return {};
}

std::string gcn_flags(const Gcc &gcc, const std::optional<image::AmdTarget> &wanted) {
  const std::set<std::string> linkable = linkable_processors(gcc);
  image::AmdTarget target = wanted ? *wanted : default_amd_target(gcc, linkable);
  if (std::string family = family_of(target.processor);
      !linkable.contains(target.processor) && linkable.contains(family))
    target.processor = std::move(family);
  if (!linkable.contains(target.processor))
    throw Refusal("{} has no device libraries for {}, only for {}: use another GCC, or "
                  "name one of those with --arch",
                  gcc.command, target.processor, fmt::join(linkable, ", "));
  constexpr std::string_view option = " -foffload-options=amdgcn-amdhsa=";
  std::string flags =
      fmt::format("{}-march={}", option, target.processor == "gfx803" ? "fiji" : target.processor);
  // Unless told otherwise, GCC builds for a GPU in any mode, or else with XNACK off.
  if (target.xnack == image::AmdTarget::Mode::on) {
    if (gcc.major_version < 14)
      throw Refusal("{} can't build for XNACK: that takes GCC 14", gcc.command);
    flags += fmt::format("{}-mxnack=on", option);
  }
  return flags;
}

} // namespace

std::string compile_flags(const std::string &compiler, const std::string &kinds,
                          const std::optional<std::string> &architectures, bool for_openacc) {
  const bool is_for_host = formats::lower_case(formats::trim(kinds)) == "host";
  const Vendors vendors = is_for_host ? Vendors{} : Vendors::parse("the kind of GPU", kinds);
  if (is_for_host && architectures)
    throw Refusal("--arch names a GPU, and the kind of device is host");
  const Architectures chosen =
      architectures ? read_architectures(*architectures, vendors) : Architectures{};
  // Wrappers such as mpicc pass `-v` on.
  setenv("LC_ALL", "C", 1);
  const std::string report = output_of({compiler, "-v"});
  refuse_forks(compiler, report);
  if (const auto llvm = identify_llvm(compiler, report)) {
    if (for_openacc)
      throw Refusal("{} is LLVM's, and only GCC offloads OpenACC", compiler);
    return llvm_flags(*llvm, vendors, chosen);
  }
  const Gcc gcc = identify_gcc(compiler, report);
  if (is_for_host)
    throw Refusal("{} is GCC, and only Clang has an x86-64 device", compiler);
  std::vector<std::string_view> targets;
  if (vendors.cuda)
    check_installed(gcc, Vendor::cuda, targets.emplace_back("nvptx-none"));
  if (vendors.hsa)
    check_installed(gcc, Vendor::hsa, targets.emplace_back("amdgcn-amdhsa"));

  // The device's libraries are not linked unless they are named.
  std::string flags =
      fmt::format("{} -foffload={} -foffload-options=-lm{}", for_openacc ? "-fopenacc" : "-fopenmp",
                  fmt::join(targets, ","), gcc.is_fortran ? " -foffload-options=-lgfortran" : "");
  if (vendors.cuda)
    flags += nvptx_flags(gcc, chosen.capability);
  if (vendors.hsa)
    flags += gcn_flags(gcc, chosen.amd);
  // GCC 12's table of offload functions needs text relocations, of which the linker would warn.
  return flags + (gcc.major_version == 12 ? " -Wl,-z,notext" : "") + " -lm";
}

} // namespace gangway::cli

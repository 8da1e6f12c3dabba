#include "cli/flags/llvm_flags.hpp"

#include "cli/environment/installation.hpp"
#include "cli/environment/output.hpp"
#include "cli/environment/refusal.hpp"
#include "cli/environment/subprocess.hpp"
#include "plugin/hal/hsa/system_probe.hpp"
#include "plugin/status/codes.hpp"

#include <fmt/format.h>

#include <cstdlib>
#include <filesystem>

namespace gangway::cli {
namespace {

using Path = std::filesystem::path;

constexpr std::string_view nvptx_linker = " -Xoffload-linker-nvptx64-nvidia-cuda ";

bool is_there(const Path &path) {
  std::error_code unreadable;
  return std::filesystem::exists(path, unreadable);
}

/// A shell splits the flags at blanks, and the compiler splits -Wl at commas.
std::string as_word(const Path &path) {
  if (path.string().find_first_of(" ,:") != std::string::npos ||
      formats::printable(path.string()) != path.string())
    throw Refusal(
        "a flag can't hold '{}': move it to a path without blanks, control characters, ',' or ':'",
        path.string());
  return path;
}

Path libraries_of(const Llvm &llvm) { return (Path(llvm.programs) / "../lib").lexically_normal(); }

/// The folder of libomp and libomptarget.
Path runtime_folder(const Llvm &llvm) {
  const Path base = libraries_of(llvm);
  for (const Path &folder : {base, base / "x86_64-unknown-linux-gnu", Path(base.string() + "64")})
    if (is_there(folder / "libomptarget.so"))
      return folder;
  throw Refusal("{} has no libomptarget in {}: install {}-{}-dev", llvm.command, base.string(),
                llvm.major_version < 21 ? "libomp" : "liboffload", llvm.major_version);
}

/// Whether the compiler's link reaches that folder before any other with a libomp or libomptarget.
bool links_from(const Llvm &llvm, const Path &runtime) {
  const std::string plan = output_of({llvm.command, "-###", "-fopenmp", "-lm"});
  constexpr std::string_view option = "\"-L";
  for (std::size_t end = 0, start = 0; (start = plan.find(option, end)) != std::string::npos;) {
    start += option.size();
    end = plan.find('"', start);
    const Path folder = plan.substr(start, end - start);
    if (std::error_code unreadable;
        is_there(folder / "libomp.so") || is_there(folder / "libomptarget.so"))
      return std::filesystem::equivalent(folder, runtime, unreadable);
  }
  return false;
}

/// Up to 19 there is a device runtime for each processor, and later one for each vendor.
bool has_device_runtime(const Llvm &llvm, Vendor vendor, std::string_view processor) {
  const bool is_amd = vendor == Vendor::hsa;
  const std::string stem = is_amd ? "libomptarget-amdgpu" : "libomptarget-nvptx";
  const Path base = libraries_of(llvm);
  return is_there(base / fmt::format("{}-{}.bc", stem, processor)) ||
         is_there(base / (stem + ".bc")) ||
         is_there(base / (is_amd ? "amdgcn-amd-amdhsa" : "nvptx64-nvidia-cuda") / "libompdevice.a");
}

[[noreturn]] void refuse_processor(const Llvm &llvm, std::string_view processor) {
  throw Refusal("{} has no device runtime for {} in {}: use another release, or name "
                "another GPU with --arch",
                llvm.command, processor, libraries_of(llvm).string());
}

std::uint64_t capability_of_first_gpu(const Llvm &llvm) {
  const Path tool = Path(llvm.programs) / "nvptx-arch";
  const std::string listed = is_there(tool) ? output_of({tool}) : "";
  return parse_capability(listed.substr(0, listed.find('\n'))).value_or(80);
}

/// A cubin runs on its own architecture, and on later ones with the same first digits.
std::string nvidia_processor(const Llvm &llvm, std::optional<std::uint64_t> wanted) {
  const std::uint64_t capability = wanted ? *wanted : capability_of_first_gpu(llvm);
  for (std::uint64_t each = capability; each >= capability / 10 * 10; --each)
    if (std::string name = fmt::format("sm_{}", each); has_device_runtime(llvm, Vendor::cuda, name))
      return name;
  refuse_processor(llvm, fmt::format("sm_{}", capability));
}

image::AmdTarget amd_target(const Llvm &llvm, const std::optional<image::AmdTarget> &wanted) {
  image::AmdTarget target = wanted ? *wanted : image::AmdTarget{hsa::default_processor()};
  if (target.processor.empty())
    target.processor = "gfx90a";
  if (!has_device_runtime(llvm, Vendor::hsa, target.processor))
    refuse_processor(llvm, target.processor);
  return target;
}

/// The flags that lead to the CUDA toolkit, if there is one.
std::optional<std::string> find_toolkit(const Llvm &llvm) {
  std::vector<std::string> command{llvm.command, "-v"};
  std::string flags;
  // Flang has no option for the toolkit's path.
  if (const char *home = std::getenv("CUDA_HOME");
      home != nullptr && *home != 0 && !llvm.is_flang) {
    command.push_back("--cuda-path=" + as_word(home));
    flags = " " + command.back();
    // The script that stands in for ptxas gets the path too, as the variable may be gone by then.
    if (llvm.major_version < 18 || llvm.major_version == 19)
      flags += " -Xcuda-ptxas --toolkit=" + as_word(home);
  }
  if (!output_of(command).contains("Found CUDA installation"))
    return std::nullopt;
  return flags;
}

/// The flags that lead to ROCm's device libraries, if there are any for this processor.
std::optional<std::string> find_rocm_libraries(const Llvm &llvm, const std::string &processor) {
  for (const std::string option :
       {"", "--rocm-device-lib-path=/usr/lib/" GANGWAY_LIBRARY_ARCHITECTURE "/amdgcn/bitcode"}) {
    std::vector<std::string> command{llvm.command, "-###",
                                     "-fopenmp",   "--offload-arch=" + processor,
                                     "-c",         llvm.is_flang ? "-xf95" : "-xc",
                                     "/dev/null"};
    if (!option.empty())
      command.push_back(option);
    if (const std::string plan = output_of(command);
        plan.contains("ocml.bc") && !plan.contains("error: "))
      return option.empty() ? "" : " " + option;
  }
  return std::nullopt;
}

/// `-lineinfo` leaves the PTX in the cubin for the software device, and changes no instruction.
std::string cubin_flags(const Llvm &llvm) {
  // Nothing else makes Flang 19 pass `-lineinfo` on. Its front end warns of that flag, and ignores
  // it.
  if (llvm.is_flang && llvm.major_version < 20)
    return " -gline-directives-only -Wl,--ptxas-arg=-lineinfo";
  // Clang 18 crashes on many programs without LTO, and with it can't be made to run the script.
  if (llvm.major_version == 18)
    return " -Wno-unknown-cuda-version -foffload-lto -Xcuda-ptxas -lineinfo";
  // Clang 16 garbles options for ptxas, and from 20 none reaches the device link. So a script
  // stands in for ptxas. It also saves builds with `-O0 -g`, which LTO would ask ptxas to optimise.
  const std::string toolkit = as_word(Installation::find().plugins / "line-info");
  const std::string programs = fmt::format("-B{}/bin", toolkit);
  if (llvm.major_version < 18)
    return " -Wno-unknown-cuda-version " + programs;
  const std::string link =
      std::string(nvptx_linker) + (llvm.major_version == 19 ? programs : "--cuda-path=" + toolkit);
  // Flang has no LTO for devices, and runs ptxas for each file as well.
  return (llvm.is_flang ? " " + programs : " -Wno-unknown-cuda-version -foffload-lto") + link;
}

/// The flags that make the image the PTX itself, which the driver compiles.
std::string ptx_flags(const Llvm &llvm) {
  if (llvm.is_flang || llvm.major_version < 19 || llvm.major_version == 20)
    throw Refusal("{} finds no CUDA toolkit, and can't build for NVIDIA GPUs without "
                  "one: put its ptxas on the PATH{}",
                  llvm.command, llvm.is_flang ? "" : ", or set CUDA_HOME");
  note(fmt::format("{} finds no CUDA toolkit, so the image will be PTX: device code has no libm, "
                   "and `--stock` can't load it",
                   llvm.command));
  if (llvm.major_version > 20)
    return fmt::format(" -foffload-lto{}--lto-emit-asm", nvptx_linker);
  return fmt::format(" -foffload-lto{0}-c{0}--ptxas-path={1}", nvptx_linker,
                     as_word(Installation::find().plugins / "keep-ptx"));
}

std::string gpu_flags(const Llvm &llvm, const Vendors &vendors, const Architectures &chosen) {
  std::string flags;
  bool has_vendor_libraries = true;
  if (vendors.cuda) {
    flags += " --offload-arch=" + nvidia_processor(llvm, chosen.capability);
    const auto toolkit = find_toolkit(llvm);
    flags += toolkit ? *toolkit + cubin_flags(llvm) : ptx_flags(llvm);
    has_vendor_libraries = toolkit.has_value();
  }
  if (vendors.hsa) {
    const image::AmdTarget target = amd_target(llvm, chosen.amd);
    const auto libraries = find_rocm_libraries(llvm, target.processor);
    flags += " --offload-arch=" + target.name() + libraries.value_or("");
    // Earlier versions have a `printf` of their own, which prints nothing.
    if (llvm.major_version >= 19 && !llvm.is_flang)
      flags += " -include " + as_word(Installation::find().plugins / "amdgpu-printf.h");
    if (!libraries) {
      const std::string lack =
          fmt::format("{} finds no ROCm device libraries for {}", llvm.command, target.processor);
      if (llvm.major_version < 18)
        throw Refusal(lack + ": install rocm-device-libs, or set ROCM_PATH");
      note(lack + ", so device code has no libm");
      has_vendor_libraries = false;
    }
  }
  // The link for AMD is handed options for ptxas too, and would warn of them.
  if (vendors.cuda && vendors.hsa && llvm.major_version == 19 && !llvm.is_flang)
    flags += " -Xoffload-linker-amdgcn-amd-amdhsa -Qunused-arguments";
  // The option that leaves out the vendor's libraries holds for both vendors, and leaves out the
  // device runtime too.
  if (!has_vendor_libraries)
    flags += fmt::format(
        " -nogpulib{} {}", vendors.cuda && !llvm.is_flang ? " --cuda-feature=+ptx78" : "",
        llvm.major_version < 21 ? "-lomptarget.devicertl" : "-Xoffload-linker -lompdevice");
  // At -O0 the device link crashes, or from 20 keeps a call of `vprintf`, which AMD lacks.
  // Functions that were compiled at -O0 stay as they are.
  if (llvm.major_version == 18 || llvm.major_version == 19)
    return flags + " -Wl,--opt-level=O2";
  if (llvm.major_version > 19 && vendors.hsa)
    return flags + " -Wl,--device-compiler=amdgcn-amd-amdhsa=-O2";
  return flags;
}

} // namespace

std::string llvm_flags(const Llvm &llvm, const Vendors &vendors, const Architectures &chosen) {
  if (llvm.major_version < 16)
    throw Refusal("{} is LLVM {}'s, and Gangway needs 16 or later", llvm.command,
                  llvm.major_version);
  const std::string runtime = as_word(runtime_folder(llvm));
  if (!is_there(Path(llvm.programs) / "clang-linker-wrapper"))
    throw Refusal("{} has no clang-linker-wrapper: install clang-tools-{}", llvm.command,
                  llvm.major_version);
  const bool is_for_gpus = vendors.cuda || vendors.hsa;
  if (!is_for_gpus && llvm.is_flang && llvm.major_version <= 22)
    throw Refusal("{} can't link for the x86-64 device: its code there calls the GPUs' "
                  "runtime. Name cuda or hsa",
                  llvm.command);

  // The loader finds neither library by itself. A DT_RUNPATH comes after the LD_LIBRARY_PATH that
  // brings Gangway's libomptarget, and a DT_RPATH would come before it. A needless -L could
  // come before the one by which `gangway-offload.pc` brings Gangway's.
  const std::string flags = fmt::format(
      "{}{} -Wl,--enable-new-dtags,-rpath,{} -lm",
      is_for_gpus ? gpu_flags(llvm, vendors, chosen)
                  : " -fopenmp-targets=x86_64-pc-linux-gnu -Xoffload-linker -latomic -latomic",
      links_from(llvm, runtime) ? "" : " -L" + runtime, runtime);
  // With -c, Clang would warn of each flag that is for the link.
  return llvm.is_flang
             ? "-fopenmp" + flags
             : "-fopenmp --start-no-unused-arguments" + flags + " --end-no-unused-arguments";
}

} // namespace gangway::cli

#include "cli/flags.hpp"

#include "cli/refusal.hpp"
#include "cli/subprocess.hpp"
#include "text/values.hpp"

#include <fmt/format.h>

#include <cstdlib>

namespace gangway::cli {
namespace {

struct Gcc {
  int major_version = 0;
  bool is_fortran = false;
};

std::string_view after(std::string_view text, std::string_view start) {
  const std::size_t position = text.find(start);
  if (position == std::string_view::npos)
    return {};
  text.remove_prefix(position + start.size());
  return text.substr(0, text.find('\n'));
}

/// Through `-v`, which wrappers such as mpicc pass on.
Gcc identify(const std::string &compiler) {
  setenv("LC_ALL", "C", 1);
  const std::string report = output_of({compiler, "-v"});
  if (report.contains("clang version") || report.contains("flang"))
    throw Refusal(fmt::format("{} is LLVM's, and this Gangway serves only GCC", compiler));
  const std::string_view version = after(report, "gcc version ");
  const auto major = text::parse_number(version.substr(0, version.find('.')), 1, 999);
  if (!major)
    throw Refusal(fmt::format("{} is not GCC: `{} -v` shows no version of it", compiler, compiler));
  if (*major < 12)
    throw Refusal(fmt::format("{} is GCC {}, and Gangway needs 12 or later", compiler, *major));

  // Debian's compilers list every target, and skip in silence those that are not installed.
  const std::string found = output_of({compiler, "-print-prog-name=accel/nvptx-none/mkoffload"});
  if (!after(report, "OFFLOAD_TARGET_NAMES=").contains("nvptx-none") || !found.starts_with('/'))
    throw Refusal(
        fmt::format("{} has no offload compiler for NVIDIA GPUs: install gcc-{}-offload-nvptx",
                    compiler, *major));
  const std::string_view driver = after(report, "COLLECT_GCC=");
  return {static_cast<int>(*major), driver.substr(driver.rfind('/') + 1).contains("fortran")};
}

} // namespace

std::string compile_flags(const std::string &compiler, const std::string &vendor,
                          const std::optional<std::string> &architecture) {
  const std::string wanted = text::lower_case(text::trim(vendor));
  if (wanted == "hsa")
    throw Refusal("this Gangway has no back end for hsa");
  if (wanted != "cuda")
    throw Refusal(fmt::format("the kind of device is '{}': expected cuda", vendor));
  const std::string target = text::lower_case(text::trim(architecture.value_or("")));
  if (architecture &&
      (!target.starts_with("sm_") || !text::parse_number(target.substr(3), 30, 129)))
    throw Refusal(fmt::format("--arch is '{}': expected an architecture from sm_30 to sm_129",
                              *architecture));

  const Gcc gcc = identify(compiler);
  // The device's libraries are not linked unless they are named. GCC checks its PTX with any ptxas
  // on the PATH, and a recent one refuses the old architectures that GCC's libraries are built for.
  std::string flags = fmt::format(
      "-fopenmp -foffload=nvptx-none -foffload-options=-lm -foffload-options=-latomic{} "
      "-foffload-options=nvptx-none=-Wa,--no-verify",
      gcc.is_fortran ? " -foffload-options=-lgfortran" : "");
  if (architecture) {
    // The driver compiles PTX for any later GPU, and this is the newest that all releases know.
    const auto capability = text::parse_number(target.substr(3), 30, 129).value_or(0);
    std::uint64_t chosen = 30;
    for (const std::uint64_t known : {35, 53, 70, 75, 80})
      chosen = known <= capability ? known : chosen;
    flags += fmt::format(" -foffload-options=nvptx-none=-march=sm_{}", chosen);
  }
  // GCC 12's table of offload functions needs text relocations, of which the linker would warn.
  return flags + (gcc.major_version == 12 ? " -Wl,-z,notext" : "") + " -lm";
}

} // namespace gangway::cli

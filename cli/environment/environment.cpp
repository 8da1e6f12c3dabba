#include "cli/environment/environment.hpp"

#include "cli/environment/installation.hpp"
#include "cli/environment/refusal.hpp"
#include "formats/environment.hpp"
#include "formats/printable.hpp"
#include "plugin/hal/cuda/system_probe.hpp"
#include "plugin/os/mpi_job.hpp"
#include "plugin/runtime/bypass.hpp"
#include "plugin/runtime/settings.hpp"
#include "simulator/api/cuda.hpp"
#include "simulator/api/hsa_functions.hpp"
#include "simulator/engine/fault_plan.hpp"
#include "simulator/engine/settings.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>

namespace gangway::cli {
namespace {

/// An option, and the variable that it sets if it was given.
struct Binding {
  std::string_view option;
  const char *variable;
  std::optional<std::string> value;
  bool needs_simulation = false;
};

std::vector<Binding> bindings_of(const Options &options) {
  const auto flag = [](bool given) {
    return given ? std::optional<std::string>("1") : std::nullopt;
  };
  std::optional<std::string> faults;
  if (!options.faults.empty())
    faults = fmt::format("{}", fmt::join(options.faults, ","));
  return {{"--require-device", "GANGWAY_REQUIRE_DEVICE", flag(options.require_device)},
          {"--policy", "GANGWAY_POLICY", options.policy},
          {"--log", "GANGWAY_LOG", options.log},
          {"--plain", "GANGWAY_PLAIN", flag(options.plain)},
          {"--overlap-nowait", "GANGWAY_OVERLAP_NOWAIT", flag(options.overlap_nowait)},
          {"--optimize", "GANGWAY_OPTIMIZE", flag(options.optimize)},
          {"--bind", "GANGWAY_BIND", flag(options.bind)},
          {"--summary", "GANGWAY_SUMMARY", flag(options.summary)},
          {"--trace", "GANGWAY_TRACE", options.trace},
          {"--check", "GANGWAY_SIM_CHECK", flag(options.check), true},
          {"--devices", "GANGWAY_SIM_DEVICES", options.devices, true},
          {"--arch", "GANGWAY_SIM_ARCH", options.architectures, true},
          {"--memory", "GANGWAY_SIM_MEMORY", options.memory, true},
          {"--shared-memory", "GANGWAY_SIM_SHARED_MEMORY", flag(options.shared_memory), true},
          {"--apu", "GANGWAY_SIM_APU", flag(options.apu), true},
          {"--no-peer-access", "GANGWAY_SIM_PEER_ACCESS",
           options.no_peer_access ? std::optional<std::string>("0") : std::nullopt, true},
          {"--link", "GANGWAY_SIM_LINK", options.link, true},
          {"--kernel-time", "GANGWAY_SIM_KERNEL_TIME", options.kernel_time, true},
          {"--fault", "GANGWAY_SIM_FAULT", faults, true}};
}

std::string checked_folder(const std::filesystem::path &library) {
  const std::string folder = library.parent_path();
  if (!std::filesystem::exists(library))
    throw Refusal("{} is missing: Gangway's bin and lib folders must stay side by side",
                  library.string());
  if (folder.find_first_of(":;") != std::string::npos)
    throw Refusal("LD_LIBRARY_PATH can't hold {}: move Gangway to a path without ':' or ';'",
                  folder);
  return folder;
}

/// LD_LIBRARY_PATH, with Gangway's folders first. Without `--simulate`, a software driver that is
/// already there stays.
std::string library_path(const Options &options) {
  const Installation installation = Installation::find();
  std::vector<std::string> folders;
  if (!options.stock)
    folders.push_back(checked_folder(installation.plugins / "libgomp-plugin-nvptx.so.1"));
  if (options.simulate && !std::filesystem::exists(installation.simulators))
    throw Refusal("--simulate needs the software drivers, and {} is not there: build "
                  "Gangway with -DGANGWAY_SOFTWARE_DRIVERS=ON",
                  installation.simulators.string());
  if (options.simulated().cuda)
    folders.push_back(checked_folder(installation.cuda_simulator));
  if (options.simulated().hsa)
    folders.push_back(checked_folder(installation.hsa_simulator));

  const char *inherited = std::getenv("LD_LIBRARY_PATH");
  for (std::string_view rest = inherited != nullptr ? inherited : ""; !rest.empty();) {
    const std::string folder(rest.substr(0, rest.find(':')));
    rest.remove_prefix(std::min(folder.size() + 1, rest.size()));
    if (!holds_gangways_plugins(folder) && std::ranges::count(folders, folder) == 0)
      folders.push_back(folder);
  }
  return fmt::format("{}", fmt::join(folders, ":"));
}

/// The interposer comes before any OpenMP runtime, but after the profilers that precede those,
/// which so see the program as their caller.
std::string preloaded_libraries(const Options &options) {
  std::string inherited(formats::variable("LD_PRELOAD"));
  std::ranges::replace(inherited, ' ', ':');
  std::vector<std::string> libraries;
  for (const std::string_view library : formats::split(inherited, ':'))
    if (!library.empty() && !library.ends_with(interposer_name))
      libraries.emplace_back(library);
  if (!options.stock) {
    const std::filesystem::path interposer = Installation::find().plugins / interposer_name;
    const auto runtime = std::ranges::find_if(libraries, [](const std::filesystem::path &library) {
      const std::string name = library.filename();
      return name.starts_with("libgomp") || name.starts_with("libomp") ||
             name.starts_with("libiomp");
    });
    // The variable can't hold a space. A bare name is found through LD_LIBRARY_PATH.
    libraries.insert(runtime,
                     checked_folder(interposer).contains(' ') ? interposer.filename() : interposer);
  }
  return fmt::format("{}", fmt::join(libraries, ":"));
}

/// AddressSanitizer ends a program that has a library preloaded. The interposer tells it not to,
/// but is not asked in a program that has default options of its own.
std::string sanitizer_options() {
  constexpr std::string_view ours = "verify_asan_link_order=0";
  const std::string inherited(formats::variable("ASAN_OPTIONS"));
  return inherited.contains(ours) ? inherited
                                  : std::string(ours) + (inherited.empty() ? "" : ":") + inherited;
}

/// A software driver skips what is meant for the other, so an option for an absent vendor would do
/// nothing.
std::string complaint_about_vendors(const Options &options) {
  const Vendors vendors = options.simulated();
  std::string complaint;
  const auto check = [&](const char *variable, std::string_view item, Vendor vendor) {
    if (complaint.empty() && !(vendor == Vendor::hsa ? vendors.hsa : vendors.cuda))
      complaint = fmt::format("{} has '{}', which needs --simulate {}", variable, item,
                              vendor_name(vendor));
  };
  const std::string architectures = formats::lower_case(options.architectures.value_or(""));
  for (const std::string_view item : formats::split(architectures, ','))
    check("GANGWAY_SIM_ARCH", item, item.starts_with("gfx") ? Vendor::hsa : Vendor::cuda);
  for (const std::string &rules : options.faults)
    for (const std::string_view rule : formats::split(rules, ','))
      check("GANGWAY_SIM_FAULT", rule, simulator::FaultPlan::vendor_of(rule));
  if (complaint.empty() && options.apu && !vendors.hsa)
    complaint = "--apu needs --simulate hsa";
  return complaint;
}

/// What the plugin or a software driver would refuse in the environment; empty if nothing.
std::string complaint_about_environment(const Options &options) {
  if (const auto settings = Settings::from_environment(); !settings && !options.stock)
    return settings.error();
  if (!options.simulate)
    return {};
  const auto settings = simulator::Settings::from_environment();
  if (!settings)
    return settings.error();
  if (std::string complaint = complaint_about_vendors(options); !complaint.empty())
    return complaint;
#define GANGWAY_NAME(name, ...) #name,
  constexpr std::string_view cuda_calls[] = {GANGWAY_SIMULATOR_CUDA_FUNCTIONS(GANGWAY_NAME)};
  constexpr std::string_view hsa_calls[] = {GANGWAY_SIMULATOR_HSA_FALLIBLE(GANGWAY_NAME)};
#undef GANGWAY_NAME
  auto faults = simulator::FaultPlan::parse(settings->faults, Vendor::cuda, cuda_calls);
  if (faults)
    faults = simulator::FaultPlan::parse(settings->faults, Vendor::hsa, hsa_calls);
  return faults ? "" : "GANGWAY_SIM_FAULT: " + faults.error();
}

} // namespace

Vendors Vendors::parse(std::string_view subject, std::string_view list) {
  const std::string lowered = formats::lower_case(list);
  const auto names = formats::split(lowered, ',');
  const auto cuda = std::ranges::count(names, "cuda");
  const auto hsa = std::ranges::count(names, "hsa");
  if (names.empty() || cuda + hsa != std::ssize(names))
    throw Refusal("{} is '{}': expected cuda, hsa or cuda,hsa", subject, list);
  return {cuda != 0, hsa != 0};
}

std::vector<Variable> apply(const Options &options) {
  if (options.stock &&
      (options.plain || options.overlap_nowait || options.optimize || options.require_device ||
       options.policy || options.bind || options.summary || options.trace || options.check))
    throw Refusal("--stock uses the compiler's own runtime, which knows nothing of --plain, "
                  "--overlap-nowait, --optimize, --policy, --require-device, --bind, --summary, "
                  "--trace or --check");

  const std::vector<Binding> bindings = bindings_of(options);
  std::vector<Variable> variables{{"LD_LIBRARY_PATH", library_path(options)},
                                  {"LD_PRELOAD", preloaded_libraries(options)}};
  if (!options.stock)
    variables.push_back({"ASAN_OPTIONS", sanitizer_options()});
  for (const Binding &binding : bindings) {
    if (!binding.value)
      continue;
    if (binding.needs_simulation && !options.simulate)
      throw Refusal("{} describes a software device, and needs --simulate", binding.option);
    if (formats::trim(*binding.value).empty())
      throw Refusal("{} needs a value", binding.option);
    variables.push_back({binding.variable, *binding.value});
  }
  // A fault must find the linker at work, and must not be taken for a bad entry of the cache.
  if (!options.faults.empty() && std::getenv("GANGWAY_CACHE_DIR") == nullptr)
    variables.push_back({"GANGWAY_CACHE_DIR", "off"});
  for (const Variable &variable : variables)
    setenv(variable.name.c_str(), variable.value.c_str(), 1);

  std::string complaint = complaint_about_environment(options);
  for (const Binding &binding : bindings)
    if (binding.value && complaint.starts_with(binding.variable))
      complaint.replace(0, std::string_view(binding.variable).size(),
                        fmt::format("{} ({})", binding.option, binding.variable));
  if (!complaint.empty())
    throw Refusal(complaint);
  return variables;
}

void bind_to_mig_instance() {
  // A process with no rank may be the launcher, whose ranks need the whole list.
  const auto settings = Settings::from_environment();
  const std::vector<std::string> instances = cuda::listed_mig_instances();
  const auto local_rank = settings ? settings->local_rank : std::nullopt;
  if (local_rank && mpi::rank() && !instances.empty())
    setenv(visibility_variable(Vendor::cuda), instances[*local_rank % instances.size()].c_str(), 1);
}

std::string_view variable_of(std::string_view option) {
  const std::vector<Binding> bindings = bindings_of({});
  const auto binding = std::ranges::find(bindings, option, &Binding::option);
  return binding != bindings.end() ? binding->variable : "";
}

std::string as_exports(const std::vector<Variable> &variables) {
  std::string commands;
  for (const Variable &variable : variables)
    commands += fmt::format("export {}={}\n", variable.name, formats::shell_quoted(variable.value));
  return commands;
}

} // namespace gangway::cli

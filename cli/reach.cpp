#include "cli/reach.hpp"

#include "cli/doctor/program_info.hpp"
#include "cli/environment/installation.hpp"
#include "cli/environment/refusal.hpp"
#include "plugin/os/log.hpp"
#include "plugin/runtime/bypass.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>

namespace gangway::cli {
namespace {

bool names_any(const ProgramFile &file, std::initializer_list<std::string_view> symbols) {
  return std::ranges::any_of(symbols, [&](auto symbol) { return file.names_symbol(symbol); });
}

/// A libgomp inside the program calls no interposer, so only its plugins could speak.
void check_own_libgomp(const std::string &path) {
  for (const Problem &problem : ProgramInfo(path, false).problems)
    if (problem.keeps_plugin_out) {
      if (const auto announced = announce_own_runtime(problem.failure); !announced)
        throw Refusal(announced.error());
      return;
    }
}

/// A program without device code runs its regions on the host, if it has any, with no call to a
/// runtime.
void check_device_code(ProgramFile file, const Settings &settings) {
  const std::string path = file.path;
  const bool uses_libomp = std::ranges::any_of(file.needed, [](std::string_view name) {
    return name.starts_with("libomp.so") || name.starts_with("libiomp5.so");
  });
  const bool may_load_more = file.names_symbol("dlopen");
  const Loader loader(std::move(file));
  bool may_start_another = false;
  for (const Loader::Object &object : loader.objects()) {
    if (object.name.ends_with(interposer_name) || object.file.soname == "libc.so.6")
      continue;
    if (has_gcc_regions(object.file) ||
        (object.file.names_symbol("__tgt_register_lib") && !is_omptarget(object)))
      return;
    may_start_another |=
        names_any(object.file, {"dlopen", "execv", "execve", "execvp", "execl", "execlp",
                                "posix_spawn", "posix_spawnp", "system"});
  }
  if (uses_libomp) {
    const Failure failure = Failure::found(
        Cause::wrong_image,
        path + " was built with no offload flag, so its regions run on the host",
        "build it with the flags that `gangway flags clang cuda` or `gangway flags clang hsa` "
        "prints");
    if (!may_load_more)
      throw Refusal(explain(
          fmt::format("{}, and the program has no device code", settings.host_forbidden_by()),
          failure));
    log(LogLevel::warn, explain("only libraries that the program opens can use a device", failure));
  } else if (settings.check && !may_start_another) {
    log(LogLevel::warn, path + " has no target regions, so --check has nothing to check");
  }
}

bool is_launcher(const std::filesystem::path &path) {
  constexpr std::string_view names[] = {"mpirun",  "mpiexec", "srun", "aprun",   "jsrun",  "env",
                                        "timeout", "time",    "nice", "numactl", "taskset"};
  return std::ranges::count(names, path.stem().native()) != 0;
}

/// The first program among the words that is no launcher. Empty if a script comes first.
std::optional<ProgramFile> find_program(const std::vector<std::string> &command) {
  for (const std::string &word : command) {
    const std::string path = path_of_program(word);
    if (is_launcher(word) || (&word != &command.front() && access(path.c_str(), X_OK) != 0))
      continue;
    if (std::error_code unreadable; std::filesystem::is_directory(path, unreadable))
      continue;
    auto file = ProgramFile::read(path);
    return file ? std::optional(std::move(*file)) : std::nullopt;
  }
  return std::nullopt;
}

} // namespace

void check_reach(const std::vector<std::string> &command) {
  std::optional<ProgramFile> file = find_program(command);
  if (!file)
    return;
  const Settings settings = Settings::from_environment().value_or(Settings{});
  set_log_level(settings.log);
  if (has_gcc_regions(*file) && std::ranges::none_of(file->needed, [](std::string_view name) {
        return name.starts_with("libgomp");
      }))
    check_own_libgomp(file->path);
  else if (settings.require_device)
    check_device_code(std::move(*file), settings);
}

} // namespace gangway::cli

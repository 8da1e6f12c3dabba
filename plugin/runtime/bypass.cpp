#include "plugin/runtime/bypass.hpp"

#include "plugin/os/log.hpp"
#include "plugin/process/fatal.hpp"
#include "plugin/runtime/device_report.hpp"

#include <dlfcn.h>
#include <fmt/core.h>
#include <link.h>

#include <climits>
#include <span>

namespace gangway {
namespace {

/// The loaded object that holds an address. The result also serves as its handle.
link_map *object_at(const void *address) {
  Dl_info symbol;
  link_map *object = nullptr;
  dladdr1(address, &symbol, reinterpret_cast<void **>(&object), RTLD_DL_LINKMAP);
  return object;
}

/// The folders in which an object's libraries are sought, but for those in the loader's cache.
std::vector<std::filesystem::path> search_path_of(link_map *object) {
  Dl_serinfo size{};
  dlinfo(object, RTLD_DI_SERINFOSIZE, &size);
  std::vector<Dl_serinfo> room(size.dls_size / sizeof size + 1, size);
  dlinfo(object, RTLD_DI_SERINFO, room.data());
  std::vector<std::filesystem::path> folders;
  for (const Dl_serpath &folder : std::span(&room.front().dls_serpath[0], size.dls_cnt))
    folders.emplace_back(folder.dls_name);
  return folders;
}

} // namespace

formats::Parsed<void> announce_own_runtime(const Failure &reason) {
  const Settings settings = GANGWAY_TRY(Settings::from_environment());
  if (settings.require_device)
    return std::unexpected(explain(
        fmt::format("{}, and Gangway does not serve this program", settings.host_forbidden_by()),
        reason));
  set_log_level(settings.log);
  if (!is_left_to_own_runtime.exchange(true) && !settings.offload_is_disabled)
    log(LogLevel::warn,
        explain("the program runs on its own runtime, where no option of Gangway's applies",
                reason));
  return {};
}

void leave_to_own_runtime(const Failure &reason, ExitMode exit_mode) {
  if (const auto announced = announce_own_runtime(reason); !announced)
    fatal_exit(exit_mode, announced.error());
}

void check_device_number(std::int64_t number, bool is_default, int devices,
                         const Settings &settings, ExitMode exit_mode) {
  static std::atomic<bool> has_warned;
  const bool is_from_variable = is_default && settings.default_device == number;
  if (number == devices && !is_from_variable)
    return;
  if (!settings.require_device && (settings.offload_is_mandatory || has_warned.exchange(true)))
    return;
  const Failure failure = Failure::found(
      Cause::other,
      fmt::format("{} {}, and the last device is {}",
                  is_from_variable ? "OMP_DEFAULT_DEVICE is" : "the program asks for device",
                  number, devices - 1),
      "devices are numbered from 0; for one GPU for each MPI rank, use `gangway run --bind`");
  if (settings.require_device)
    fatal_exit(exit_mode, explain(fmt::format("{}, and there is no device {}",
                                              settings.host_forbidden_by(), number),
                                  failure));
  const std::string report =
      explain(fmt::format("running on the host: there is no device {}", number), failure);
  remember_fallback(report);
  log(LogLevel::warn, report);
}

void check_offload_is_enabled(const Settings &settings, ExitMode exit_mode) {
  if (settings.require_device && settings.offload_is_disabled)
    fatal_exit(
        exit_mode,
        explain(fmt::format("{}, and there is no device", settings.host_forbidden_by()),
                Failure::found(Cause::other, "OMP_TARGET_OFFLOAD is 'disabled'", "unset it")));
}

std::filesystem::path file_holding(const void *address) {
  const link_map *const object = object_at(address);
  return object != nullptr && *object->l_name != '\0' ? object->l_name : program_invocation_name;
}

std::filesystem::path own_plugin_folder() {
  // Unlike the object's name, this holds after a `chdir`.
  char folder[PATH_MAX] = "";
  dlinfo(object_at(&is_left_to_own_runtime), RTLD_DI_ORIGIN, folder);
  return std::filesystem::path(folder) / "gangway";
}

bool holds_gangways_plugins(const std::filesystem::path &folder) {
  std::error_code unreadable;
  return std::filesystem::canonical(folder, unreadable).filename() == "gangway" &&
         std::filesystem::exists(folder / ".." / "libgangway.so", unreadable);
}

void *open_stock_library(const std::string &name, const void *client, const void *neighbour) {
  std::vector<std::filesystem::path> folders = search_path_of(object_at(client));
  if (neighbour != nullptr)
    folders.push_back(file_holding(neighbour).parent_path());
  for (const std::filesystem::path &folder : folders)
    if (std::error_code unreadable;
        std::filesystem::exists(folder / name, unreadable) && !holds_gangways_plugins(folder))
      return dlopen((folder / name).c_str(), RTLD_LAZY);
  return nullptr;
}

} // namespace gangway

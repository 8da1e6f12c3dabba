#include "cli/program/linking.hpp"

#include "cli/environment/installation.hpp"
#include "cli/environment/refusal.hpp"
#include "plugin/runtime/bypass.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace gangway::cli {
namespace {

constexpr std::string_view linked_plugins = "libgangway-offload.so";
constexpr std::string_view linked_omptarget = "libgangway-omptarget.so";

bool needs(const Loader::Object &object, std::string_view name) {
  return std::ranges::count(object.file.needed, name) != 0;
}

std::string obstacle_in(const Loader &loader) {
  if (!loader.failures().empty())
    return loader.failures().front();
  // The first libomptarget gets the calls.
  if (const auto runtime = std::ranges::find_if(loader.objects(), is_omptarget);
      runtime != loader.objects().end() && !is_ours(*runtime))
    return fmt::format("{}; link {} with {}", runtime->route(), loader.objects().front().file.path,
                       (Installation::find().plugins / linked_omptarget).string());
  for (const char *name : {"libgomp-plugin-nvptx.so.1", "libgomp-plugin-gcn.so.1"})
    if (const Loader::Object *plugin = loader.loaded(name); plugin != nullptr && !is_ours(*plugin))
      return plugin->route();
  return {};
}

} // namespace

bool is_ours(const Loader::Object &plugin) { return needs(plugin, "libgangway.so"); }

bool is_omptarget(const Loader::Object &object) {
  return object.file.soname.starts_with("libomptarget.so") ||
         object.file.soname == linked_omptarget;
}

Linking Linking::of(const std::string &path) {
  auto file = ProgramFile::read(path);
  if (!file)
    return {};
  const Loader loader(std::move(*file), holds_gangways_plugins);
  for (const Loader::Object &object : loader.objects())
    if (needs(object, linked_plugins) || needs(object, linked_omptarget))
      return {object.file.path, obstacle_in(loader)};
  return {};
}

void Linking::check_stock() const {
  if (!linked_file.empty() && obstacle.empty())
    throw Refusal("{} is linked with Gangway, which --stock can't undo: link it "
                  "without Gangway::offload or gangway-offload.pc",
                  linked_file);
}

std::string Linking::as_text() const {
  if (linked_file.empty())
    return {};
  return obstacle.empty()
             ? "  linked:   with Gangway, which it loads without `gangway run` too\n"
             : fmt::format("  linked:   with Gangway, but without `gangway run` {}\n", obstacle);
}

} // namespace gangway::cli

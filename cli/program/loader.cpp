#include "cli/program/loader.hpp"

#include "formats/bytes.hpp"
#include "formats/values.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <sstream>

namespace gangway::cli {
namespace {

/// Splits a list as the loader does: nothing is trimmed, and an empty part stands for the current
/// folder.
std::vector<std::string> parts_of(std::string_view list, std::string_view separators) {
  std::vector<std::string> parts;
  for (std::size_t start = 0; !list.empty() && start <= list.size();) {
    const std::size_t end = std::min(list.find_first_of(separators, start), list.size());
    parts.emplace_back(list.substr(start, end - start));
    start = end + 1;
  }
  return parts;
}

std::string_view variable(const char *name) {
  const char *value = std::getenv(name);
  return value != nullptr ? value : "";
}

std::string with_origin(std::string path, const Loader::Object *object) {
  if (object == nullptr || !path.contains('$'))
    return path;
  // The loader follows symbolic links to the program, but not those to a library.
  std::error_code unreadable;
  const std::filesystem::path file = object->parent == nullptr
                                         ? std::filesystem::canonical(object->file.path, unreadable)
                                         : std::filesystem::absolute(object->file.path, unreadable);
  const std::string origin = file.parent_path();
  for (const std::string_view token : {"${ORIGIN}", "$ORIGIN"})
    for (std::size_t place = 0; (place = path.find(token, place)) != std::string::npos;
         place += origin.size())
      path.replace(place, token.size(), origin);
  return path;
}

/// The cache is a 48-byte header with the count at 20, and then entries whose strings are offsets
/// from that header. An older format may come before it.
std::vector<std::string> paths_in_cache(std::string_view cache, std::string_view name) {
  struct Entry {
    std::uint32_t flags, name, path, unused;
    std::uint64_t hardware_capabilities;
  };
  constexpr std::size_t header_size = 48;
  cache.remove_prefix(std::min(cache.find("glibc-ld.so.cache1.1"), cache.size()));
  if (cache.size() < header_size)
    return {};
  auto count = formats::read<std::uint32_t>(cache, 20);
  std::vector<std::string> paths;
  for (std::size_t offset = header_size; count > 0 && offset + sizeof(Entry) <= cache.size();
       offset += sizeof(Entry), --count) {
    const auto entry = formats::read<Entry>(cache, offset);
    if (entry.hardware_capabilities == 0 && formats::string_at(cache, entry.name) == name)
      paths.emplace_back(formats::string_at(cache, entry.path));
  }
  return paths;
}

} // namespace

Loader::Loader() : library_path_(parts_of(variable("LD_LIBRARY_PATH"), ":;")) {
  std::ostringstream bytes;
  bytes << std::ifstream("/etc/ld.so.cache", std::ios::binary).rdbuf();
  cache_ = bytes.str();
}

Loader::Loader(ProgramFile program, bool (*is_left_out)(const std::filesystem::path &)) : Loader() {
  if (is_left_out != nullptr)
    std::erase_if(library_path_, is_left_out);
  has_program_ = true;
  const Object *first = &objects_.emplace_back(std::move(program));
  // The dynamic loader is in the process from the start, and answers to its name from then on.
  if (const std::string_view interpreter = first->file.interpreter; !interpreter.empty())
    if (const auto added = add(interpreter, first); !added)
      failures_.push_back(added.error());
  // The loader complains of a missing preloaded library, and goes on.
  for (const std::string &name : parts_of(variable("LD_PRELOAD"), ": "))
    if (const std::size_t before = objects_.size();
        !name.empty() && add(name, first) && objects_.size() > before)
      objects_.back().found_through = "LD_PRELOAD";
  add_needed();
}

std::vector<Loader::Candidate> Loader::candidates(std::string_view name,
                                                  const Object *caller) const {
  if (name.contains('/'))
    return {{with_origin(std::string(name), caller), "its path"}};
  std::vector<Candidate> found;
  const auto look_in = [&](const std::vector<std::string> &folders, const Object *owner,
                           const std::string &through) {
    for (const std::string &folder : folders)
      found.push_back(
          {fmt::format("{}/{}", folder.empty() ? "." : with_origin(folder, owner), name), through});
  };
  if (caller != nullptr && !caller->file.runpath)
    for (const Object *owner = caller; owner != nullptr; owner = owner->parent)
      look_in(parts_of(owner->file.rpath.value_or(""), ":"), owner,
              "the DT_RPATH of " + owner->file.path);
  look_in(library_path_, has_program_ ? &objects_.front() : nullptr, "LD_LIBRARY_PATH");
  if (caller != nullptr)
    look_in(parts_of(caller->file.runpath.value_or(""), ":"), caller,
            "the DT_RUNPATH of " + caller->file.path);
  for (std::string &path : paths_in_cache(cache_, name))
    found.push_back({std::move(path), "the loader's cache"});
  look_in({std::string("/lib/") + GANGWAY_LIBRARY_ARCHITECTURE,
           std::string("/usr/lib/") + GANGWAY_LIBRARY_ARCHITECTURE, "/lib64", "/usr/lib64", "/lib",
           "/usr/lib"},
          nullptr, "the system's folders");
  return found;
}

const Loader::Object *Loader::loaded(std::string_view name) const {
  const auto object = std::ranges::find_if(
      objects_, [&](const Object &each) { return each.name == name || each.file.soname == name; });
  return object != objects_.end() ? &*object : nullptr;
}

std::expected<const Loader::Object *, std::string> Loader::add(std::string_view name,
                                                               const Object *caller) {
  if (const Object *object = loaded(name))
    return object;
  for (Candidate &candidate : candidates(name, caller)) {
    auto file = ProgramFile::read(candidate.path);
    if (!file && !file.error().is_passed_over)
      return std::unexpected(
          fmt::format("{} can't be loaded: {}", candidate.path, file.error().why));
    if (!file)
      continue;
    for (const Object &object : objects_)
      if (std::error_code unreadable;
          std::filesystem::equivalent(object.file.path, candidate.path, unreadable))
        return &object;
    return &objects_.emplace_back(std::move(*file), std::string(name), caller,
                                  std::move(candidate.through));
  }
  return std::unexpected(
      caller != nullptr ? fmt::format("{} needs {}, which is not found", caller->file.path, name)
                        : fmt::format("{} is not found", name));
}

void Loader::add_needed() {
  for (; completed_ < objects_.size(); ++completed_)
    for (const std::string_view name : objects_[completed_].file.needed)
      if (const auto added = add(name, &objects_[completed_]); !added)
        failures_.push_back(added.error());
}

std::expected<const Loader::Object *, std::string> Loader::open(std::string_view name,
                                                                const Object *caller) {
  auto object = add(name, caller);
  add_needed();
  return object;
}

std::string path_of_program(const std::string &name) {
  if (!name.contains('/'))
    for (const std::string_view folder : formats::split(variable("PATH"), ':')) {
      const std::filesystem::path candidate = std::filesystem::path(folder) / name;
      if (std::error_code unreadable; std::filesystem::is_regular_file(candidate, unreadable) &&
                                      access(candidate.c_str(), X_OK) == 0)
        return candidate;
    }
  return name;
}

} // namespace gangway::cli

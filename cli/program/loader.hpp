/// Works out which files glibc's dynamic loader would load, under this process's environment, by
/// reading them. Folders with $LIB or $PLATFORM, and glibc-hwcaps variants, are not looked at.
#pragma once

#include "cli/program/program_file.hpp"

#include <deque>
#include <filesystem>

namespace gangway::cli {

/// Owns the files that it finds, whose objects keep their addresses. For one thread.
class Loader {
public:
  struct Object {
    ProgramFile file;
    /// The name that it was asked for by, and the object that asked; null for the program.
    std::string name;
    const Object *parent = nullptr;
    /// What led the loader to the file, such as "LD_LIBRARY_PATH" or "the DT_RPATH of ./solver".
    std::string found_through;

    std::string route() const { return found_through + " leads to " + file.path; }
  };

  /// Makes a loader with no program, on which only `open` is of use.
  Loader();
  /// Adds the program, LD_PRELOAD, and all that they need. Folders for which `is_left_out` holds
  /// are taken to be absent from LD_LIBRARY_PATH.
  explicit Loader(ProgramFile program,
                  bool (*is_left_out)(const std::filesystem::path &) = nullptr);

  /// Finds a library as `dlopen` would from that object, or from none. It adds what the library
  /// needs. A failure is a sentence.
  std::expected<const Object *, std::string> open(std::string_view name, const Object *caller);
  /// The object that answers to this name; null if none does.
  const Object *loaded(std::string_view name) const;

  /// The objects in the order of loading, the program first.
  const std::deque<Object> &objects() const { return objects_; }
  /// A sentence for each needed library that is missing or damaged.
  const std::vector<std::string> &failures() const { return failures_; }

private:
  struct Candidate {
    std::string path;
    std::string through;
  };
  std::vector<Candidate> candidates(std::string_view name, const Object *caller) const;
  std::expected<const Object *, std::string> add(std::string_view name, const Object *caller);
  void add_needed();

  std::string cache_;
  std::vector<std::string> library_path_;
  bool has_program_ = false;
  std::deque<Object> objects_;
  std::size_t completed_ = 0;
  std::vector<std::string> failures_;
};

/// The file that `gangway run` would start: a name without a slash is looked for on PATH. If it is
/// not there, the name itself.
std::string path_of_program(const std::string &name);

} // namespace gangway::cli

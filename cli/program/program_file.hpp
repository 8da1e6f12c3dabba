/// An executable or a shared library, read as data: nothing of it is loaded or run.
#pragma once

#include <cstdint>
#include <expected>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace gangway::cli {

/// Owns a mapping of the file, into which its views point. Threads may share it.
class ProgramFile {
public:
  static constexpr std::size_t most_segments = 256;
  static constexpr std::size_t most_needed_libraries = 16384;

  struct Unreadable {
    /// A clause such as "it is cut short".
    std::string why;
    /// The dynamic loader would pass over it: it is absent, or for another kind of processor.
    bool is_passed_over = false;
  };
  static std::expected<ProgramFile, Unreadable> read(const std::string &path);

  struct Segment {
    std::uint64_t address;
    std::string_view bytes;
    std::uint32_t flags;
  };

  std::string path;
  std::size_t size = 0;
  bool is_position_independent = false;
  std::vector<Segment> segments;
  /// The sections' sizes by name; empty if the section headers were stripped.
  std::map<std::string_view, std::uint64_t> sections;
  std::string_view interpreter;
  std::string_view soname;
  std::vector<std::string_view> needed;
  /// DT_RPATH is left out where there is a DT_RUNPATH, since the loader then ignores it.
  std::optional<std::string_view> rpath;
  std::optional<std::string_view> runpath;

  /// The bytes from an address to the end of its segment; empty outside the segments.
  std::string_view at(std::uint64_t address) const;
  /// Whether it imports or exports a symbol of this name.
  bool names_symbol(std::string_view name) const;
  bool contains(std::string_view bytes) const;
  /// The pointers that the loader will write, for a load address of 0, by their places.
  std::map<std::uint64_t, std::uint64_t> relative_relocations() const;

private:
  class Reader;
  /// These two functions throw Unreadable.
  void read_headers(std::string_view bytes);
  void read_dynamic(std::string_view table, Reader &file);

  std::shared_ptr<char> mapping_;
  std::string_view names_;
  std::string_view relocations_;
};

} // namespace gangway::cli

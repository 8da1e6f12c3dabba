#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <string>

namespace gangway {

/// Linked device code, kept on disk between runs. Nothing that goes wrong here is an error: it only
/// costs the time of linking. Any number of threads and processes, on any hosts, may share a
/// folder. docs/internals/fast-path.md has the format.
class ImageCache {
public:
  using Key = std::array<std::uint64_t, 2>;

  static constexpr std::uint64_t default_limit = 256 << 20;

  /// The entries go in a folder of the user's own inside `place`. With no place, nothing is kept.
  explicit ImageCache(const std::string &place, std::uint64_t limit = default_limit);

  /// The parts must be all that the image depends on.
  static Key key_of(std::span<const std::string_view> parts);

  bool is_on() const { return !folder_.empty(); }
  std::optional<std::string> find(const Key &key) const;
  /// Replaces an entry with that key, and removes the least recently used beyond the limit.
  void keep(const Key &key, std::string_view image) const;

private:
  std::string folder_;
  std::uint64_t limit_;
};

} // namespace gangway

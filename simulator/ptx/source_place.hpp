#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <string>

namespace gangway::simulator::ptx {

struct SourcePlace {
  /// The file's name, which many places share, or null if it is not known.
  std::shared_ptr<const std::string> file;
  std::uint64_t line = 0;
};

/// The source place from each of these PTX lines on, for a text that has lost its `.loc`.
using SourceLines = std::map<int, SourcePlace>;

} // namespace gangway::simulator::ptx

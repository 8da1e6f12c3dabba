#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <string>

namespace gangway::simulator::ptx {

struct SourcePlace {
  /// Null if it is not known. Many places share one.
  std::shared_ptr<const std::string> file;
  std::uint64_t line = 0;
};

/// For a text that has lost its `.loc`: the source from each of these lines on.
using SourceLines = std::map<int, SourcePlace>;

} // namespace gangway::simulator::ptx

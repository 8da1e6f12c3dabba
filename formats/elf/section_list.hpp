#pragma once

#include <cstdint>
#include <expected>
#include <string>
#include <vector>

namespace gangway::formats::elf {

struct Section {
  std::string name;
  std::uint64_t address = 0; ///< before the load bias
  std::uint64_t size = 0;
};

/// Lists the sections of a 64-bit ELF file on disk. It reads only the headers, and closes the file.
/// A failure is a clause such as "it is cut short". Thread-safe.
std::expected<std::vector<Section>, std::string> read_sections(const std::string &path);

} // namespace gangway::formats::elf

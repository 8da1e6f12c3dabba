#pragma once

#include <cstdint>
#include <expected>
#include <string>
#include <vector>

namespace gangway::image {

struct Section {
  std::string name;
  std::uint64_t address = 0; ///< before the load bias
  std::uint64_t size = 0;
};

/// The sections of a 64-bit ELF file; only its headers are read. Written against <elf.h> because a
/// plugin should bring no more libraries into the process than it must. A failure is a clause such
/// as "it is cut short".
std::expected<std::vector<Section>, std::string> read_sections(const std::string &path);

} // namespace gangway::image

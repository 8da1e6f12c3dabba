#pragma once

#include "simulator/gcn/disassembler.hpp"
#include "simulator/gcn/instruction.hpp"

#include <map>
#include <vector>

namespace gangway::simulator::gcn {

/// The code of one image, decoded as it is first run. Not thread-safe.
class CodeCache {
public:
  /// `code` is the image's executable part, which lies at `start` on the device. `functions` has
  /// names by address.
  CodeCache(std::string processor, Disassembler disassembler, std::uint64_t start,
            std::span<const std::byte> code, std::map<std::uint64_t, std::string> functions)
      : processor_(std::move(processor)), disassembler_(std::move(disassembler)), start_(start),
        code_(code), functions_(std::move(functions)) {}

private:
  std::string processor_;
  Disassembler disassembler_;
  std::uint64_t start_;
  std::span<const std::byte> code_;
  std::map<std::uint64_t, std::string> functions_;
};

} // namespace gangway::simulator::gcn

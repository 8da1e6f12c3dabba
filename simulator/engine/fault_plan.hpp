#pragma once

#include "formats/values.hpp"
#include "plugin/status/codes.hpp"

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

namespace gangway::simulator {

/// Which driver calls are made to fail, from a comma-separated list of CALL:CODE[:NTH]. Without
/// NTH every such call fails. Immutable once parsed.
class FaultPlan {
public:
  /// `calls` are the driver's exported names; a version suffix such as `_v2` may be left out.
  /// Rules for the other vendor's calls are skipped.
  static formats::Parsed<FaultPlan> parse(std::string_view list, Vendor vendor,
                                          std::span<const std::string_view> calls);

  /// Whose call a rule names: HSA's if it starts with `hsa`, and otherwise CUDA's.
  static Vendor vendor_of(std::string_view rule);

  /// The code for this occurrence, counted from 1, of the call with this index in `calls`.
  std::optional<int> code_for(std::size_t call, std::uint64_t occurrence) const;

private:
  struct Rule {
    std::size_t call;
    int code;
    std::uint64_t occurrence; ///< 0 for all
  };
  std::vector<Rule> rules_;
};

} // namespace gangway::simulator

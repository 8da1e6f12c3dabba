#pragma once

#include "formats/values.hpp"
#include "plugin/status/failure.hpp"

#include <vector>

namespace gangway {

/// The user's changes to the policy: a comma-separated list of `[step:]CODE=verdict`, in which the
/// first rule that fits decides. Immutable once parsed.
class Overrides {
public:
  /// Refuses a rule that could give a wrong answer, and says why.
  static formats::Parsed<Overrides> parse(std::string_view list);

  std::optional<Verdict> find(const Failure &failure, Step step) const;

  struct Rule {
    Step first_step = Step::start;
    Step last_step = Step::close;
    std::optional<Vendor> vendor;     ///< empty for a bare number
    std::optional<std::int64_t> code; ///< empty for `*`
    Verdict verdict = Verdict::fatal;
  };

private:
  std::vector<Rule> rules_;
};

} // namespace gangway

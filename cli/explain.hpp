/// `gangway explain`: what the tables and the policy say about a code. Pure functions.
#pragma once

#include "plugin/policy/overrides.hpp"

namespace gangway::cli {

/// A step's verdict on a system with a GPU, while the host can take over, and what changes it.
struct StepVerdict {
  Step step;
  Verdict verdict;
  std::optional<Verdict> after_retry;
  std::optional<Verdict> without_gpu;
};

struct Explanation {
  Vendor vendor;
  const Code *code;
  /// Empty for NVRTC and NCCL, which Gangway never calls.
  std::vector<StepVerdict> steps;
  /// What gangway_check does: for any call, and for the one that starts the driver.
  std::string_view check;
  std::string_view check_at_start;
};

/// One explanation for each vendor that has such a number or name. Throws Refusal if none has.
std::vector<Explanation> explain_code(const std::optional<std::string> &vendor,
                                      std::string_view code, const Overrides &overrides);

std::string as_text(const std::vector<Explanation> &explanations);

/// The text of docs/codes.md.
std::string page_of_codes();

} // namespace gangway::cli

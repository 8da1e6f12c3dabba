// "Never a wrong answer", for every code at every step, whatever the user's overrides say.
#include "plugin/policy/policy.hpp"

#include <fmt/format.h>
#include <gtest/gtest.h>

namespace gangway {
namespace {

/// Null if the verdict is safe.
const char *breach(const Failure &failure, const ErrorContext &at, Verdict verdict) {
  if (failure.cause == Cause::success)
    return verdict == Verdict::proceed ? nullptr : "success is treated as a failure";
  if (verdict == Verdict::fatal)
    return nullptr;
  if (failure.cause == Cause::kernel_fault && at.step >= Step::load)
    return "the program goes on with a lost context";
  switch (verdict) {
  case Verdict::proceed:
    return at.optional || at.step == Step::close ||
                   (at.answer_expected && failure.cause == Cause::not_an_error)
               ? nullptr
               : "the program goes on without work that it needs";
  case Verdict::retry:
    if (at.step == Step::launch)
      return at.can_shrink && (failure.cause == Cause::launch_too_large ||
                               failure.cause == Cause::out_of_memory)
                 ? nullptr
                 : "a kernel that may have started is launched again";
    if (at.step > Step::allocate)
      return "work that may have been done is repeated";
    return at.retried ? "the retries never end" : nullptr;
  default:
    return at.host_can_take_over && at.step <= Step::load
               ? nullptr
               : "work moves to the host, which may lack the current data";
  }
}

std::vector<Failure> every_failure() {
  std::vector<Failure> failures;
  for (const Vendor vendor : all_vendors) {
    for (const Code &code : codes(vendor))
      failures.push_back(Failure::from_code(vendor, code.number, code.name));
    for (const std::int64_t unknown : {-1, 12345, 0x7fffffff})
      failures.push_back(Failure::from_code(vendor, unknown, std::to_string(unknown)));
  }
  for (int cause = 0; cause <= static_cast<int>(Cause::other); ++cause)
    failures.push_back(Failure::found(static_cast<Cause>(cause), "*", ""));
  return failures;
}

/// Under every context. Empty if all verdicts are safe.
std::string first_breach(const Failure &failure, Step step, const Overrides &overrides) {
  for (unsigned bits = 0; bits < 256; ++bits) {
    const ErrorContext at{step,
                          (bits & 1) != 0,
                          (bits & 2) != 0,
                          (bits & 4) != 0,
                          (bits & 8) != 0,
                          (bits & 16) != 0,
                          (bits & 32) != 0,
                          (bits & 64) != 0,
                          (bits & 128) != 0};
    if (const char *reason = breach(failure, at, decide(failure, at, overrides)))
      return fmt::format("{} at {}, context {:#b}: {}", failure.what,
                         step_names[static_cast<int>(step)], bits, reason);
  }
  return {};
}

/// The rules for `code` that the parser accepts, with and without a step.
std::vector<std::pair<std::string, Overrides>> accepted_rules(std::string_view code) {
  std::vector<std::pair<std::string, Overrides>> rules;
  const auto offer = [&](const std::string &rule) {
    if (const auto overrides = Overrides::parse(rule))
      rules.emplace_back(rule, *overrides);
  };
  for (const std::string_view verdict : verdict_names) {
    offer(fmt::format("{}={}", code, verdict));
    for (const std::string_view step : step_names)
      offer(fmt::format("{}:{}={}", step, code, verdict));
  }
  return rules;
}

/// A list of rules acts as the first that fits, so single rules cover all lists. Returns the number
/// of pairs of rule and step that apply to the failure.
int check_rules(const Failure &failure,
                const std::vector<std::pair<std::string, Overrides>> &rules) {
  int applied = 0;
  for (const auto &[rule, overrides] : rules)
    for (std::size_t index = 0; index < step_names.size(); ++index)
      if (const auto step = static_cast<Step>(index); overrides.find(failure, step)) {
        ++applied;
        EXPECT_EQ(first_breach(failure, step, overrides), "") << "under " << rule;
      }
  return applied;
}

TEST(RuleOne, HoldsForEveryCodeAtEveryStep) {
  for (const Failure &failure : every_failure())
    for (std::size_t step = 0; step < step_names.size(); ++step)
      EXPECT_EQ(first_breach(failure, static_cast<Step>(step), {}), "");
}

TEST(RuleOne, HoldsUnderEveryRuleForAllCodes) {
  const auto rules = accepted_rules("*");
  for (const Failure &failure : every_failure())
    EXPECT_GT(check_rules(failure, rules), 20) << failure.what;
}

TEST(RuleOne, HoldsUnderEveryRuleForOneCode) {
  for (const Failure &failure : every_failure()) {
    if (failure.code.value_or(0) <= 0)
      continue;
    EXPECT_GT(check_rules(failure, accepted_rules(std::to_string(failure.code.value_or(0)))), 10)
        << failure.what;
    check_rules(failure, accepted_rules(failure.what));
  }
}

} // namespace
} // namespace gangway

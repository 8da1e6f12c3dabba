#include "plugin/policy/overrides.hpp"

#include <fmt/format.h>

namespace gangway {
namespace {

using Rule = Overrides::Rule;

/// Sets the rule's code, and returns its cause: `other` for `*` and for unknown numbers.
formats::Parsed<Cause> parse_code(std::string_view word, Rule &rule) {
  if (word == "*")
    return Cause::other;
  const auto number = formats::parse_number(word, 0, 0xffffffff);
  std::vector<std::pair<Vendor, const Code *>> matches;
  for (const Vendor vendor : {Vendor::cuda, Vendor::hsa})
    if (const Code *code = number ? find_code(vendor, static_cast<std::int64_t>(*number))
                                  : find_code(vendor, word))
      matches.emplace_back(vendor, code);
  if (number) {
    rule.code = *number;
  } else if (matches.size() == 1) {
    rule.vendor = matches[0].first;
    rule.code = matches[0].second->number;
  } else if (matches.empty()) {
    return std::unexpected(fmt::format("'{}' is no code of the CUDA driver or of HSA", word));
  } else {
    return std::unexpected(
        fmt::format("write {} or {} in full", matches[0].second->name, matches[1].second->name));
  }
  return matches.empty() ? Cause::other : matches[0].second->cause;
}

/// Whether the code arises while the host holds all data, so that a rule for it needs no step.
bool is_met_early(Cause cause) {
  switch (cause) {
  case Cause::not_initialized:
  case Cause::no_device:
  case Cause::stub_library:
  case Cause::no_access:
  case Cause::not_ready:
  case Cause::broken_installation:
  case Cause::unavailable:
  case Cause::wrong_image:
  case Cause::no_compiler: return true;
  default: return false;
  }
}

/// Empty if the rule is safe.
std::string_view objection(const Rule &rule, Cause cause) {
  if (cause == Cause::success)
    return "that code is no error";
  if (rule.verdict == Verdict::fatal)
    return {};
  if (cause == Cause::kernel_fault && rule.last_step >= Step::load)
    return "after that code the device's data is lost, so going on could give a wrong answer";
  switch (rule.verdict) {
  case Verdict::proceed:
    return rule.first_step == Step::close ? ""
                                          : "going on after a call has failed could give a wrong "
                                            "answer, except at the step close";
  case Verdict::retry:
    return rule.last_step <= Step::allocate ? ""
                                            : "repeating work could give a wrong answer; name one "
                                              "of the steps start, count, open, load and allocate";
  case Verdict::unmet:
    return rule.last_step <= Step::count ? ""
                                         : "unmet is an answer only at the steps start and count";
  default:
    return rule.last_step <= Step::load
               ? ""
               : "the device may hold newer data than the host, so moving to the host could give a "
                 "wrong answer; name one of the steps start, count, open and load";
  }
}

formats::Parsed<Rule> parse_rule(std::string_view item) {
  const auto sides = formats::split(item, '=');
  const auto subject = formats::split(sides.empty() ? "" : sides[0], ':');
  if (sides.size() != 2 || subject.empty() || subject.size() > 2)
    return std::unexpected("expected [step:]CODE=verdict");

  Rule rule;
  const auto verdict = formats::parse_choice(sides[1], verdict_names);
  if (!verdict)
    return std::unexpected("for the verdict, " + verdict.error());
  rule.verdict = static_cast<Verdict>(*verdict);
  const auto cause = parse_code(subject.back(), rule);
  if (!cause)
    return std::unexpected(cause.error());
  if (subject.size() == 2) {
    const auto step = formats::parse_choice(subject[0], step_names);
    if (!step)
      return std::unexpected("for the step, " + step.error());
    rule.first_step = rule.last_step = static_cast<Step>(*step);
  } else if (rule.verdict != Verdict::fatal && is_met_early(*cause)) {
    rule.last_step = rule.verdict == Verdict::unmet ? Step::count : Step::load;
  }
  if (const std::string_view reason = objection(rule, *cause); !reason.empty())
    return std::unexpected(std::string(reason));
  return rule;
}

} // namespace

formats::Parsed<Overrides> Overrides::parse(std::string_view list) {
  const auto items = formats::parse_list(list);
  if (!items)
    return std::unexpected(items.error());
  Overrides overrides;
  for (const std::string_view item : *items) {
    if (item.empty())
      continue;
    const auto rule = parse_rule(item);
    if (!rule)
      return std::unexpected(fmt::format("the rule '{}' is refused: {}", item, rule.error()));
    overrides.rules_.push_back(*rule);
  }
  return overrides;
}

std::optional<Verdict> Overrides::find(const Failure &failure, Step step) const {
  for (const Rule &rule : rules_)
    if (step >= rule.first_step && step <= rule.last_step &&
        rule.vendor.value_or(failure.vendor) == failure.vendor &&
        (!rule.code || rule.code == failure.code))
      return rule.verdict;
  return std::nullopt;
}

} // namespace gangway

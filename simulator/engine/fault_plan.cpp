#include "simulator/engine/fault_plan.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <limits>

namespace gangway::simulator {
namespace {

formats::Parsed<std::size_t> parse_call(std::string_view word,
                                        std::span<const std::string_view> calls) {
  const std::string wanted = formats::lower_case(word);
  const auto found = std::ranges::find_if(calls, [&](std::string_view call) {
    const std::string name = formats::lower_case(call);
    return name == wanted || name == wanted + "_v2";
  });
  if (found != calls.end())
    return static_cast<std::size_t>(found - calls.begin());
  const std::string_view guess = formats::closest(word, calls);
  return std::unexpected(fmt::format("the software driver has no call '{}' that can fail{}", word,
                                     guess.empty() ? "" : fmt::format("; is it {}?", guess)));
}

formats::Parsed<int> parse_code(std::string_view word, Vendor vendor) {
  const Code *named = find_code(vendor, word);
  const auto number =
      named != nullptr
          ? named->number
          : formats::parse_number(word, 0, std::numeric_limits<int>::max()).value_or(0);
  if (number == 0)
    return std::unexpected(fmt::format("'{}' is not the name or number of an error", word));
  return static_cast<int>(number);
}

} // namespace

formats::Parsed<FaultPlan> FaultPlan::parse(std::string_view list, Vendor vendor,
                                            std::span<const std::string_view> calls) {
  const auto items = formats::parse_list(list);
  if (!items)
    return std::unexpected(items.error());
  FaultPlan plan;
  for (const std::string_view item : *items) {
    if (vendor_of(item) != vendor)
      continue;
    const auto parts = formats::split(item, ':');
    if (parts.size() < 2 || parts.size() > 3)
      return std::unexpected(fmt::format("expected CALL:CODE[:NTH], not '{}'", item));
    const auto call = parse_call(parts[0], calls);
    if (!call)
      return std::unexpected(call.error());
    const auto code = parse_code(parts[1], vendor);
    if (!code)
      return std::unexpected(code.error());
    Rule rule{*call, *code, 0};
    if (parts.size() == 3) {
      const auto nth =
          formats::parse_number(parts[2], 1, std::numeric_limits<std::uint64_t>::max());
      if (!nth)
        return std::unexpected(fmt::format("NTH counts calls from 1, and can't be '{}'", parts[2]));
      rule.occurrence = *nth;
    }
    plan.rules_.push_back(rule);
  }
  return plan;
}

Vendor FaultPlan::vendor_of(std::string_view rule) {
  return formats::lower_case(formats::trim(rule)).starts_with("hsa") ? Vendor::hsa : Vendor::cuda;
}

std::optional<int> FaultPlan::code_for(std::size_t call, std::uint64_t occurrence) const {
  for (const Rule &rule : rules_)
    if (rule.call == call && (rule.occurrence == 0 || rule.occurrence == occurrence))
      return rule.code;
  return std::nullopt;
}

} // namespace gangway::simulator

#include "simulator/engine/link_model.hpp"

#include <algorithm>
#include <array>
#include <cmath>

namespace gangway::simulator {
namespace {

/// `43GB/s`, `200 M`, `1.5 GiB/s`. As is usual for rates, only a unit with an `i` is a power of
/// 1024. A bare number is refused, since nobody means bytes a second.
formats::Parsed<double> parse_rate(std::string_view text) {
  const std::string lowered = formats::lower_case(text);
  const auto parts = formats::split(lowered, '/');
  const auto refusal = std::unexpected("expected a rate such as 43GB/s or 200 MB/s");
  if (parts.empty() || parts.size() > 2 ||
      (parts.size() == 2 && parts[1] != "s" && parts[1] != "sec"))
    return refusal;
  constexpr std::string_view prefixes = "kmgt";
  const auto bytes = formats::parse_size(parts[0]);
  const std::size_t prefix = parts[0].find_first_of(prefixes);
  if (!bytes || *bytes == 0 || prefix == std::string_view::npos || parts[0].contains("byte"))
    return refusal;
  const std::size_t power = parts[0].contains('i') ? 0 : 1 + prefixes.find(parts[0][prefix]);
  return static_cast<double>(*bytes) * std::pow(1000.0 / 1024, static_cast<double>(power));
}

} // namespace

formats::Parsed<LinkModel> LinkModel::parse(std::string_view text) {
  constexpr std::string_view names[] = {"pinned", "pageable", "latency"};
  const auto items = formats::parse_list(text);
  if (!items)
    return std::unexpected(items.error());
  LinkModel model;
  std::array<bool, std::size(names)> given{};
  for (const std::string_view item : *items) {
    const auto sides = formats::split(item, '=');
    const auto which = formats::parse_choice(sides.size() == 2 ? sides[0] : "", names);
    if (!which)
      return std::unexpected(
          "expected any of pinned=RATE, pageable=RATE and latency=TIME, separated by commas");
    const std::string name(names[*which]);
    if (given[*which])
      return std::unexpected(name + " is given twice");
    given[*which] = true;
    if (name == "latency") {
      const auto latency = formats::parse_duration(sides[1]);
      if (!latency)
        return std::unexpected(name + ": " + latency.error());
      model.latency = *latency;
      continue;
    }
    const auto rate = parse_rate(sides[1]);
    if (!rate)
      return std::unexpected(name + ": " + rate.error());
    (name == "pinned" ? model.pinned_rate : model.pageable_rate) = *rate;
  }
  return model;
}

std::chrono::nanoseconds LinkModel::time_for(std::uint64_t bytes, bool pageable) const {
  constexpr double most_seconds = 24 * 3600;
  const double rate = pageable ? pageable_rate : pinned_rate;
  return std::chrono::ceil<std::chrono::nanoseconds>(std::chrono::duration<double>(
      rate == 0 ? 0 : std::min(static_cast<double>(bytes) / rate, most_seconds)));
}

} // namespace gangway::simulator

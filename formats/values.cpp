#include "formats/values.hpp"

#include "formats/printable.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <numeric>
#include <optional>
#include <utility>

namespace gangway::formats {
namespace {

std::size_t edit_distance(std::string_view from, std::string_view to) {
  std::vector<std::size_t> row(to.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : from) {
    std::size_t diagonal = row[0]++;
    for (std::size_t column = 1; column < row.size(); ++column) {
      const std::size_t replaced = diagonal + (letter == to[column - 1] ? 0 : 1);
      diagonal = row[column];
      row[column] = std::min({replaced, row[column] + 1, row[column - 1] + 1});
    }
  }
  return row.back();
}

bool is_too_long(std::string_view word) { return trim(word).size() > longest_word; }

std::unexpected<std::string> too_long(std::size_t limit) {
  return std::unexpected(fmt::format("expected at most {} bytes", limit));
}

struct Quantity {
  double amount;
  std::string unit; ///< in lower case
};

std::optional<Quantity> parse_quantity(std::string_view text) {
  const std::string word = lower_case(trim(text));
  double amount = 0;
  const auto [stop, error] =
      std::from_chars(word.data(), word.data() + word.size(), amount, std::chars_format::fixed);
  if (error != std::errc{} || !std::isfinite(amount) || std::signbit(amount))
    return std::nullopt;
  return Quantity{amount, std::string(trim(std::string_view(word).substr(stop - word.data())))};
}

} // namespace

std::string_view trim(std::string_view text) {
  constexpr std::string_view blanks = " \t\r\n\f\v";
  const std::size_t first = text.find_first_not_of(blanks);
  if (first == std::string_view::npos)
    return {};
  return text.substr(first, text.find_last_not_of(blanks) - first + 1);
}

std::string lower_case(std::string_view text) {
  std::string result(text);
  // Not std::tolower: the program's locale must not change what a setting means.
  for (char &letter : result)
    if (letter >= 'A' && letter <= 'Z')
      letter = static_cast<char>(letter - 'A' + 'a');
  return result;
}

std::vector<std::string_view> split(std::string_view text, char separator) {
  std::vector<std::string_view> parts;
  if (trim(text).empty())
    return parts;
  for (;;) {
    const std::size_t end = text.find(separator);
    parts.push_back(trim(text.substr(0, end)));
    if (end == std::string_view::npos)
      return parts;
    text.remove_prefix(end + 1);
  }
}

Parsed<std::vector<std::string_view>> parse_list(std::string_view text) {
  if (text.size() > longest_list)
    return too_long(longest_list);
  if (std::cmp_greater_equal(std::ranges::count(text, ','), most_list_items))
    return std::unexpected(fmt::format("expected at most {} items", most_list_items));
  return split(text, ',');
}

Parsed<bool> parse_switch(std::string_view text) {
  if (is_too_long(text))
    return too_long(longest_word);
  const std::string word = lower_case(trim(text));
  if (word == "1" || word == "on" || word == "true" || word == "yes")
    return true;
  if (word == "0" || word == "off" || word == "false" || word == "no")
    return false;
  return std::unexpected("expected 1, on, true or yes, or 0, off, false or no");
}

Parsed<std::uint64_t> parse_number(std::string_view text, std::uint64_t lowest,
                                   std::uint64_t highest) {
  if (is_too_long(text))
    return too_long(longest_word);
  const std::string word = lower_case(trim(text));
  const bool hexadecimal = word.starts_with("0x");
  const char *end = word.data() + word.size();
  std::uint64_t value = 0;
  const auto [stop, error] =
      std::from_chars(word.data() + (hexadecimal ? 2 : 0), end, value, hexadecimal ? 16 : 10);
  if (error != std::errc{} || stop != end || value < lowest || value > highest)
    return std::unexpected(fmt::format("expected a whole number from {} to {}", lowest, highest));
  return value;
}

Parsed<std::uint64_t> parse_size(std::string_view text) {
  if (is_too_long(text))
    return too_long(longest_word);
  const auto refusal = std::unexpected("expected a size such as 4096, 512M or 2 GiB");
  const std::optional<Quantity> quantity = parse_quantity(text);
  if (!quantity)
    return refusal;
  double amount = quantity->amount;
  const std::string_view unit = quantity->unit;
  if (unit.empty() || unit == "b" || unit == "byte" || unit == "bytes") {
    if (amount != std::floor(amount))
      return refusal;
  } else {
    const std::size_t power = std::string_view("kmgt").find(unit.front());
    const std::string_view tail = unit.substr(1);
    if (power == std::string_view::npos ||
        !(tail.empty() || tail == "b" || tail == "ib" || tail == "i"))
      return refusal;
    amount = std::ldexp(amount, 10 * static_cast<int>(power + 1));
  }
  if (amount > 0x1p52)
    return std::unexpected("expected a size of at most 4096 TiB");
  return static_cast<std::uint64_t>(amount);
}

Parsed<std::chrono::nanoseconds> parse_duration(std::string_view text) {
  if (is_too_long(text))
    return too_long(longest_word);
  // The micro sign and the Greek letter look alike.
  constexpr std::pair<std::string_view, double> units[] = {
      {"ns", 1}, {"us", 1e3}, {"\u00b5s", 1e3}, {"\u03bcs", 1e3}, {"ms", 1e6}, {"s", 1e9}};
  const auto refusal = std::unexpected("expected a duration such as 0, 250us, 1.5 ms or 2s");
  const std::optional<Quantity> quantity = parse_quantity(text);
  if (!quantity)
    return refusal;
  if (quantity->amount == 0 && quantity->unit.empty())
    return std::chrono::nanoseconds(0);
  for (const auto &[name, nanoseconds] : units) {
    if (name != quantity->unit)
      continue;
    const std::chrono::duration<double, std::nano> duration(quantity->amount * nanoseconds);
    if (duration > std::chrono::days(1))
      return std::unexpected("expected a duration of at most a day");
    return std::chrono::round<std::chrono::nanoseconds>(duration);
  }
  return refusal;
}

Parsed<std::size_t> parse_choice(std::string_view text, std::span<const std::string_view> choices) {
  if (is_too_long(text))
    return too_long(longest_word);
  const auto found = std::ranges::find(choices, lower_case(trim(text)));
  if (found == choices.end())
    return std::unexpected(fmt::format("expected one of {}", fmt::join(choices, ", ")));
  return static_cast<std::size_t>(found - choices.begin());
}

std::string format_size(std::uint64_t bytes) {
  if (bytes < 1024)
    return fmt::format("{} byte{}", bytes, bytes == 1 ? "" : "s");
  constexpr std::array units{"KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
  auto amount = static_cast<double>(bytes) / 1024;
  std::size_t unit = 0;
  for (; amount >= 1024; ++unit)
    amount /= 1024;
  return fmt::format("{:.4g} {}", amount, units.at(unit));
}

std::string_view closest(std::string_view word, std::span<const std::string_view> candidates) {
  std::string_view best;
  std::size_t best_distance = 4;
  for (const std::string_view candidate : candidates) {
    if (word.size() >= candidate.size() + best_distance)
      continue;
    const std::size_t distance = edit_distance(lower_case(word), lower_case(candidate));
    if (distance < best_distance) {
      best = candidate;
      best_distance = distance;
    }
  }
  return best;
}

std::string for_shell(std::string_view word) {
  const auto is_plain = [](unsigned char letter) {
    return (letter < 0x80 && std::isalnum(letter) != 0) ||
           std::string_view("%+,-./:=@_").contains(static_cast<char>(letter));
  };
  if (!word.empty() && std::ranges::all_of(word, is_plain))
    return std::string(word);
  return shell_quoted(word);
}

} // namespace gangway::formats

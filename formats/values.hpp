/// Reads values as people type them: in any letter case, and with spaces around them. A failure
/// says what was expected; the caller adds the variable or option. Pure functions.
#pragma once

#include <chrono>
#include <cstdint>
#include <expected>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace gangway::formats {

template <class T>
using Parsed = std::expected<T, std::string>;

/// The longest switch, number, size, duration or choice, without the blanks around it.
inline constexpr std::size_t longest_word = 1024;
/// The longest list, which is as much as Linux passes in one variable, and the most items in one.
inline constexpr std::size_t longest_list = 128 << 10;
inline constexpr std::size_t most_list_items = 4096;

std::string_view trim(std::string_view text);
std::string lower_case(std::string_view text);

/// The trimmed parts between separators. Empty parts are kept; blank text has no parts.
std::vector<std::string_view> split(std::string_view text, char separator);

/// The items of a comma-separated list, as `split` gives them, if it is within the limits.
Parsed<std::vector<std::string_view>> parse_list(std::string_view text);

/// 1, on, true, yes; 0, off, false, no.
Parsed<bool> parse_switch(std::string_view text);

/// Decimal, or hexadecimal after 0x, within the inclusive limits.
Parsed<std::uint64_t> parse_number(std::string_view text, std::uint64_t lowest,
                                   std::uint64_t highest);

/// Bytes: `4096`, `512M`, `1.5 GiB`. Every unit is a power of 1024.
Parsed<std::uint64_t> parse_size(std::string_view text);

/// `0`, `1ms`, `2.5 us`, up to a day. Only zero needs no unit.
Parsed<std::chrono::nanoseconds> parse_duration(std::string_view text);

/// The index of the word among `choices`, which are in lower case.
Parsed<std::size_t> parse_choice(std::string_view text, std::span<const std::string_view> choices);

/// `300 bytes`, `1.5 GiB`.
std::string format_size(std::uint64_t bytes);

/// One word of a POSIX shell, in quotes if it needs any.
std::string for_shell(std::string_view word);

/// The candidate that `word` is most likely a misspelling of, or an empty view.
std::string_view closest(std::string_view word, std::span<const std::string_view> candidates);

} // namespace gangway::formats

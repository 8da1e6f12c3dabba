#include "formats/values.hpp"

#include <gtest/gtest.h>

#include <array>
#include <limits>
#include <utility>

namespace gangway::formats {
namespace {

constexpr std::uint64_t largest = std::numeric_limits<std::uint64_t>::max();

/// The value or the complaint, so that one comparison covers both.
template <class T>
std::string outcome(const Parsed<T> &parsed) {
  return parsed ? std::to_string(*parsed) : parsed.error();
}

TEST(Text, TrimRemovesOnlyOuterBlanks) {
  EXPECT_EQ(trim(" \ta b\r\n"), "a b");
  EXPECT_EQ(trim("a"), "a");
  EXPECT_EQ(trim(" \n"), "");
  EXPECT_EQ(trim(""), "");
}

TEST(Text, LowerCaseChangesOnlyAsciiLetters) {
  EXPECT_EQ(lower_case("@AZ[ az_09 \xC3\x84"), "@az[ az_09 \xC3\x84");
}

TEST(Text, SplitTrimsPartsAndKeepsEmptyOnes) {
  using Parts = std::vector<std::string_view>;
  EXPECT_EQ(split(" a , b:c ", ','), (Parts{"a", "b:c"}));
  EXPECT_EQ(split(",a,,", ','), (Parts{"", "a", "", ""}));
  EXPECT_EQ(split("a", ','), Parts{"a"});
  EXPECT_EQ(split(" \t", ','), Parts{});
}

TEST(Text, Switches) {
  for (const char *word : {"1", "on", "TRUE", " Yes\r\n"})
    EXPECT_EQ(outcome(parse_switch(word)), "1") << word;
  for (const char *word : {"0", "OFF", "False", " no "})
    EXPECT_EQ(outcome(parse_switch(word)), "0") << word;
  for (const char *word : {"", "2", "-1", "o n", "onn", "tru"})
    EXPECT_EQ(outcome(parse_switch(word)), "expected 1, on, true or yes, or 0, off, false or no")
        << word;
}

TEST(Text, Numbers) {
  const std::pair<const char *, std::uint64_t> cases[] = {
      {"0", 0},         {" 42\n", 42}, {"010", 10},
      {"0x1008", 4104}, {"0XfF", 255}, {"18446744073709551615", largest}};
  for (const auto &[word, value] : cases)
    EXPECT_EQ(outcome(parse_number(word, 0, largest)), std::to_string(value)) << word;
  for (const char *word : {"", "-1", "0x", "0x-1", "1.0", "1e3", "12a", "1 2", "1,000", "ff",
                           "18446744073709551616", "0x10000000000000000"})
    EXPECT_FALSE(parse_number(word, 0, largest)) << word;
}

TEST(Text, NumberLimitsAreInclusiveAndNamed) {
  EXPECT_EQ(outcome(parse_number("2", 2, 16)), "2");
  EXPECT_EQ(outcome(parse_number("16", 2, 16)), "16");
  for (const char *word : {"1", "17"})
    EXPECT_EQ(outcome(parse_number(word, 2, 16)), "expected a whole number from 2 to 16");
}

TEST(Text, Sizes) {
  const std::pair<const char *, std::uint64_t> cases[] = {
      {"0", 0},
      {"4096", 4096},
      {"1 byte", 1},
      {"300 Bytes", 300},
      {"7B", 7},
      {"1k", 1024},
      {"1 KB", 1024},
      {"512M", 536870912},
      {"3Mi", 3145728},
      {" 2 GiB\r\n", 2147483648},
      {"1.5 gib", 1610612736},
      {".5K", 512},
      {"0.1K", 102},
      {"4096T", 4503599627370496},
      {"4503599627370495", 4503599627370495},
  };
  for (const auto &[word, bytes] : cases)
    EXPECT_EQ(outcome(parse_size(word)), std::to_string(bytes)) << word;
  for (const char *word : {"", "G", "-1", "-0", "1.5", "1.5 bytes", "1,5G", "1e3", "inf", "nan",
                           "2 GG", "2 Gbit", "2 G B", "1P", "1G 1M"})
    EXPECT_EQ(outcome(parse_size(word)), "expected a size such as 4096, 512M or 2 GiB") << word;
  for (const char *word : {"4097T", "99999999999999999999999"})
    EXPECT_EQ(outcome(parse_size(word)), "expected a size of at most 4096 TiB") << word;
}

TEST(Text, Durations) {
  const auto nanoseconds = [](const char *word) {
    const auto parsed = parse_duration(word);
    return parsed ? std::to_string(parsed->count()) : parsed.error();
  };
  const std::pair<const char *, const char *> cases[] = {{"0", "0"},
                                                         {"0.0 ms", "0"},
                                                         {"7ns", "7"},
                                                         {" 250 US ", "250000"},
                                                         {"3\u00b5s", "3000"},
                                                         {"3 \u03bcs", "3000"},
                                                         {"1ms", "1000000"},
                                                         {"0.29 ms", "290000"},
                                                         {"86400s", "86400000000000"}};
  for (const auto &[word, expected] : cases)
    EXPECT_EQ(nanoseconds(word), expected) << word;
  for (const char *word : {"", "1", "ms", "-1ms", "1e3us", "inf s", "1m", "0 apples", "1s 1ms"})
    EXPECT_EQ(nanoseconds(word), "expected a duration such as 0, 250us, 1.5 ms or 2s") << word;
  EXPECT_EQ(nanoseconds("86401s"), "expected a duration of at most a day");
}

TEST(Text, Choices) {
  constexpr std::array<std::string_view, 3> levels{"off", "warn", "info"};
  EXPECT_EQ(outcome(parse_choice("off", levels)), "0");
  EXPECT_EQ(outcome(parse_choice(" INFO ", levels)), "2");
  for (const char *word : {"", "war", "warning"})
    EXPECT_EQ(outcome(parse_choice(word, levels)), "expected one of off, warn, info") << word;
}

TEST(Text, SizesArePrintedInTheLargestUnit) {
  const std::pair<std::uint64_t, const char *> cases[] = {
      {0, "0 bytes"},     {1, "1 byte"},           {1023, "1023 bytes"},
      {1024, "1 KiB"},    {1234, "1.205 KiB"},     {1047552, "1023 KiB"},
      {1048576, "1 MiB"}, {1610612736, "1.5 GiB"}, {largest, "16 EiB"}};
  for (const auto &[bytes, printed] : cases)
    EXPECT_EQ(format_size(bytes), printed);
}

TEST(Text, ClosestSuggestsOnlyNearMisses) {
  constexpr std::array<std::string_view, 3> names{"GANGWAY_PLAIN", "GANGWAY_POLICY", "GANGWAY_LOG"};
  const std::pair<const char *, const char *> cases[] = {
      {"GANGWAY_LOG", "GANGWAY_LOG"},     {"gangway_policy", "GANGWAY_POLICY"},
      {"GANGWAY_PLIAN", "GANGWAY_PLAIN"}, {"GANGWAY_POLCY", "GANGWAY_POLICY"},
      {"GANGWAY_LOGGER", "GANGWAY_LOG"},  {"GANGWAY_LOGGING", ""},
      {"GANGWAY_SOMETHING_ELSE", ""},     {"", ""}};
  for (const auto &[word, suggestion] : cases)
    EXPECT_EQ(closest(word, names), suggestion) << word;
  EXPECT_EQ(closest("GANGWAY_LOG", {}), "");
}

} // namespace
} // namespace gangway::formats

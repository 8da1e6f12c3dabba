#include "formats/printable.hpp"

#include <gtest/gtest.h>

namespace gangway::formats {
namespace {

using namespace std::string_view_literals;

TEST(Printable, WritesOutControlCharacters) {
  EXPECT_EQ(printable("a\x1b[2J\t\n\x7f\0"sv), R"(a\x1b[2J\x09\x0a\x7f\x00)");
  EXPECT_EQ(printable_lines("a\r\nb"), "a\\x0d\nb");
}

TEST(Printable, KnowsEachSpellingOfC1) {
  EXPECT_EQ(printable("\xc2\x9b"), R"(\xc2\x9b)");
  EXPECT_EQ(printable("\x9b"), R"(\x9b)");
  EXPECT_EQ(printable("\xe0\x82\x9b"), R"(\xe0\x82\x9b)");
  EXPECT_EQ(printable("\xe2\x9b"), "\xe2\\x9b");
}

TEST(Printable, LeavesOtherTextAlone) {
  for (const std::string_view text : {"", "Größe", "ě 温度 😀", "Latin-1 \xe9", "a\\b"})
    EXPECT_EQ(printable(text), text);
}

TEST(Printable, QuotesForAShell) {
  EXPECT_EQ(shell_quoted("it's\n"), "'it'\\''s\n'");
  EXPECT_EQ(shell_quoted("a\x1b"), R"sh('a'"$(printf '\033')"'')sh");
}

} // namespace
} // namespace gangway::formats

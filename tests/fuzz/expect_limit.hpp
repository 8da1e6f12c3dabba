#pragma once

#include <gmock/gmock.h>

#include <string>

namespace gangway::fuzz {

/// Why a `std::expected` has no value; empty if it has one.
template <class Expected>
std::string refusal_of(const Expected &outcome) {
  return outcome ? "" : outcome.error();
}

/// `refusal` gives the reason for refusing an input that has some count of something.
template <class Refusal>
void expect_limit(Refusal refusal, std::uint64_t limit, const std::string &words) {
  EXPECT_EQ(refusal(limit), "") << words;
  EXPECT_THAT(refusal(limit + 1), testing::HasSubstr(words));
}

} // namespace gangway::fuzz

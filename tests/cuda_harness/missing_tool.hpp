#pragma once

#include <gtest/gtest.h>

#include <cstdlib>
#include <string>

namespace gangway::harness {

/// Skips the current test with a reason, or fails it in CI, which has every tool. The caller
/// returns.
inline void missing_tool(const std::string &reason) {
  const char *setting = std::getenv("CI");
  if (setting != nullptr && std::string(setting) == "true")
    FAIL() << reason << ", and CI skips no test";
  GTEST_SKIP() << reason;
}

} // namespace gangway::harness

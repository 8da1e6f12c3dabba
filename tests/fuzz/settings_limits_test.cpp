#include "tests/fuzz/expect_limit.hpp"
#include "tests/fuzz/targets.hpp"

#include <cstring>

namespace gangway::fuzz {
namespace {

std::string refusal(const std::string &name, const std::string &value) {
  return refusal_of(read_settings(name + "=" + value));
}

TEST(SettingsLimits, OnAWord) {
  for (const auto &[name, unit] : {std::pair("GANGWAY_SIM_THREADS", "1"),
                                   {"GANGWAY_POOL_LIMIT", "1M"},
                                   {"GANGWAY_SIM_KERNEL_TIME", "1s"}})
    expect_limit(
        [&](std::size_t size) {
          return refusal(name, " " + std::string(size - std::strlen(unit), '0') + unit + " ");
        },
        1024, "at most 1024 bytes");
  // No switch or choice is that long, so only the reason differs.
  for (const char *name : {"GANGWAY_PLAIN", "GANGWAY_LOG"}) {
    EXPECT_THAT(refusal(name, std::string(1024, '0')), testing::HasSubstr("off, "));
    EXPECT_THAT(refusal(name, std::string(1025, '0')), testing::EndsWith("at most 1024 bytes"));
  }
}

TEST(SettingsLimits, OnAList) {
  for (const auto &[name, item] : {std::pair("GANGWAY_POLICY", "2=fatal"),
                                   {"GANGWAY_SIM_ARCH", "gfx90a:xnack+"},
                                   {"GANGWAY_SIM_COMPUTE_MODE", "default"},
                                   {"GANGWAY_SIM_FAULT", "cuInit:3"}}) {
    expect_limit(
        [&](std::size_t count) {
          std::string list = item;
          while (--count > 0)
            list.append(",").append(item);
          return refusal(name, list);
        },
        4096, "at most 4096 items");
    expect_limit(
        [&](std::size_t size) {
          return refusal(name, item + std::string(size - std::strlen(item), ' '));
        },
        131072, "at most 131072 bytes");
  }
}

} // namespace
} // namespace gangway::fuzz

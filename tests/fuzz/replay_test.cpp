/// Gives each seed to its target, with no fuzzer.
#include "tests/cuda_harness/missing_tool.hpp"
#include "tests/fuzz/seeds.hpp"
#include "tests/fuzz/targets.hpp"
#include "tests/hsa_harness/assembler.hpp"

#include <gmock/gmock.h>

#include <set>

namespace gangway::fuzz {
namespace {

using Target = Outcome (*)(std::string_view);

/// Most of these are refused, and what counts is that the target keeps its promises.
void replay_damaged(Target target, const std::string &good) {
  constexpr std::size_t places = 64;
  int refusals = 0;
  for (std::size_t at = 0; at < good.size(); at += good.size() / places + 1) {
    std::string changed = good;
    changed[at] = static_cast<char>(~changed[at]);
    for (const std::string &input : {changed, good.substr(0, at)})
      refusals += target(input) ? 0 : 1;
  }
  EXPECT_GT(refusals, 0);
}

void replay(Target target, const std::vector<Seed> &seeds) {
  std::set<std::string> verdicts;
  for (const Seed &seed : seeds) {
    SCOPED_TRACE(seed.name);
    const Outcome outcome = target(seed.bytes);
    const std::string verdict = outcome ? "accepted: " : "refused: ";
    const std::string &words = outcome ? *outcome : outcome.error();
    verdicts.insert(verdict);
    EXPECT_THAT(seed.expected, testing::StartsWith(verdict)) << words;
    EXPECT_THAT(words, testing::HasSubstr(seed.expected.substr(seed.expected.find(": ") + 2)));
    if (outcome)
      replay_damaged(target, seed.bytes);
  }
  EXPECT_EQ(verdicts.size(), 2U) << "there are good seeds and bad ones";
}

TEST(Seeds, OfPtx) { replay(read_ptx, corpus_seeds("ptx")); }

TEST(Seeds, OfTheOptimizer) { replay(read_optimizer, corpus_seeds("optimizer")); }

TEST(Seeds, OfDeviceImages) {
  if (const std::string reason = harness::hsa::missing_assembler(); !reason.empty())
    return harness::missing_tool(reason);
  replay(read_elf, elf_seeds());
}

TEST(Seeds, OfPrograms) { replay(read_program, program_seeds()); }

TEST(Seeds, OfTheCache) { replay(read_cache, cache_seeds()); }

TEST(Seeds, OfSettings) { replay(read_settings, corpus_seeds("settings")); }

} // namespace
} // namespace gangway::fuzz

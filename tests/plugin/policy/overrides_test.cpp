// What GANGWAY_POLICY takes, what it then does, and what it refuses.
#include "plugin/policy/policy.hpp"

#include <gtest/gtest.h>

namespace gangway {
namespace {

using enum Step;
using enum Verdict;

TEST(Overrides, ChangeTheVerdictOfWhatTheyName) {
  const struct {
    const char *list;
    std::int64_t code;
    ErrorContext at;
    Verdict verdict;
    Vendor vendor = Vendor::cuda;
  } cases[] = {
      {"", 803, {start}, fallback},
      {" , ", 803, {start}, fallback},
      {"start:CUDA_ERROR_SYSTEM_DRIVER_MISMATCH=fatal", 803, {start}, fatal},
      {"start:CUDA_ERROR_SYSTEM_DRIVER_MISMATCH=fatal", 803, {open}, fallback},
      {"start:CUDA_ERROR_SYSTEM_DRIVER_MISMATCH=fatal", 804, {start}, fallback},
      {" Start : system_driver_mismatch = FATAL ,", 803, {start}, fatal},
      {"803=fatal", 803, {open}, fatal},
      {"0x323=absent", 803, {start}, absent},
      {"start:12345=fatal", 12345, {start}, fatal},
      {"*=fatal", 100, {start}, fatal},
      {"STUB_LIBRARY=absent", 34, {start}, absent},
      {"STUB_LIBRARY=absent", 34, {copy}, fatal},
      {"count:*=fallback", 1, {count}, fallback},
      {"count:*=unmet", 1, {count}, unmet},
      {"load:*=fallback", 999, {load}, fallback},
      {"close:*=proceed", 999, {close}, proceed},
      // The first rule that fits decides.
      {"start:34=absent,*=fatal", 34, {start}, absent},
      {"*=fatal,start:34=absent", 34, {start}, fatal},
      // When the retries are spent, the table decides.
      {"open:DEVICE_UNAVAILABLE=retry", 46, {open}, retry},
      {"open:DEVICE_UNAVAILABLE=retry", 46, {.step = open, .retried = true}, fallback},
      // What is known only at run time still counts.
      {"load:*=fallback", 999, {.step = load, .host_can_take_over = false}, fatal},
      {"load:*=fallback", 700, {load}, fatal},
      {"close:*=proceed", 700, {close}, fatal},
      {"*=fatal", 2, {.step = allocate, .optional = true}, proceed},
      // A name belongs to one vendor.
      {"HSA_STATUS_ERROR_OUT_OF_RESOURCES=fatal", 0x1008, {start}, fatal, Vendor::hsa},
      {"HSA_STATUS_ERROR_OUT_OF_RESOURCES=fatal", 0x1008, {start}, fallback},
  };
  for (const auto &[list, code, at, verdict, vendor] : cases) {
    const auto overrides = Overrides::parse(list);
    ASSERT_TRUE(overrides) << list << ": " << overrides.error();
    EXPECT_EQ(decide(Failure::from_code(vendor, code, "a call"), at, *overrides), verdict)
        << list << " for " << code << " at " << step_names[static_cast<int>(at.step)];
  }
}

TEST(Overrides, AreRefusedWithTheRuleAndTheReason) {
  const std::pair<std::string, const char *> cases[] = {
      {"fatal", "expected [step:]CODE=verdict"},
      {"=fatal", "expected [step:]CODE=verdict"},
      {"803=fatal=fatal", "expected [step:]CODE=verdict"},
      {"start:open:803=fatal", "expected [step:]CODE=verdict"},
      {"803=", "for the verdict"},
      {"803=ignore", "for the verdict"},
      {"begin:803=fatal", "for the step"},
      {":803=fatal", "for the step"},
      {"start:=fatal", "no code"},
      {"NO_SUCH_CODE=fatal", "no code"},
      {"-1=fatal", "no code"},
      {"99999999999999999999=fatal", "no code"},
      {"ncclSystemError=fatal", "no code"},
      {"NOT_INITIALIZED=fatal", "CUDA_ERROR_NOT_INITIALIZED or HSA_STATUS_ERROR_NOT_INITIALIZED"},
      {"CUDA_SUCCESS=fatal", "no error"},
      {"*=fallback", "wrong answer"},
      {"*=proceed", "wrong answer"},
      {"*=retry", "wrong answer"},
      {"700=fallback", "wrong answer"},
      {"load:ILLEGAL_ADDRESS=fallback", "wrong answer"},
      {"close:ILLEGAL_ADDRESS=proceed", "wrong answer"},
      {"OUT_OF_MEMORY=fallback", "wrong answer"},
      {"allocate:OUT_OF_MEMORY=fallback", "wrong answer"},
      {"copy:*=absent", "wrong answer"},
      {"copy:999=proceed", "wrong answer"},
      {"start:803=proceed", "wrong answer"},
      {"launch:701=fallback", "wrong answer"},
      {"launch:*=retry", "wrong answer"},
      {"wait:*=retry", "wrong answer"},
      {"open:*=unmet", "only at the steps start and count"},
  };
  for (const auto &[rule, reason] : cases) {
    const auto overrides = Overrides::parse("start:34=absent," + rule);
    ASSERT_FALSE(overrides) << rule;
    EXPECT_TRUE(overrides.error().contains("'" + rule + "'")) << overrides.error();
    EXPECT_TRUE(overrides.error().contains(reason)) << overrides.error();
  }
}

} // namespace
} // namespace gangway

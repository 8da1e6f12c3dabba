#pragma once

#include "tests/cuda_harness/missing_tool.hpp"
#include "tests/cuda_harness/new_process.hpp"
#include "tests/simulator/driver/any_driver.hpp"

namespace gangway::harness {

/// Skips a test if its kernels can't be made.
class WithKernels : public testing::Test {
  void SetUp() override {
    if (const std::string reason = any::missing_tools(); !reason.empty())
      missing_tool(reason);
  }
};

} // namespace gangway::harness

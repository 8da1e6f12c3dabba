#pragma once

#include "tests/cuda_harness/new_process.hpp"

#include <gtest/gtest.h>
#include <unistd.h>

#include <fstream>
#include <map>

namespace gangway::harness {

using DriverCounts = std::map<std::string, std::uint64_t>;

/// Runs `body` in a new process, and gives its software driver's counts. A test may call this once.
inline DriverCounts counts_of_process(Process process, const std::function<void()> &body) {
  const std::string path = testing::TempDir() + "counts-of-" + std::to_string(getpid());
  process.environment.push_back("GANGWAY_SIM_CALL_COUNTS=" + path);
  in_new_process(process, body);
  std::ifstream file(path);
  std::remove(path.c_str());
  DriverCounts counts;
  for (std::string name; file >> name;)
    file >> counts[name];
  return counts;
}

} // namespace gangway::harness

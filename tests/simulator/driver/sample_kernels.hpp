/// Kernels and a fixture for testing the driver's calls.
#pragma once

#include "tests/cuda_harness/driver.hpp"
#include "tests/cuda_harness/new_process.hpp"
#include "tests/simulator/driver/any_driver.hpp"

#include <gmock/gmock.h>

namespace gangway::harness {

extern const std::string sample_ptx;

/// The sample kernels in the current context. All are fetched at once, because a real driver loads
/// a kernel when it is fetched, and may wait for running kernels to do so.
class Kernels {
public:
  /// *word = *word * 10 + digit, so that a word's digits tell the order in which kernels ran.
  CUresult append(CUstream stream, CUdeviceptr word, std::uint32_t digit) const {
    return launch(append_, {.stream = stream}, word, digit);
  }
  CUresult copy_word(CUstream stream, CUdeviceptr to, CUdeviceptr from) const {
    return launch(copy_word_, {.stream = stream}, to, from);
  }
  /// Sets words[1], then spins until words[0] is set.
  CUresult wait_for_host(CUstream stream, CUdeviceptr words) const {
    return launch(wait_for_host_, {.stream = stream}, words);
  }
  CUresult rally(CUstream stream, CUdeviceptr word, std::uint32_t skipped) const {
    return launch(rally_, {.stream = stream}, word, skipped);
  }
  CUresult trap(CUstream stream) const { return launch(trap_, {.stream = stream}); }

  const Module module{sample_ptx};

private:
  CUfunction append_ = module.function("append");
  CUfunction copy_word_ = module.function("copy_word");
  CUfunction wait_for_host_ = module.function("wait_for_host");
  CUfunction rally_ = module.function("rally");
  CUfunction trap_ = module.function("give_up");
};

/// Holds a stream up with a running kernel until it is opened. A real driver may wait for that
/// kernel in any call that allocates or frees, so a gate is the last thing that a test declares.
class Gate : Immovable {
public:
  /// Returns once the kernel runs, which nothing but time may be needed for.
  Gate(const Kernels &kernels, CUstream stream);
  ~Gate();
  void open() { words_[0] = 1; }

private:
  PinnedWords words_;
};

/// Whether the stream's work is still unfinished after it has had time to finish.
bool is_held_up(CUstream stream);
using any::eventually;

/// Device 0's primary context with the sample kernels, and some words to work on.
struct Bench {
  CUcontext context = use_device();
  Kernels kernels;
  PinnedWords pinned;
  DeviceMemory memory{64};
};

class OnDevice : public testing::Test, protected Bench {};

} // namespace gangway::harness

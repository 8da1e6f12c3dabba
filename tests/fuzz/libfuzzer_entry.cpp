#include "tests/fuzz/targets.hpp"

extern "C" int LLVMFuzzerTestOneInput(const char *data, std::size_t size) {
  const auto outcome = gangway::fuzz::GANGWAY_FUZZ_TARGET({data, size});
  gangway::fuzz::promise(outcome || !outcome.error().empty(), "a refusal gives a reason");
  return 0;
}

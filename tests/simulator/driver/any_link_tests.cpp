/// The model of the link, on both software drivers. Only lower bounds of times are asserted.
#include "tests/simulator/driver/with_kernels.hpp"

#include <chrono>

namespace gangway::harness::any {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;
using enum Lanes::Lane;
using AnyModelledLink = WithKernels;

TEST_F(AnyModelledLink, HoldsTheCallerOfAPageableCopy) {
  in_new_process({{"GANGWAY_SIM_LINK=pageable=1MB/s,latency=20ms"}, {"copies are modelled"}}, [] {
    const Gpu gpu;
    const std::string sent(30'000, 'x');
    std::string received(sent.size(), ' ');
    const Block memory(gpu, sent.size());
    const Clock::time_point start = Clock::now();
    check(gpu.upload(memory, sent.data(), sent.size()));
    check(gpu.download(received.data(), memory, sent.size()));
    EXPECT_GE(Clock::now() - start, 100ms);
    EXPECT_EQ(received, sent);
  });
}

TEST_F(AnyModelledLink, CarriesOnePinnedCopyAtATimeInEachDirection) {
  in_new_process({{"GANGWAY_SIM_LINK=pinned=1kB/s"}}, [] {
    Bench bench;
    bench.words[8] = 5;
    const Clock::time_point start = Clock::now();
    bench.copy(first, bench.memory, bench.host, 32);
    bench.copy(second, bench.memory + 32, bench.host + 32, 32);
    bench.finish_all();
    EXPECT_GE(Clock::now() - start, 64ms);
    EXPECT_EQ(bench.memory.word(8), 5);
  });
}

TEST_F(AnyModelledLink, HoldsOnlyTheLaneOfAPinnedCopy) {
  in_new_process({{"GANGWAY_SIM_LINK=pinned=1kB/s"}}, [] {
    // The copy would outlast the test, so nothing that waits for it is destroyed.
    static Bench &bench = *new Bench;
    static std::vector<char> &source = *new std::vector<char>(1 << 20);
    Address target = 0;
    check(bench.allocate(&target, source.size()));
    bench.copy(first, target, bench.pin(source.data(), source.size()), source.size());
    bench.append(second, bench.host, 4);
    check(bench.finish(second));
    EXPECT_EQ(bench.words[0], 4);
    EXPECT_FALSE(bench.is_idle(first));
  });
}

} // namespace
} // namespace gangway::harness::any

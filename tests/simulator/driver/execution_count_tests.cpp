/// What the software CUDA driver counts of a kernel's execution. Each figure is worked out from the
/// kernel's text.
#include "tests/simulator/driver/sample_kernels.hpp"

#include <unistd.h>

#include <fstream>
#include <map>

namespace gangway::harness {
namespace {

using Counts = std::map<std::string, std::uint64_t>;

/// In `body`, %data points at 4 KiB of zeroed global memory, and %own at its word number %lane.
std::string kernel_with(const std::string &body) {
  return modern_preamble + R"(
    .extern .func (.param .u64 out) malloc (.param .u64 bytes);
    .const .align 4 .u32 fixed[2] = {1, 2};
    .global .align 4 .u32 variable;
    .func (.param .u32 out) twice (.param .u32 in) {
      .reg .u32 %v; ld.param.u32 %v, [in]; add.u32 %v, %v, %v; st.param.u32 [out], %v; ret;
    }
    .func without_ret { .reg .u32 %v; mov.u32 %v, 1; }
    .func takes_address (.param .align 8 .b8 in[16]) {
      .reg .u64 %at, %v; mov.u64 %at, in; ld.param.u64 %v, [in+8]; ret;
    }
    .visible .entry counted(.param .u64 data) {
      .reg .u64 %data, %own, %x<4>; .reg .u32 %lane, %r<4>; .reg .pred %p, %q;
      .shared .align 4 .u32 ours[32]; .local .align 4 .u32 mine;
      ld.param.u64 %data, [data]; mov.u32 %lane, %laneid; mad.wide.u32 %own, %lane, 4, %data;
    )" + body +
         "\nend: ret; }";
}

/// The `mov`, the `mad` and the `ret` around a body.
constexpr std::uint64_t frame = 3;

/// The counts of a new process that launches the kernel. A test may call this once.
Counts counts_of(const std::string &body, const Shape &shape = {.block = {32}}, int launches = 1,
                 Process process = {}) {
  const std::string path = testing::TempDir() + "execution-of-" + std::to_string(getpid());
  process.environment.push_back("GANGWAY_SIM_CALL_COUNTS=" + path);
  in_new_process(process, [&] {
    use_device();
    const Module module(kernel_with(body));
    const DeviceMemory data(4096);
    for (int done = 0; done < launches; ++done)
      check(launch(module.function("counted"), shape, data.address()));
    check(cuCtxSynchronize());
  });
  std::ifstream lines(path);
  std::remove(path.c_str());
  Counts counts;
  std::string name;
  for (std::uint64_t count = 0; lines >> name >> count;)
    counts[name] = count;
  return counts;
}

/// One warp runs `body`, and the count called `counter` is then `expected`.
struct Case {
  const char *name;
  const char *counter;
  std::string body;
  std::uint64_t expected;
};

constexpr const char *instructions = "warp_instructions";
constexpr const char *sectors = "memory_sectors";
constexpr const char *mallocs = "device_mallocs";
constexpr const char *fences = "system_fences";

const std::string low_lanes = "setp.lt.u32 %p, %lane, 9;";
const std::string no_lanes = "setp.gt.u32 %p, %lane, 40;";

std::string allocate(const std::string &guard) {
  return "{ .param .u64 bytes; .param .u64 block; st.param.u64 [bytes], 8;" + guard +
         " call (block), malloc, (bytes); }";
}

const Case cases[] = {
    {"NoBody", instructions, "", frame},
    {"LabelsAndDeclarations", instructions, "a: b: { .reg .u32 %unused; c: }", frame},
    {"FalseGuard", instructions, no_lanes + "@%p add.u32 %r0, %lane, 1;", frame + 2},
    {"GuardThatDiverges", instructions, low_lanes + "@%p add.u32 %r0, %lane, 1;", frame + 2},
    {"Loop", instructions,
     "mov.u32 %r0, 0; again: add.u32 %r0, %r0, 1; setp.lt.u32 %p, %r0, 5000; @%p bra again;",
     frame + 1 + 15000},
    // Lane 31 goes round 32 times, and the others wait for it.
    {"LoopOfTheSlowestLane", instructions,
     "mov.u32 %r0, 0; again: add.u32 %r0, %r0, 1; setp.le.u32 %p, %r0, %lane; @%p bra again;",
     frame + 1 + 96},
    {"BothPathsAndOneJoin", instructions, low_lanes + R"(@%p bra low;
       mov.u32 %r0, 1; mov.u32 %r1, 1; bra join;
       low: mov.u32 %r0, 2;
       join: mov.u32 %r2, %r0;)",
     frame + 2 + 3 + 1 + 1},
    {"ReturnOfSomeLanes", instructions, low_lanes + "@%p ret; mov.u32 %r0, 1;", frame + 3},
    {"ReturnOfAllLanes", instructions, "ret; mov.u32 %r0, 1;", frame},
    {"Exit", instructions, "exit;", frame},
    {"StatementsOfSeveralRecords", instructions, low_lanes + R"(
       ld.v4.u32 {%r0, %r1, %r2, %r3}, [%data]; st.v2.u32 [%data], {%r0, %r1};
       mov.b64 {%r0, %r1}, %data; mov.u32 %r0, %tid.x; st.local.u32 [mine], %r0;
       @%p setp.eq.u32 %p|%q, %lane, 3; shfl.sync.up.b32 %r0|%q, %r0, 1, 0, 0xffffffff;
       bar.red.popc.u32 %r0, 0, %q;)",
     frame + 9},
    {"IndexedBranch", instructions,
     "list: .branchtargets a, b, end; mov.u32 %r0, 2; brx.idx %r0, list; a: trap; b: trap;",
     frame + 2},
    {"BarrierThatPathsReachApart", instructions, low_lanes + R"(@%p bra low;
       bar.warp.sync 0xffffffff; exit; low: bar.warp.sync 0xffffffff;)",
     frame + 5},
    {"CallWithoutItsParameters", instructions, R"({ .param .u32 a; .param .u32 b;
       st.param.u32 [a], %lane; call (b), twice, (a); ld.param.u32 %r0, [b]; })",
     frame + 3},
    {"FunctionWithoutRet", instructions, "call without_ret;", frame + 2},
    {"ParameterCopiedToLocalMemory", instructions,
     "{ .param .align 8 .b8 a[16]; st.param.u64 [a+8], %data; call takes_address, (a); }",
     frame + 3},

    {"NoAccess", sectors, "", 0},
    {"OneAddress", sectors, "ld.u32 %r0, [%data]; st.global.u32 [variable], %r0;", 2},
    {"NeighbouringWords", sectors, "ld.global.u32 %r0, [%own];", 4},
    {"NeighbouringWordsOffTheBoundary", sectors, "st.u32 [%own+4], %lane;", 5},
    {"SameWordsTwice", sectors, "ld.u32 %r0, [%own]; ld.volatile.u32 %r0, [%own];", 8},
    {"SectorForEachLane", sectors, "mad.wide.u32 %x0, %lane, 32, %data; ld.u8 %r0, [%x0];", 32},
    {"LanesThatAlternate", sectors,
     "and.b32 %r0, %lane, 1; mad.wide.u32 %x0, %r0, 64, %data; ld.u32 %r0, [%x0];", 2},
    {"VectorThatOverwritesItsAddress", sectors,
     "mad.wide.u32 %x0, %lane, 16, %data; ld.v2.u64 {%x0, %x1}, [%x0];", 16},
    {"GuardedLanes", sectors, low_lanes + "@%p ld.u32 %r0, [%own]; @!%p st.u32 [%own], 1;", 2 + 3},
    {"GuardedOff", sectors, no_lanes + "@%p ld.u32 %r0, [%own]; @%p st.u32 [%data], 1;", 0},
    {"DivergedLanes", sectors, low_lanes + "@!%p bra end; ld.u32 %r0, [%own];", 2},
    {"Atomics", sectors, "atom.add.u32 %r0, [%own], 1; red.global.add.u32 [%data], 1;", 4 + 1},
    {"OtherSpaces", sectors, R"(st.shared.u32 [ours], 1; atom.shared.add.u32 %r0, [ours], 1;
       st.local.u32 [mine], 1; ld.const.u32 %r0, [fixed];)",
     0},
    {"OtherSpacesByGenericAddress", sectors, R"(
       cvta.shared.u64 %x0, ours; st.u32 [%x0], 1; red.add.u32 [%x0], 1;
       cvta.local.u64 %x0, mine; st.u32 [%x0], 1; cvta.const.u64 %x0, fixed; ld.u32 %r0, [%x0+4];)",
     0},
    {"LanesInDifferentSpaces", sectors,
     low_lanes + "cvta.shared.u64 %x0, ours; selp.u64 %x0, %x0, %own, %p; ld.u32 %r0, [%x0];", 3},

    {"NoMalloc", mallocs, no_lanes + allocate("@%p"), 0},
    {"MallocOfEachLane", mallocs, low_lanes + allocate("@%p") + allocate(""), 9 + 32},

    {"NarrowerFences", fences, "membar.cta; membar.gl; fence.sc.gpu; fence.acq_rel.cta;", 0},
    {"SystemFences", fences, "membar.sys; fence.sc.sys; fence.acq_rel.sys;", 3},
    {"GuardedFences", fences, low_lanes + "@%p membar.sys;" + no_lanes + "@%p membar.sys;", 1},
};

class ExecutionCount : public testing::TestWithParam<Case> {};

TEST_P(ExecutionCount, IsThatOfTheText) {
  const Case &row = GetParam();
  EXPECT_THAT(counts_of(row.body), testing::Contains(testing::Pair(row.counter, row.expected)));
}

INSTANTIATE_TEST_SUITE_P(OneWarp, ExecutionCount, testing::ValuesIn(cases),
                         [](const auto &row) { return row.param.name; });

TEST(ExecutionCounts, AddUpOverWarpsBlocksLaunchesAndHostThreads) {
  const std::string body = R"(mov.u32 %r0, 0;
    again: ld.u32 %r1, [%own]; add.u32 %r0, %r0, 1; setp.lt.u32 %p, %r0, 2000; @%p bra again;
    membar.sys; setp.eq.u32 %p, %lane, 0;)" +
                           allocate("@%p");
  // Each of the 20 blocks has a whole warp, which reads 4 sectors, and 8 lanes, which read 1.
  Counts counts = counts_of(body, {.grid = {10}, .block = {40}}, 2, {{"GANGWAY_SIM_THREADS=3"}});
  EXPECT_EQ(counts[instructions], 40 * (frame + 1 + 8000 + 3));
  EXPECT_EQ(counts[sectors], 20 * (4 + 1) * 2000);
  EXPECT_EQ(counts[mallocs], 40);
  EXPECT_EQ(counts[fences], 40);
}

// A plugin chooses its launch shape by the registers, and counts compare only at one shape.
TEST(ExecutionCounts, ACapOnRegistersLeavesTheReportedNumberAlone) {
  in_new_process([] {
    use_device();
    for (const char *cap : {"", ".maxnreg 64", ".maxnreg 32"}) {
      const Module module(gcc_preamble + ".visible .entry capped(.param .u64 word) " + cap +
                          "{ .reg .u64 %x; ld.param.u64 %x, [word]; red.add.u32 [%x], 1; ret; }");
      int registers = 0;
      check(cuFuncGetAttribute(&registers, CU_FUNC_ATTRIBUTE_NUM_REGS, module.function("capped")));
      EXPECT_EQ(registers, 64) << cap;
      const DeviceMemory word(4);
      check(launch(module.function("capped"), {.block = {32, 8}}, word.address()));
      EXPECT_EQ(word.first_word(), 256) << cap;
    }
  });
}

TEST(ExecutionCounts, AreAbsentIfKernelsAreSkipped) {
  const Counts counts = counts_of("", {}, 1, {{"GANGWAY_SIM_KERNEL_TIME=0"}});
  EXPECT_TRUE(counts.contains("cuLaunchKernel"));
  for (const char *name : {instructions, sectors, mallocs, fences})
    EXPECT_FALSE(counts.contains(name)) << name;
}

} // namespace
} // namespace gangway::harness

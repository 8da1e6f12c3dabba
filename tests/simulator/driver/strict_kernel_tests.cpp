/// Mistakes in device code: each must become a driver error with a report, and never a crash.
#include "tests/simulator/driver/sample_kernels.hpp"

#include <random>

namespace gangway::harness {
namespace {

using testing::AnyOf;

/// In `body`, %block points at 64 bytes of device memory, and %one holds in thread 37 alone.
std::string faulty_kernel(const std::string &body) {
  return modern_preamble + R"(
    .extern .func (.param .u64 out) malloc (.param .u64 bytes);
    .extern .func free (.param .u64 block);
    .extern .func (.param .u32 out) vprintf (.param .u64 format, .param .u64 arguments);
    .global .align 4 .u32 variable[2];
    .global .align 4 .u32 neighbour[64];
    .global .align 8 .u8 letters[6];
    .const .align 4 .u32 fixed[2] = {1, 2};
    .func endless { call endless; ret; }
    .func takes_nothing { ret; }
    .visible .entry faulting_kernel(.param .u64 block) {
      .reg .u64 %block, %x; .reg .u32 %thread, %r; .reg .pred %one, %p;
      .shared .align 4 .u32 ours[4]; .local .align 4 .u32 own[4];
      .param .u64 argument; .param .u64 second; .param .u64 result; .param .u32 count;
      ld.param.u64 %block, [block]; mov.u32 %thread, %tid.x; setp.eq.u32 %one, %thread, 37;
    )" + body +
         "\nend: ret; }";
}

CUresult run_faulty(const std::string &body) {
  use_device();
  const Module module(faulty_kernel(body));
  const DeviceMemory before(64);
  const DeviceMemory block(64);
  const DeviceMemory after(64);
  check(launch(module.function("faulting_kernel"), {.block = {64}}, block.address()));
  return cuCtxSynchronize();
}

struct Fault {
  const char *name;
  /// Only thread 37 runs it.
  std::string body;
  CUresult code = CUDA_ERROR_ILLEGAL_ADDRESS;
};

const std::string allocate =
    "st.param.u64 [argument], 8; call (result), malloc, (argument); ld.param.u64 %x, [result];";
const std::string release = "st.param.u64 [argument], %x; call free, (argument);";
const std::string call_x = "prototype: .callprototype _ (); call %x, prototype;";

const Fault faults[] = {
    {"NullPointer", "mov.u64 %x, 0; ld.u32 %r, [%x];"},
    {"WildPointer", "mov.u64 %x, -4; st.u32 [%x], 1;"},
    {"ReadPastTheEnd", "ld.u8 %r, [%block+64];"},
    {"WriteBeforeTheStart", "st.global.u8 [%block+-1], 1;"},
    {"AtomicPastTheEnd", "atom.add.u32 %r, [%block+64], 1;"},
    {"PastAVariable", "ld.global.u32 %r, [variable+8];"},
    {"WriteAcrossTheEndOfAVariable", "st.global.u64 [letters], 1;"},
    {"ReadBesideAVariableInItsLastWord", "ld.global.u8 %r, [letters+6];"},
    {"PastSharedMemory", "st.shared.u32 [ours+16], 1;"},
    {"PastLocalMemory", "st.local.u32 [own+4096], 1;"},
    {"PastAHeapBlock", allocate + "st.u8 [%x+8], 1;"},
    {"FreedHeapBlock", allocate + release + "ld.u32 %r, [%x];"},
    {"HeapBlockFreedTwice", allocate + release + release},
    {"FreeOfWhatTheHostAllocated", "mov.u64 %x, %block;" + release},
    {"WriteToAConstant", "cvta.const.u64 %x, fixed; st.u32 [%x], 1;"},
    {"SharedAddressAsGlobal", "cvta.shared.u64 %x, ours; ld.global.u32 %r, [%x];"},
    {"FormatOfPrintf", "st.param.u64 [argument], 8; st.param.u64 [second], 0; call (count), "
                       "vprintf, (argument, second);"},
    {"MisalignedLoad", "ld.u32 %r, [%block+2];", CUDA_ERROR_MISALIGNED_ADDRESS},
    {"MisalignedVector", "st.v2.u32 [%block+4], {%thread, %thread};",
     CUDA_ERROR_MISALIGNED_ADDRESS},
    {"MisalignedShared", "st.shared.u16 [ours+1], 1;", CUDA_ERROR_MISALIGNED_ADDRESS},
    {"MisalignedAtomic", "atom.add.u64 %x, [%block+4], 1;", CUDA_ERROR_MISALIGNED_ADDRESS},
    {"AtomicOnLocalMemory", "cvta.local.u64 %x, own; atom.add.u32 %r, [%x], 1;",
     CUDA_ERROR_INVALID_ADDRESS_SPACE},
    {"CallOfNull", "mov.u64 %x, 0;" + call_x, CUDA_ERROR_INVALID_PC},
    {"CallOfData", "mov.u64 %x, %block;" + call_x, CUDA_ERROR_INVALID_PC},
    {"EndlessRecursion", "call endless;", CUDA_ERROR_HARDWARE_STACK_ERROR},
    {"BarrierThatDoesNotExist", "mov.u32 %r, 16; barrier.sync %r;", CUDA_ERROR_ILLEGAL_INSTRUCTION},
    {"AlignedBarrierForPartOfAWarp", "mov.u32 %r, 33; bar.sync 1, %r;",
     CUDA_ERROR_ILLEGAL_INSTRUCTION},
    {"Trap", "trap;", CUDA_ERROR_LAUNCH_FAILED}};

class KernelFault : public testing::TestWithParam<Fault> {};

TEST_P(KernelFault, NamesTheKernelAndTheThread) {
  in_new_process({.reports = {"software device:", "faulting_kernel", "thread (37, 0, 0)"}}, [] {
    EXPECT_EQ(run_faulty("@!%one bra end;" + GetParam().body), GetParam().code);
    EXPECT_EQ(cuCtxSynchronize(), GetParam().code);
  });
}

INSTANTIATE_TEST_SUITE_P(Each, KernelFault, testing::ValuesIn(faults),
                         [](const auto &each) { return each.param.name; });

TEST(KernelFaults, AreFoundInOneLaneAmongMany) {
  in_new_process({.reports = {"faulting_kernel", "write of 4 bytes", "thread (16, 0, 0)"}}, [] {
    EXPECT_EQ(run_faulty("setp.gt.u32 %p, %thread, 16; @%p bra end;"
                         "mad.wide.u32 %x, %thread, 4, %block; st.u32 [%x], %thread;"),
              CUDA_ERROR_ILLEGAL_ADDRESS);
  });
}

/// A whole warp's addresses are checked at once.
TEST(KernelFaults, AreFoundInOneLaneOfAFullWarp) {
  const std::string shared = "mov.u64 %x, ours;";
  struct Stray {
    std::string access;
    std::string preparation;
    CUresult code = CUDA_ERROR_ILLEGAL_ADDRESS;
  };
  const Stray strays[] = {
      {"ld.u32 %r, [%x];", "mov.u64 %x, %block; @%one add.u64 %x, %x, 64;"},
      {"st.global.u8 [%x], 1;", "mov.u64 %x, %block; @%one sub.u64 %x, %x, 1;"},
      {"st.u32 [%x], 1;", "mov.u64 %x, %block; @%one xor.b64 %x, %x, 0x8000000000000000;"},
      {"st.u32 [%x], 1;", "cvta.global.u64 %x, letters; @%one add.u64 %x, %x, 4;"},
      {"ld.shared.u32 %r, [%x];", shared + "@%one add.u64 %x, %x, 16;"},
      {"st.u8 [%x], 1;", shared + "cvta.shared.u64 %x, %x; @%one add.u64 %x, %x, 16;"},
      {"st.local.u32 [%x], 1;", "mov.u64 %x, own; @%one add.u64 %x, %x, 4096;"},
      {"ld.u32 %r, [%x];", "mov.u64 %x, %block; @%one add.u64 %x, %x, 2;",
       CUDA_ERROR_MISALIGNED_ADDRESS},
      {"st.v2.u32 [%x], {%thread, %thread};", "mov.u64 %x, %block; @%one add.u64 %x, %x, 4;",
       CUDA_ERROR_MISALIGNED_ADDRESS}};
  for (const Stray &stray : strays)
    in_new_process({.reports = {"faulting_kernel", "thread (37, 0, 0)"}}, [&] {
      EXPECT_EQ(run_faulty(stray.preparation + stray.access), stray.code) << stray.preparation;
    });
}

TEST(KernelFaults, AreNotFoundWhereLanesReachDifferentMemories) {
  for (const char *other :
       {"cvta.shared.u64 %x, ours;", "cvta.local.u64 %x, own;", "cvta.global.u64 %x, variable;"})
    EXPECT_EQ(run_faulty(std::string("mov.u64 %x, %block; @%one ") + other + R"(
                selp.u32 %thread, 2, 1, %one; st.u32 [%x], %thread; ld.u32 %r, [%x];
                setp.ne.u32 %p, %r, %thread; @%p trap;)"),
              CUDA_SUCCESS)
        << other;
}

TEST(KernelFaults, AreNotFoundAtTheEdgesOfABlock) {
  EXPECT_EQ(run_faulty("ld.u8 %r, [%block]; st.u8 [%block+63], 1; st.shared.u32 [ours+12], 1;"
                       "st.local.u32 [own+12], 1;" +
                       allocate + "st.u8 [%x+7], 1;" + release),
            CUDA_SUCCESS);
}

/// newlib's strlen makes such reads.
TEST(KernelFaults, AreNotFoundInAReadOfAVariablesLastWord) {
  EXPECT_EQ(run_faulty("ld.global.u64 %x, [letters]; ld.global.u32 %r, [letters+4];"),
            CUDA_SUCCESS);
}

TEST(StuckKernel, AtBarriersIsReportedWithEachWarp) {
  in_new_process({.reports = {"software device:", "faulting_kernel", "warp 0", "barrier 1",
                              "warp 1", "barrier 2"}},
                 [] {
                   EXPECT_EQ(
                       run_faulty("shr.u32 %r, %thread, 5; add.u32 %r, %r, 1; bar.sync %r, 64;"),
                       CUDA_ERROR_LAUNCH_TIMEOUT);
                 });
}

TEST(StuckKernel, WithLanesAtBarriersThatTheyCannotPassApart) {
  for (const char *barriers : {"bar.sync 1, 64; bra end; other: bar.sync 2, 64;",
                               "barrier.sync 1; bra end; other: barrier.sync 2;",
                               "barrier.sync 1, 96; bra end; other: barrier.sync 2, 96;"})
    in_new_process(
        {.reports = {"lanes 0x55555555", "barrier 1", "lanes 0xaaaaaaaa", "barrier 2"}}, [&] {
          const std::string diverge =
              "and.b32 %r, %thread, 1; setp.eq.u32 %p, %r, 1; @%p bra other;";
          EXPECT_EQ(run_faulty(diverge + barriers), CUDA_ERROR_LAUNCH_TIMEOUT) << barriers;
        });
}

TEST(StuckKernel, InASpinIsReportedWithEachWarp) {
  in_new_process({{"GANGWAY_SIM_STUCK_SECONDS=1"},
                  {"software device:", "faulting_kernel", "warp 0", "barrier 0", "warp 1"}},
                 [] {
                   EXPECT_EQ(run_faulty(R"(
      setp.lt.u32 %p, %thread, 32; @%p bra wait;
      spin: atom.cas.b32 %r, [%block], 1, 2; setp.eq.u32 %p, %r, 0; @%p bra spin;
      wait: bar.sync 0;)"),
                             CUDA_ERROR_LAUNCH_TIMEOUT);
                 });
}

TEST(StuckKernel, OnSeveralHostThreadsIsReportedWithEachBlock) {
  in_new_process({{"GANGWAY_SIM_STUCK_SECONDS=1", "GANGWAY_SIM_THREADS=3"},
                  {"no warp has made progress", "block (0, 0, 0)", "block (3, 0, 0)"}},
                 [] {
                   use_device();
                   const Module module(faulty_kernel("spin: bra spin;"));
                   check(launch(module.function("faulting_kernel"), {.grid = {4}}, CUdeviceptr{0}));
                   EXPECT_EQ(cuCtxSynchronize(), CUDA_ERROR_LAUNCH_TIMEOUT);
                 });
}

TEST(StuckKernel, BeforeSm70LanesMustMeetAtOneInstruction) {
  in_new_process({.reports = {"software device:", "apart", "waits for lanes"}}, [] {
    use_device();
    const Module module(gcc_preamble + R"(.visible .entry apart() {
      .reg .u32 %lane; .reg .pred %low; mov.u32 %lane, %laneid; setp.lt.u32 %low, %lane, 5;
      @%low bra other; bar.warp.sync 0xffffffff; ret;
      other: bar.warp.sync 0xffffffff; ret; })");
    check(launch(module.function("apart"), {.block = {32}}));
    EXPECT_EQ(cuCtxSynchronize(), CUDA_ERROR_LAUNCH_TIMEOUT);
  });
}

TEST(StuckKernel, IsNotOneThatWorksForLong) {
  in_new_process({{"GANGWAY_SIM_STUCK_SECONDS=1"}}, [] {
    EXPECT_EQ(run_faulty(R"(
      mov.u64 %x, %globaltimer; { .reg .u64 %now; add.u64 %x, %x, 1500000000;
      work: atom.add.u32 %r, [%block], 1; mov.u64 %now, %globaltimer; setp.lt.u64 %p, %now, %x;
      @%p bra work; })"),
              CUDA_SUCCESS);
  });
}

/// Functions are translated when first called, so an error may come at any step up to the wait.
CUresult load_and_run(const std::string &ptx, std::string &errors) {
  Linker linker;
  CUmodule module{};
  CUfunction function{};
  CUdeviceptr block{};
  check(cuMemAlloc_v2(&block, 64));
  CUresult result = linker.load({ptx}, module);
  errors = linker.errors();
  if (result == CUDA_SUCCESS)
    result = cuModuleGetFunction(&function, module, "faulting_kernel");
  if (result == CUDA_SUCCESS)
    result = launch(function, {.block = {64}}, block);
  return result == CUDA_SUCCESS ? cuCtxSynchronize() : result;
}

TEST(BadInstruction, IsNamedAndNeverGuessedAt) {
  const std::pair<const char *, const char *> statements[] = {
      {"frobnicate.u32 %r, %thread;", "frobnicate"},
      {"add.sideways.u32 %r, %thread, 1;", "add.sideways.u32"},
      {"add.f16 %r, %thread, %thread;", "add.f16"},
      {"cvt.rn.f16.f32 %r, %thread;", "cvt.rn.f16.f32"},
      {"add.cc.u16 %r, %thread, 1;", "add.cc.u16"},
      {"addc.f32 %r, %thread, 1;", "addc.f32"},
      {"madc.wide.u32 %r, %thread, 1, 2;", "madc.wide.u32"},
      {"bfe.u16 %r, %thread, 1, 2;", "bfe.u16"},
      {"bfi.b32 %r, %thread, %thread, 1;", "bfi.b32"},
      {"prmt.b64 %r, %thread, %thread, 1;", "prmt.b64"},
      {"tex.1d.v4.u32.s32 {%r,%r,%r,%r}, [%block, {%thread}];", "tex.1d"},
      {"min.NaN.f32 %r, %thread, %thread;", "min.NaN.f32"},
      {"vadd.u32.u32.u32.max %r, %thread, %thread, %thread;", "vadd"},
      {"add.u32 %r, %thread;", "add.u32"},
      {"add.u32 %r, %thread, 1, 2;", "add.u32"},
      {"add.u32 5, %thread, 1;", "add.u32"},
      {"mov.u32 %r, %undeclared;", "%undeclared"},
      {"mov.u32 %r, %envreg3;", "%envreg3"},
      {"bra nowhere;", "nowhere"},
      {"call takes_nothing, (argument);", "takes_nothing"}};
  for (const auto &[statement, name] : statements)
    in_new_process({.reports = {name}}, [&] {
      use_device();
      std::string errors;
      EXPECT_THAT(load_and_run(faulty_kernel(statement), errors),
                  AnyOf(CUDA_ERROR_INVALID_PTX, CUDA_ERROR_ILLEGAL_INSTRUCTION))
          << statement;
      std::fputs(errors.c_str(), stderr);
    });
}

/// Straight-line code, so that damage cannot make it loop.
const std::string intact = faulty_kernel(allocate + R"(
  st.v2.u32 [%x], {%thread, %thread}; /* comment */ cvta.shared.u64 %x, ours + 4;
  { .reg .f64 %f<2>; mov.f64 %f0, 0d3ff0000000000000; cvt.rzi.u32.f64 %r, %f0; }
  shfl.sync.idx.b32 %r|%p, %r, 0, 31, 0xffffffff; @!%p bra end; st.local.u32 [own+4], %r;
  mov.u64 %x, takes_nothing;)" + call_x) +
                           "\n.global .u64 table[2] = {generic(fixed) + 4, takes_nothing};";

/// Each source gets a context of its own, since it may ruin one.
CUresult run_in_own_context(const std::string &ptx) {
  CUcontext context{};
  std::string errors;
  check(cuCtxCreate_v2(&context, 0, 0));
  const CUresult result = load_and_run(ptx, errors);
  check(cuCtxDestroy_v2(context));
  return result;
}

TEST(DamagedPtx, CutShortAnywhereIsAnError) {
  in_new_process([] {
    check(cuInit(0));
    ASSERT_EQ(run_in_own_context(intact), CUDA_SUCCESS);
    // Only without the whole of its last line is the module complete again.
    const std::size_t last_line = intact.rfind('\n');
    for (std::size_t length = 0; length < intact.size(); ++length)
      EXPECT_EQ(run_in_own_context(intact.substr(0, length)) == CUDA_SUCCESS,
                length == last_line || length == last_line + 1)
          << intact.substr(0, length);
  });
}

TEST(DamagedPtx, NeverCrashesTheHost) {
  in_new_process({{"GANGWAY_SIM_STUCK_SECONDS=1"}}, [] {
    check(cuInit(0));
    const std::vector<std::string> pieces = {"",
                                             "{",
                                             "}",
                                             "[",
                                             "]",
                                             "(",
                                             ")",
                                             ",",
                                             ";",
                                             "<",
                                             "\"",
                                             "/*",
                                             "-",
                                             "0",
                                             "\xff",
                                             "4000000000",
                                             "99999999999999999999999",
                                             ".v4",
                                             ".align 0",
                                             ".pred",
                                             ".b8",
                                             "%block",
                                             "%p",
                                             "own",
                                             "argument",
                                             "_"};
    std::mt19937 random(1);
    int errors = 0;
    constexpr int rounds = 3000;
    for (int round = 0; round < rounds; ++round) {
      std::string ptx = intact;
      const std::size_t place = random() % ptx.size();
      const std::size_t length =
          random() % 2 == 0 ? random() % 3 : ptx.find_first_of(" ,;]>", place) - place;
      ptx.replace(place, length, pieces[random() % pieces.size()]);
      errors += run_in_own_context(ptx) != CUDA_SUCCESS ? 1 : 0;
    }
    EXPECT_GT(errors, rounds / 2);
    EXPECT_EQ(run_in_own_context(intact), CUDA_SUCCESS);
  });
}

TEST(DamagedPtx, AbsurdSizesAreErrors) {
  for (const std::string &body :
       {std::string("{ .reg .u32 %many<4000000000>; mov.u32 %many3999999999, 1; }"),
        std::string("{ .local .b8 vast[4000000000000]; st.local.u8 [vast], 1; }"),
        std::string("{ .shared .b8 vast[4294967297]; st.shared.u8 [vast], 1; }"),
        std::string("{ .param .b8 vast[4000000000000]; st.param.u8 [vast], 1; }"),
        std::string("st.param.u64 [argument+4000000], 1;"),
        std::string("ld.param.u64 %x, [block+8];"),
        std::string("} .global .u64 vast[2305843009213693953] = {1, 2}; .func rest {"),
        std::string("} .global .u64 vast[4000000000] = {1, 2}; .func rest {"),
        std::string("} .global .u32 small[1] = {1, 2}; .func rest {"), std::string(100000, '{')})
    in_new_process([&] {
      check(cuInit(0));
      EXPECT_NE(run_in_own_context(faulty_kernel(body)), CUDA_SUCCESS) << body.substr(0, 80);
    });
}

} // namespace
} // namespace gangway::harness

// The passes on whole kernels, which are written as GCC writes them. lit-tests/product/optimize
// runs GCC's own.
#include "plugin/optimizer/optimizer.hpp"

#include <fmt/core.h>
#include <gmock/gmock.h>

namespace gangway::optimizer {
namespace {

using testing::HasSubstr;
using testing::Not;

constexpr std::string_view libgomp = R"(.version 6.0 .target sm_30 .address_size 64
.visible .shared .u64 nvptx_thrs;
.visible .func gomp_nvptx_main (.param .u64 %f) { P: .callprototype _; call %f,P; }
.visible .func GOMP_parallel { st.shared.u64 [nvptx_thrs],0; }
.visible .func GOMP_taskwait { st.shared.u64 [nvptx_thrs],0; }
.visible .func GOMP_barrier { st.shared.u64 [nvptx_thrs],0; }
.visible .func omp_get_num_threads { st.shared.u64 [nvptx_thrs],0; }
.visible .func omp_get_thread_num { st.shared.u64 [nvptx_thrs],0; })";

/// The parts of a region. `%i` is the iteration, and `%a` an array.
struct Region {
  std::string body = "st.u32 [%a],%i;";
  std::string before_loop;
  std::string after_loop;
  std::string after_join;
  std::string helper;
};

Rewritten rewritten(const Region &region, const Dump &dump = {}) {
  const std::string program = fmt::format(
      R"(.extern .func gomp_nvptx_main; .extern .func GOMP_parallel; .extern .func GOMP_taskwait;
         .extern .func GOMP_barrier; .extern .func omp_get_num_threads; .extern .func omp_get_thread_num;
         .func helper {{ {4} }}
         .func f$_omp_fn$1 (.reg .u64 %data) {{
           .reg .pred %p; .reg .u32 %n, %threads, %t, %q, %r, %i, %end, %x; .reg .u64 %a;
           ld.u64 %a,[%data]; ld.u32 %n,[%data+8]; {1}
           call (%threads),omp_get_num_threads; call (%t),omp_get_thread_num;
           div.s32 %q,%n,%threads; rem.s32 %r,%n,%threads;
           setp.ge.s32 %p,%t,%r; @%p bra Start; add.u32 %q,%q,1; mov.u32 %r,0;
         Start: mad.lo.u32 %i,%q,%t,%r; add.u32 %end,%q,%i; setp.ge.s32 %p,%i,%end; @%p bra Done;
         Next: {0} add.u32 %i,%i,1; setp.lt.s32 %p,%i,%end; @%p bra Next;
         Done: {2} }}
         .func f$_omp_fn$0$impl (.reg .u64 %data) {{
           .reg .u64 %f; .reg .u32 %zero; mov.u64 %f,f$_omp_fn$1; mov.u32 %zero,0;
           call GOMP_parallel,(%f,%data,%zero,%zero); {3} }}
         .visible .entry f$_omp_fn$0 {{ mov.u64 %f,f$_omp_fn$0$impl; call gomp_nvptx_main; }})",
      region.body, region.before_loop, region.after_loop, region.after_join, region.helper);
  return rewrite(std::array<std::string_view, 2>{program, libgomp}, {}, dump).value();
}

std::string why_not_lean(const Region &region) {
  return rewritten(region).kernels.at(0).obstacle.value_or(Obstacle{}).what;
}

void expect_lanes(const Region &region, Lanes lanes, const std::string &cause) {
  const ParallelReport report = rewritten(region).kernels.at(0).parallel_regions.at(0);
  EXPECT_EQ(report.lanes, lanes) << cause;
  EXPECT_THAT(report.obstacle.value_or(Obstacle{}).what, HasSubstr(cause));
}

TEST(Lean, LeavesNothingOfLibgomp) {
  const Rewritten result = rewritten({});
  EXPECT_THAT(result.text, Not(testing::ContainsRegex("nvptx|GOMP|omp_get|membar")));
  const LeanTraits traits{.threads_are_lanes = true, .hides_teams = true};
  EXPECT_EQ(result.kernels.at(0).lean, traits);
  EXPECT_EQ(lean_kernels(result.text), (LeanKernels{{"f$_omp_fn$0", traits}}));
}

TEST(Lean, FencesWhereTeamsMayCommunicate) {
  EXPECT_THAT(rewritten({.after_join = "st.u32 [%data],%zero;"}).text,
              HasSubstr("bar.sync 0;\nmembar.gl;"));
  EXPECT_THAT(rewritten({.after_loop = "call GOMP_barrier; st.u32 [%a],0;"}).text,
              HasSubstr("membar.gl;\nbar.warp.sync -1;\nbar.sync 1,"));
}

TEST(Lean, LeavesAKernelThatNeedsMore) {
  const Region with_tasks{.body = "call helper;", .helper = "call GOMP_taskwait;"};
  EXPECT_THAT(why_not_lean(with_tasks), HasSubstr("has tasks (GOMP_taskwait)"));
  EXPECT_THAT(rewritten(with_tasks).text, HasSubstr("call gomp_nvptx_main;"));
  EXPECT_THAT(why_not_lean({.body = "call %a,P;"}), HasSubstr("through a pointer"));
  EXPECT_THAT(why_not_lean({.body = "bar.sync 3;"}), HasSubstr("a barrier"));
  EXPECT_THAT(why_not_lean({.body = "wgmma.fence;"}), HasSubstr("wgmma.fence is unknown"));
}

TEST(AllLanes, NeedsThreadsThatCantBeToldApartOrCounted) {
  expect_lanes({.body = "st.u32 [%a],%t;"}, Lanes::one, "uses the threads' numbers");
  expect_lanes({.after_loop = "call GOMP_barrier; st.u32 [%a],0;"}, Lanes::one, "has a barrier");
  expect_lanes({.after_loop = "atom.add.u32 _,[%a],1;"}, Lanes::one, "32 times as often");
  expect_lanes(
      {.after_loop = "setp.eq.u32 %p,%q,0; @%p ret; atom.add.u32 %x,[%a],1; st.u32 [%a+4],%x;"},
      Lanes::one, "32 times as often");
  expect_lanes({.body = "membar.sys;"}, Lanes::one, "`flush`");
  expect_lanes({.body = "W: ld.u32 %x,[%a]; setp.ne.u32 %p,%x,%i; @%p bra W;"}, Lanes::one,
               "may wait");
  expect_lanes({.body = "atom.cas.b32 %x,[%a],%i,0;"}, Lanes::one, "contend");
}

TEST(FinalBarrier, IsLeftToTheJoin) {
  expect_lanes({.after_loop = "call GOMP_barrier;"}, Lanes::neighbours, "");
}

TEST(ThreadState, IsWhatOneIterationLeavesForTheNext) {
  const std::string start = "mov.u32 %x,1;";
  const std::string state = "from one iteration to the next";
  expect_lanes({.body = "mad.lo.u32 %x,%x,69069,1; st.u32 [%a],%x;", .before_loop = start},
               Lanes::one, state);
  expect_lanes(
      {.body = "setp.eq.u32 %p,%x,1; @!%p bra L; trap; L: add.u32 %x,%x,1;", .before_loop = start},
      Lanes::one, state);
  expect_lanes({.body = "setp.lt.u32 %p,%i,%x; @%p bra L; mov.u32 %x,%i; L:",
                .before_loop = start,
                .after_loop = "atom.or.b32 _,[%a],%x;"},
               Lanes::neighbours, "");
}

TEST(LaneCode, TakesCalleesUnlessTheyRecur) {
  expect_lanes({.body = "call helper;", .helper = "trap;"}, Lanes::neighbours, "");
  expect_lanes({.body = "call helper;", .helper = "call helper;"}, Lanes::one,
               "helper, which is recursive");
}

TEST(Cyclic, NeedsThreadsThatSetNothingUp) {
  expect_lanes({}, Lanes::neighbours, "");
  expect_lanes({.before_loop = "st.u32 [%a+4],%n;"}, Lanes::chunks, "sets something up");
}

TEST(Cyclic, LeavesOneIterationInTheNewLoop) {
  std::string hoisted;
  rewritten({}, [&](std::string_view pass, std::string_view text) {
    if (pass == "hoist")
      hoisted = text;
  });
  EXPECT_THAT(hoisted, testing::ContainsRegex(
                           "phi[^;]*;\nst.u32[^;]*;\nadd.s32[^;]*;\nsetp.lt.s32[^;]*;\n@"));
}

TEST(Rewrite, RefusesATextAsAWhole) {
  const auto refusal = [](std::string_view text) { return rewrite({&text, 1}, {}).error(); };
  EXPECT_THAT(refusal(".version 6.0 .section .debug_info { }"),
              HasSubstr("not understood: line 1"));
  EXPECT_THAT(refusal(".version 3.1 .target sm_30"), HasSubstr("before version 6.0"));
  EXPECT_THAT(refusal(std::string(largest_image + 1, ' ')), HasSubstr("the limit is 64 MiB"));
}

} // namespace
} // namespace gangway::optimizer

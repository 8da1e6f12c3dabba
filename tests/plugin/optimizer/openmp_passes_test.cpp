#include "plugin/optimizer/lanes/merges.hpp"
#include "plugin/optimizer/lanes/partition.hpp"
#include "plugin/optimizer/openmp/frames.hpp"
#include "plugin/optimizer/openmp/synchronization.hpp"
#include "plugin/optimizer/openmp/updates.hpp"
#include "tests/plugin/optimizer/functions.hpp"

namespace gangway::optimizer {
namespace {

using testing::HasSubstr;
using testing::Not;

constexpr const char *prologue =
    ".reg .u64 %stack, %frame, %sspslot, %sspprev; mov.u64 %sspslot,__nvptx_stacks;"
    "ld.shared.u64 %sspprev,[%sspslot]; sub.u64 %frame,%sspprev,24; sub.u64 %stack,%frame,16;"
    "st.shared.u64 [%sspslot],%stack; st.u32 [%frame],%x;";

/// `%p2` is true for the lanes that do an atomic operation, and `%p3` if they tell the others.
constexpr const char *lane_tests =
    "mov.u64 %d9,__nvptx_uni; ld.shared.u32 %r9,[%d9]; setp.eq.u32 %p3,%r9,0;"
    "mov.u32 %r8,%laneid; and.b32 %r9,%r9,%r8; setp.eq.u32 %p2,%r9,%r8;";

/// `operation` makes `%r1` of `%r0`.
std::string swap_loop(const std::string &operation) {
  return "ld.u32 %r0,[%a]; bra T; R: mov.u32 %r0,%r2; T:" + operation +
         "@%p2 atom.cas.b32 %r2,[%a],%r0,%r1; @%p3 shfl.sync.idx.b32 %r2,%r2,%r9,31,-1;"
         "setp.ne.u32 %p0,%r0,%r2; @%p0 bra R;";
}

Function with_updates(const std::string &body, Threads threads = Threads::lanes) {
  Function function = function_of(lane_tests + body);
  fix_lane_mask(function, threads);
  PassManager().enter_ssa(function);
  recognize_atomics(function, true);
  mark_invariant_loads(function);
  PassManager().clean(function);
  return function;
}

std::string locked(const std::string &section) {
  return "call GOMP_atomic_start;" + section + "call GOMP_atomic_end;";
}

TEST(Frames, MoveToAVariableIfTheirSizeIsFixed) {
  Function function = function_of(prologue);
  EXPECT_EQ(frame_of(function).bytes, 48U);
  EXPECT_TRUE(frame_of(function).is_fixed);
  move_frame(function, FrameOwner::lane);
  PassManager().enter_ssa(function);
  EXPECT_THAT(write_function(function), HasSubstr(".local .align 16 .b8 %gangway_frame[48];"));
  EXPECT_THAT(write_function(function), Not(HasSubstr("shared")));
  EXPECT_FALSE(frame_of(function_of(prologue + std::string("sub.u64 %stack,%stack,%a;"))).is_fixed);
  EXPECT_FALSE(frame_of(function_of("")).is_used);
}

TEST(Frames, OfTeamsShareOneVariable) {
  Function function = function_of(prologue);
  move_frame(function, FrameOwner::team);
  EXPECT_TRUE(function.declarations.empty());
  EXPECT_THAT(write_function(function), HasSubstr(",__gangway_frame;"));
}

TEST(PromoteFrame, TakesScalarsWhileNoAddressIsTaken) {
  const auto promoted = [](const std::string &more) {
    Function function = function_of(prologue + more + "ld.u32 %r0,[%frame]; st.u32 [%a],%r0;");
    move_frame(function, FrameOwner::lane);
    PassManager().enter_ssa(function);
    promote_frame(function);
    PassManager().clean(function);
    return opcodes_of(function);
  };
  EXPECT_EQ(promoted(""), "st.u32 ret ");
  EXPECT_THAT(promoted("st.u8 [%frame+3],%y;"), HasSubstr("ld.u32"));
  EXPECT_THAT(promoted("call g,(%stack);"), HasSubstr("ld.u32"));
}

TEST(LaneMask, DecidesWhichLanesAct) {
  const std::string body = "@%p2 atom.exch.b32 _,[%a],1; @%p3 bar.warp.sync -1;";
  EXPECT_EQ(opcodes_of(with_updates(body)), "atom.exch.b32 ret ");
  EXPECT_EQ(opcodes_of(with_updates(body, Threads::warps)),
            "mov.u32 setp.eq.u32 @atom.exch.b32 bar.warp.sync ret ");
}

TEST(InvariantLoads, AreThoseThatNothingOverlaps) {
  const auto shared_loads = [](const std::string &between) {
    Function function =
        cleaned("ld.u32 %r0,[%a+8];" + between + "ld.u32 %r1,[%a+8]; call g,(%r0,%r1);");
    mark_invariant_loads(function);
    PassManager().clean(function);
    const std::string opcodes = opcodes_of(function);
    return opcodes.find("ld.u32") == opcodes.rfind("ld.u32");
  };
  EXPECT_TRUE(shared_loads("st.u64 [%a],%d0; st.u32 [%a+12],%x;"));
  EXPECT_FALSE(shared_loads("add.u64 %d0,%a,4; st.v2.u32 [%d0],{%x,%y};"));
  EXPECT_FALSE(shared_loads("call g,(%a);"));
}

TEST(Atomics, ASwapLoopBecomesAnUpdate) {
  EXPECT_EQ(opcodes_of(with_updates(swap_loop("max.s32 %r1,%x,%r0;"))), "update.max.s32 ret ");
  EXPECT_EQ(opcodes_of(with_updates(swap_loop("max.s32 %r1,%x,%r0;"), Threads::warps)),
            "mov.u32 setp.eq.u32 @update.max.s32 ret ");
  EXPECT_EQ(opcodes_of(with_updates(
                swap_loop("setp.ne.u32 %p1,%r0,0; selp.u32 %r3,1,0,%p1; and.b32 %r1,%r3,%x;"))),
            "update.land.b32 ret ");
}

TEST(Atomics, ACaptureGetsTheValueThatWasReplaced) {
  const std::string capture = swap_loop("mul.lo.u32 %r1,%r0,%x;") + "st.u32 [%a+8],%r1;";
  EXPECT_EQ(opcodes_of(with_updates(capture)), "update.mul.lo.u32 mul.lo.u32 st.u32 ret ");
  EXPECT_THAT(opcodes_of(with_updates(capture, Threads::warps)),
              HasSubstr("shfl.sync.idx.b32 mul.lo.u32"));
}

TEST(Atomics, OtherSwapLoopsStay) {
  for (const char *operation :
       {"sub.u32 %r1,%x,%r0;", "add.u32 %r3,%r0,1; mul.lo.u32 %r1,%r0,%r3;",
        "add.u32 %x,%x,1; add.u32 %r1,%r0,%x;", "add.u32 %r1,%r0,%x; membar.sys;"})
    EXPECT_THAT(opcodes_of(with_updates(swap_loop(operation))), HasSubstr("atom.cas.b32"))
        << operation;
}

TEST(Atomics, ASectionOfUpdatesLosesItsLock) {
  const std::string sums = "ld.v2.u32 {%r0,%r1},[%a]; add.u32 %r2,%r0,%x; min.s32 %r3,%r1,%y;"
                           "st.v2.u32 [%a],{%r2,%r3};";
  EXPECT_EQ(opcodes_of(with_updates(locked(sums))), "update.add.u32 update.min.s32 ret ");
  for (const std::string &other :
       {locked(sums) + "st.u32 [%a+8],%r2;", locked("ld.u32 %r0,[%a];") + "st.u32 [%a+8],%r0;",
        locked("st.u32 [%a],%x;"),
        locked(sums +
               "ld.u32 %r4,[%a]; ld.u32 %r5,[%a+8]; add.u32 %r5,%r5,%r4; st.u32 [%a+8],%r5;"),
        locked("ld.v2.u32 {%r0,%r1},[%a]; add.u32 %r2,%r0,%r1; add.u32 %r3,%r1,%y; st.v2.u32 "
               "[%a],{%r2,%r3};")})
    EXPECT_THAT(opcodes_of(with_updates(other)), HasSubstr("call.void")) << other;
}

TEST(LowerUpdates, UsesAnInstructionOnlyWhereItIsExact) {
  const auto lowered = [](const std::string &operation) {
    Function function = function_of("");
    Builder{function, 0}.emit("update." + operation, {}, {Register{0}, Register{1}});
    lower_updates(function);
    return opcodes_of(function);
  };
  EXPECT_EQ(lowered("add.f64"), "red.add.f64 ret ");
  EXPECT_EQ(lowered("add.s32"), "red.add.u32 ret ");
  EXPECT_EQ(
      lowered("add.f32"),
      "ld.volatile.b32 add.f32 setp.eq.b32 branch atom.cas.b32 setp.ne.b32 mov.b32 branch ret ");
}

TEST(LowerUpdates, KnowsEachIdentity) {
  const auto identity = [](const std::string &operation) {
    return UpdateOperation(make("update." + operation, {}, {})).identity();
  };
  EXPECT_EQ(identity("add.f64"), integer(INT64_MIN));
  EXPECT_EQ(identity("mul.f32"), integer(0x3f800000));
  EXPECT_EQ(identity("max.s32"), integer(INT32_MIN));
  EXPECT_EQ(identity("min.s64"), integer(INT64_MAX));
  EXPECT_EQ(identity("min.u32"), integer(-1));
  EXPECT_EQ(identity("max.u64"), integer(0));
  EXPECT_EQ(identity("land.b32"), integer(-1));
}

TEST(Merges, AreTheLastThingThatEveryThreadDoes) {
  const auto merges_in = [](const std::string &body) {
    Function function = with_updates(body);
    return find_merges(function, DataFlow(function)).size();
  };
  const std::string add = "@%p2 atom.add.u32 _,[%a],%x;";
  EXPECT_EQ(merges_in(add + "ld.u64 %d0,[%a+8]; @%p2 atom.or.b32 _,[%d0],%y;"), 2U);
  EXPECT_EQ(merges_in(add + "st.u32 [%a+8],%y;"), 0U);
  EXPECT_EQ(merges_in("setp.eq.u32 %p0,%y,0; @%p0 bra E;" + add + "E: ret;"), 0U);
  EXPECT_EQ(merges_in("L:" + add + "add.u32 %y,%y,1; setp.lt.u32 %p0,%y,9; @%p0 bra L;"), 0U);
  EXPECT_EQ(merges_in("call (%d0),g; @%p2 atom.add.u32 _,[%d0],%x;"), 0U);
}

TEST(Partition, IsAllThatTheNumbersAreUsedFor) {
  const auto loops = [](const std::string &more) {
    Function function = cleaned("call (%r0),count; call (%r1),number; div.s32 %r2,%x,%r0;"
                                "rem.s32 %r3,%x,%r0; setp.ge.s32 %p0,%r1,%r3; @%p0 bra L;"
                                "add.u32 %r2,%r2,1; mov.u32 %r3,0; L: mad.lo.u32 %r4,%r2,%r1,%r3;"
                                "st.u32 [%a],%r4;" +
                                more);
    const auto partition = find_partition(function, DataFlow(function), "count", "number");
    return partition ? partition->divisions.size() : 0;
  };
  EXPECT_EQ(loops(""), 1U);
  for (const char *use :
       {"st.u32 [%a],%r0;", "st.u32 [%a],%r1;", "setp.eq.u32 %p1,%r1,0; @%p1 trap;",
        "mul.lo.u32 %r5,%r1,%y; st.u32 [%a],%r5;", "div.s32 %r5,%y,%r0; st.u32 [%a],%r5;",
        "cvt.u32.u8 %r5,%r0; st.u32 [%a],%r5;"})
    EXPECT_EQ(loops(use), 0U) << use;
}

TEST(Synchronization, AWaitIsALoopThatOnlyOthersCanEnd) {
  const auto waits = [](const std::string &body) {
    Function function = cleaned("L:" + body + "@%p0 bra L;");
    return may_wait(function);
  };
  EXPECT_TRUE(waits("ld.u32 %r0,[%a]; add.u32 %y,%y,1; st.u32 [%a+4],%y; setp.lt.u32 %p0,%r0,%x;"));
  EXPECT_TRUE(waits("atom.exch.b32 %r0,[%a],1; setp.ne.u32 %p0,%r0,0;"));
  EXPECT_TRUE(waits("setp.eq.u32 %p0,%x,0; ld.u32 %x,[%a];"));
  EXPECT_TRUE(waits("ld.u32 %r0,[%a]; setp.ne.u32 %p1,%r0,%x; @%p1 bra L; add.u32 %x,%x,1; "
                    "setp.lt.u32 %p0,%x,%y;"));
  EXPECT_FALSE(waits("ld.u32 %r0,[%a]; add.u32 %x,%x,1; setp.lt.u32 %p0,%x,%r0;"));
  EXPECT_TRUE(waits("ld.u32 %r0,[%a]; add.u32 %x,%x,%r0; setp.eq.u32 %p0,%x,0;"));
  EXPECT_TRUE(waits(
      "ld.u32 %r0,[%a]; setp.ne.u32 %p1,%r0,0; @%p1 ret; add.u32 %x,%x,1; setp.lt.u32 %p0,%x,%y;"));
  const std::string own = "mov.u64 %d0,__nvptx_stacks; ld.shared.u64 %d1,[%d0];";
  EXPECT_TRUE(waits(own + "call fetch,(%a,%d1); ld.u32 %r0,[%d1]; setp.eq.u32 %p0,%r0,0;"));
  EXPECT_FALSE(waits(own + "call draw,(%d1); ld.u32 %r0,[%d1]; setp.eq.u32 %p0,%r0,0;"));
  EXPECT_FALSE(waits("ld.u64 %a,[%a]; setp.ne.u64 %p0,%a,0;"));
  EXPECT_FALSE(
      waits("ld.u32 %r0,[%a]; shr.u32 %r0,%r0,1; st.u32 [%a],%r0; setp.ne.u32 %p0,%r0,0;"));
}

} // namespace
} // namespace gangway::optimizer

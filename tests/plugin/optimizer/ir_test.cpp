#include "formats/ptx/lexer.hpp"
#include "plugin/optimizer/ir/values.hpp"
#include "tests/plugin/optimizer/functions.hpp"

namespace gangway::optimizer {
namespace {

using formats::ptx::BadCode;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::ThrowsMessage;

TEST(Reader, MakesOneInstructionOfACall) {
  const Function function =
      cleaned("{ .param .u32 %in; .param .u64 %out; st.param.u64 [%out],%a;"
              "call (%in),g,(%out); ld.param.u32 %r0,[%in]; } st.u32 [%a],%r0;");
  EXPECT_EQ(opcodes_of(function), "call.u32.u64 st.u32 ret ");
  EXPECT_THAT(write_function(function), HasSubstr("call (%result),g,(%argument1);"));
}

TEST(Reader, SplitsVectorRegisters) {
  const Function function = cleaned(".reg .v2 .u32 %v; mov.v2.u32 %v,{ 0,0 }; mov.u32 %v.x,%y;"
                                    "mov.u32 %v.y,%x; st.v2.u32 [%a+-8],%v;");
  EXPECT_THAT(write_function(function), HasSubstr("st.v2.u32 [%d0+-8],{%r1,%r0};"));
}

TEST(Reader, KeepsTheOldValueWhereAGuardIsFalse) {
  EXPECT_EQ(opcodes_of(cleaned("setp.eq.u32 %p0,%x,0; @ ! %p0 ld.u32 %y,[%a]; st.u32 [%a],%y;")),
            "setp.eq.u32 not.pred @ld.u32 selp.b32 st.u32 ret ");
}

TEST(Reader, TellsScopesApart) {
  const Function function = cleaned("{ .reg .u32 %x; mov.u32 %x,7; } st.u32 [%a],%x;");
  EXPECT_EQ(opcodes_of(function), "st.u32 ret ");
}

TEST(Reader, LeavesAClockWhereItIs) {
  EXPECT_EQ(opcodes_of(cleaned("mov.u32 %r0,%clock; mov.u32 %r1,%clock; mov.u32 %r2,%laneid;")),
            "mov.u32 mov.u32 ret ");
}

TEST(Reader, RefusesWhatItDoesNotUnderstand) {
  const auto refuses = [](const std::string &body, const std::string &reason) {
    EXPECT_THAT([&] { function_of(body); }, ThrowsMessage<BadCode>(HasSubstr(reason))) << reason;
  };
  refuses("add.cc.u32 %x,%x,%y;", "add.cc.u32 is unknown");
  refuses("phi %x,%y;", "phi is unknown");
  refuses("bra nowhere;", "no label nowhere");
  refuses("L: L: ret;", "stands twice");
  refuses("add.u32 %x,%y;", "wrong operands");
  refuses("setp.eq.u32 %p0|%p1,%x,%y;", "wrong operands");
  std::string many;
  for (std::size_t count = 0; count <= most_instructions; ++count)
    many += "trap;";
  refuses(many, "past the limit of 50000 instructions");
}

TEST(Writer, WritesWhatTheReaderReadsTheSame) {
  Function function = function_of(".loc 1 7 2\nmov.u32 %r0,0; L: ld.f64 %f0,[%a+8];"
                                  "add.f64 %f0,%f0,0d3ff0000000000000; st.f64 [%a],%f0;"
                                  "add.u32 %r0,%r0,-1; setp.lt.s32 %p0,%r0,%x; @%p0 bra L; ret;");
  const std::string text = write_function(function);
  EXPECT_THAT(text, HasSubstr(".loc 1 7 2\n"));
  EXPECT_THAT(text, HasSubstr(",0d3ff0000000000000;"));
  Function again = read_function(text);
  PassManager().enter_ssa(function);
  PassManager().enter_ssa(again);
  EXPECT_EQ(opcodes_of(again), opcodes_of(function));
}

TEST(ControlFlow, FindsDominatorsAndLoopsWithTwoEntries) {
  // 1 and 2 lead to each other, and the entry to both. 3 repeats.
  Function function;
  function.blocks.resize(5);
  function.blocks[0].successors = {1, 2};
  function.blocks[1].successors = {2};
  function.blocks[2].successors = {1, 3};
  function.blocks[3].successors = {3, 4};
  const ControlFlow flow(function);
  EXPECT_THAT(flow.dominator, ElementsAre(0, 0, 0, 2, 3));
  EXPECT_FALSE(flow.dominates(1, 2));
  EXPECT_THAT(flow.loop_depths(), ElementsAre(0, 1, 1, 1, 0));
  EXPECT_THAT(post_dominators(function, flow).dominator, ElementsAre(2, 2, 3, 4, 5, 5));
}

TEST(Values, AreEqualWhereTheArithmeticIs) {
  Values values;
  const Value x = values.unknown(32, "x");
  const Value step = values.unknown(32, "step");
  const Value next = values.product(values.sum(x, values.constant(32, 1)), step);
  EXPECT_EQ(values.sum(next, values.product(step, x), -1), step);
  EXPECT_EQ(values.bits(values.product(values.product(x, values.constant(32, 1 << 16)),
                                       values.constant(32, 1 << 16))),
            0);
  EXPECT_NE(values.product(x, x), x);
}

} // namespace
} // namespace gangway::optimizer

#include "formats/ptx/lexer.hpp"
#include "tests/plugin/optimizer/functions.hpp"

namespace gangway::optimizer {
namespace {

using formats::ptx::BadCode;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Key;
using testing::Not;

Program linked(std::initializer_list<std::string_view> texts) { return link(texts); }

TEST(Link, KeepsEqualLocalNamesApart) {
  const Program program = linked({".global .u32 n; .visible .func f { ld.global.u32 %r,[n]; }",
                                  ".global .u32 n; .visible .func g { ld.global.u32 %r,[n+4]; }"});
  EXPECT_THAT(program.find("f")->references, ElementsAre("n"));
  EXPECT_THAT(program.find("g")->text, HasSubstr("[n$link1+4]"));
}

TEST(Link, TellsAFunctionFromAnInstructionOfItsName) {
  const Program program = linked({".func add { ret; } .func f { @%p add.u32 %r,%r,1;\n"
                                  "L: add.u32 %r,%r,1; } .func g { call add; }",
                                  ".visible .func add { ret; }"});
  EXPECT_THAT(program.find("g")->text, HasSubstr("call add$link1;"));
  EXPECT_THAT(program.find("f")->references, ElementsAre());
}

TEST(Link, ResolvesWeakSymbolsAndAliases) {
  const Program program =
      linked({".extern .func a; .weak .func w { exit; } .func f { call w; call a; }",
              ".visible .func w { ret; } .visible .func a; .alias a,w;"});
  EXPECT_THAT(program.find("f")->text, HasSubstr("call w; call w;"));
  EXPECT_THAT(program.find("w")->text, HasSubstr("ret;"));
  EXPECT_THROW(linked({".visible .func f { }", ".visible .func f { }"}), BadCode);
}

TEST(Link, NumbersFilesAnewAndTakesTheNewestHeader) {
  const std::string text = linked({".version 6.0 .target sm_35\n.file 1 \"a.c\"\n",
                                   ".version 7.3 .target sm_30\n.file 1 \"b.c\"\n"
                                   ".func f {\n.loc 1 1 1\nret; }"})
                               .text();
  EXPECT_THAT(text, HasSubstr(".version 7.3\n.target sm_35\n"));
  EXPECT_THAT(text, HasSubstr(".file 2 \"b.c\"\n"));
  EXPECT_THAT(text, HasSubstr(".loc 2 1 1\n"));
}

TEST(Link, ReadsATextThatIsOneLine) {
  EXPECT_THAT(
      linked({".version 6.0.target sm_30.file 2 \"<dummy>\".global .u64 table[] = {0};"}).symbols,
      ElementsAre(Key("table")));
}

TEST(Link, PutsAVariableAfterThoseThatItNames) {
  const std::string text = linked({".extern .global .u32 z; .global .u64 a[1] = {generic(z)};",
                                   ".visible .global .u32 z;"})
                               .text();
  EXPECT_LT(text.find(".u32 z;"), text.find(".u64 a"));
  const Program circle = linked({".extern .global .u64 b; .visible .global .u64 a = b;",
                                 ".extern .global .u64 a; .visible .global .u64 b = a;"});
  EXPECT_THROW(circle.text(), BadCode);
}

TEST(Prune, KeepsWhatKernelsAndTheHostReach) {
  Program program = linked({".func called { } .func listed { } .func unused { call called; }"
                            ".global .u64 table = listed; .global .u32 spare;"
                            ".entry k { call called; }"});
  prune(program, std::vector<std::string>{"table", "absent"});
  EXPECT_THAT(program.symbols, ElementsAre(Key("called"), Key("k"), Key("listed"), Key("table")));
}

TEST(CapRegisters, LeavesAKernelWithAPointerCallToTheDriver) {
  Program program = linked({".visible .func far { P: .callprototype _; call %r,P; }"
                            ".visible .entry direct { } .visible .entry indirect { call far; }"});
  cap_registers(program, std::vector<std::string>{"direct", "indirect"});
  EXPECT_THAT(program.find("direct")->text, HasSubstr(".maxnreg 64\n{"));
  EXPECT_THAT(program.find("indirect")->text, Not(HasSubstr(".maxnreg")));
  EXPECT_THAT(program.find("far")->text, Not(HasSubstr(".visible")));
}

TEST(Ssa, GivesEachRegisterOneDefinition) {
  Function function =
      function_of("L: add.u32 %x,%x,%y; setp.lt.u32 %p0,%x,9; @%p0 bra L; st.u32 [%a],%x;");
  to_ssa(function);
  EXPECT_EQ(opcodes_of(function), "phi add.u32 setp.lt.u32 branch st.u32 ret ");
  RegisterSet defined(function);
  for_each_instruction(function, [&](const Instruction &each) {
    for (const Register output : each.outputs)
      EXPECT_TRUE(defined.insert(output));
  });
}

TEST(Coalesce, DropsTheCopiesOfALoopButNotThoseOfASwap) {
  const auto finished = [](const std::string &body) {
    Function function = cleaned("L:" + body + "st.u32 [%a],%x; setp.lt.u32 %p0,%x,%y; @%p0 bra L;");
    remove_phis(function);
    coalesce(function);
    return opcodes_of(function);
  };
  EXPECT_EQ(finished("add.u32 %x,%x,1;"), "add.u32 st.u32 setp.lt.u32 branch ret ");
  EXPECT_THAT(finished("mov.u32 %r0,%x; mov.u32 %x,%y; mov.u32 %y,%r0;"),
              testing::ContainsRegex("mov.*mov.*mov"));
}

TEST(InlineCalls, PassesArgumentsAndTheResult) {
  const Function twice =
      read_function(".func (.reg .u32 %out) twice (.reg .u32 %n) { add.u32 %out,%n,%n; }");
  Function function = function_of("mov.u32 %r0,21; call (%r1),twice,(%r0); st.u32 [%a],%r1;");
  inline_calls(function, [&](const Instruction &) { return &twice; });
  PassManager().enter_ssa(function);
  EXPECT_THAT(write_function(function), HasSubstr(",42;"));
  Function wrong = function_of("call twice,(%a);");
  EXPECT_THROW(inline_calls(wrong, [&](const Instruction &) { return &twice; }), BadCode);
}

TEST(Simplify, FindsThatALoopRunsOnce) {
  const std::string loop = "cvt.s64.s32 %d0,%x; L: st.u64 [%a],%d0; add.u64 %d0,%d0,1;"
                           "cvt.u32.u64 %r1,%d0; setp.lt.s32 %p0,%r1,%r0; @%p0 bra L;";
  EXPECT_EQ(opcodes_of(cleaned("add.u32 %r0,%x,1;" + loop)), "cvt.s64.s32 st.u64 ret ");
  EXPECT_EQ(loops_in(cleaned("add.u32 %r0,%x,2;" + loop)), 1U);
}

TEST(Simplify, AllowsForWrappingUnlessItIsToldOtherwise) {
  Function function = cleaned("add.u32 %r0,%x,1; setp.lt.u32 %p0,%x,%r0; @%p0 trap;");
  EXPECT_EQ(opcodes_of(function), "add.u32 setp.lt.u32 @trap ret ");
  std::vector<Instruction> &code = function.blocks[0].code;
  const auto test = std::ranges::find(code, "setp", &Instruction::name);
  code.insert(test, make("assume.lt.u32", {}, test->inputs));
  PassManager().clean(function);
  EXPECT_EQ(opcodes_of(function), "trap ret ");
}

TEST(Simplify, FoldsIntegersByTheirTypes) {
  const auto result = [](const std::string &instructions) {
    Function function =
        cleaned("mov.u32 %r0,-8; mov.u32 %r1,3;" + instructions + "st.u32 [%a],%r2;");
    return DataFlow(function).source(function.blocks[0].code.back().inputs[1]);
  };
  EXPECT_EQ(result("shr.s32 %r2,%r0,1;"), integer(-4));
  EXPECT_EQ(result("shr.u32 %r2,%r0,28;"), integer(15));
  EXPECT_EQ(result("min.s32 %r2,%r0,%r1;"), integer(-8));
  EXPECT_EQ(result("min.u32 %r2,%r0,%r1;"), integer(3));
  EXPECT_EQ(result("cvt.u32.u8 %r2,%r0;"), integer(248));
  EXPECT_EQ(result("setp.lt.u32 %p0,%r0,%r1; selp.u32 %r2,1,2,%p0;"), integer(2));
  EXPECT_TRUE(result("div.u32 %r2,%r1,0;").is_register());
  EXPECT_TRUE(result("min.s32 %r2,%x,0;").is_register());
}

TEST(Simplify, SharesNoLoadAndFoldsNoReal) {
  EXPECT_EQ(opcodes_of(cleaned("ld.f64 %f0,[%a]; ld.f64 %f1,[%a]; sub.f64 %f2,%f0,%f0;"
                               "add.f64 %f2,%f2,%f1; st.f64 [%a],%f2;")),
            "ld.f64 ld.f64 sub.f64 add.f64 st.f64 ret ");
}

TEST(Simplify, ForgetsAValueThatALaterIterationChanges) {
  // %r0 is 0 for two iterations.
  EXPECT_THAT(
      opcodes_of(cleaned("mov.u32 %r0,0; mov.u32 %r1,0; L: setp.ne.u32 %p0,%r0,0; @%p0 trap;"
                         "mov.u32 %r0,%r1; mov.u32 %r1,1; bra L;")),
      HasSubstr("@trap"));
}

TEST(DeadCode, DropsALoopWithoutEffectButNotAWait) {
  EXPECT_EQ(
      opcodes_of(cleaned("L: add.u32 %x,%x,1; setp.lt.u32 %p0,%x,%y; @%p0 bra L; st.u32 [%a],%y;")),
      "st.u32 ret ");
  EXPECT_EQ(loops_in(cleaned("L: ld.u32 %x,[%a]; setp.eq.u32 %p0,%x,0; @%p0 bra L;")), 1U);
  EXPECT_EQ(loops_in(cleaned("L: bra L;")), 1U);
}

TEST(DeadCode, KeepsABranchThatOnlyChoosesAValue) {
  EXPECT_THAT(
      opcodes_of(cleaned("setp.eq.u32 %p0,%x,0; @%p0 bra L; mov.u32 %y,1; L: st.u32 [%a],%y;")),
      HasSubstr("branch phi"));
}

TEST(Hoist, MovesOnlyTheLoadsThatComeFirstInEveryIteration) {
  Function function =
      cleaned("L: ld.u32 %r0,[%a]; setp.eq.u32 %p1,%x,3; @%p1 bra M;"
              "ld.u16 %r1,[%a+4]; st.u8 [%a+12],%r1;"
              "M: st.u32 [%a+16],%r0; ld.u8 %r2,[%a+8]; mul.lo.u32 %r3,%y,%y;"
              "add.u32 %r3,%r3,%r2; add.u32 %x,%x,%r3; setp.lt.u32 %p0,%x,9; @%p0 bra L;");
  hoist(function, ControlFlow(function).loops().at(0).header);
  EXPECT_THAT(opcodes_of(function), testing::StartsWith("ld.u32 mul.lo.u32 phi "));
}

TEST(Hoist, LeavesALoadThatMayBeOfAFlag) {
  Function function =
      cleaned("L: ld.u32 %r0,[%a]; setp.ne.u32 %p1,%r0,0; @%p1 bra M; st.u32 [%a+4],%x;"
              "M: add.u32 %x,%x,1; setp.lt.u32 %p0,%x,9; @%p0 bra L;");
  hoist(function, ControlFlow(function).loops().at(0).header);
  EXPECT_THAT(opcodes_of(function), testing::StartsWith("phi ld.u32 "));
}

TEST(Reconverge, GivesASearchOneLatch) {
  Function function = function_of("L: ld.u32 %r0,[%a]; setp.lt.u32 %p0,%r0,%x; @%p0 bra M;"
                                  "add.u32 %x,%x,1; setp.lt.u32 %p1,%x,%y; @%p1 bra L; bra E;"
                                  "M: sub.u32 %y,%y,1; setp.lt.u32 %p1,%x,%y; @%p1 bra L; E: ret;");
  tidy_blocks(function);
  const auto meets_inside = [&] {
    const ControlFlow flow(function);
    const Loop loop = flow.loops().at(0);
    return loop.contains(post_dominators(function, flow).dominator[loop.header]);
  };
  EXPECT_FALSE(meets_inside());
  reconverge(function);
  EXPECT_TRUE(meets_inside());
  const std::string once = opcodes_of(function);
  reconverge(function);
  EXPECT_EQ(opcodes_of(function), once);
}

} // namespace
} // namespace gangway::optimizer

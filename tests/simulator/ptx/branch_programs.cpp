/// Divergence, and reconverging afterwards.
#include "tests/simulator/ptx/program.hpp"

namespace gangway::instructions {
namespace {

using Thread = std::uint32_t;

/// GCC's code has all lanes of a warp do this, and counts on memory rising by 1. If the lanes have
/// not reconverged, it rises once for each group of them.
const std::string increment = R"(
ld.volatile.u32 %r7, [%memory]; add.u32 %r7, %r7, 1; st.volatile.u32 [%memory], %r7;
)";

Program in_lock_step(Program program) {
  program.name += "_reconverges";
  program.body += increment;
  program.memory = {1};
  program.software_only = "PTX does not promise where lanes reconverge";
  return program;
}

std::uint32_t collatz_steps(std::uint32_t number) {
  std::uint32_t steps = 0;
  for (; number != 1; ++steps)
    number = number % 2 == 0 ? number / 2 : 3 * number + 1;
  return steps;
}

std::vector<Program> diverging() {
  return {{.name = "bra/if_else",
           .body = R"(
         rem.u32 %r0, %lane, 3; setp.eq.u32 %p0, %r0, 0; @%p0 bra other;
         add.u32 %d, %lane, 100; bra done;
         other: mov.u32 %d, 7;
         done:)",
           .result = [](Thread t) { return t % 3 == 0 ? 7 : t + 100; }},
          {.name = "bra/constants_on_both_sides",
           .body = R"(
         setp.lt.u32 %p0, %lane, 5; mov.u32 %r0, 1; @!%p0 bra other;
         mov.u32 %r0, 2; mov.u32 %r1, 10; bra done;
         other: mov.u32 %r1, 20;
         done: add.u32 %d, %r0, %r1;)",
           .result = [](Thread t) { return t < 5 ? 12 : 21; }},
          {.name = "bra/cold_block_after_the_join",
           .body = R"(
         bra start;
         join: add.u32 %d, %d, 1; bra done;
         start: setp.ge.u32 %p0, %lane, 20; @%p0 bra cold; bra join;
         cold: mul.lo.u32 %d, %lane, 2; bra join;
         done:)",
           .result = [](Thread t) { return t >= 20 ? 2 * t + 1 : 1; }},
          {.name = "bra/nested",
           .body = R"(
         and.b32 %r0, %lane, 1; and.b32 %r1, %lane, 6;
         setp.eq.u32 %p0, %r0, 0; setp.eq.u32 %p1, %r1, 0; @%p0 bra even;
         @%p1 bra inner; add.u32 %d, %d, 1;
         inner: add.u32 %d, %d, 10; bra done;
         even: @!%p1 bra done; add.u32 %d, %d, 100;
         done:)",
           .result = [](Thread t) { return t % 2 == 1 ? 10 + (t % 8 > 1) : 100 * (t % 8 == 0); }},
          {.name = "brx.idx/guarded_with_a_repeated_target",
           .body = R"(
         rem.u32 %r0, %lane, 4; setp.lt.u32 %p0, %lane, 20;
         cases: .branchtargets one, two, one, done;
         @%p0 brx.idx %r0, cases;
         mov.u32 %d, 9; bra done;
         one: add.u32 %d, %d, 1;
         two: add.u32 %d, %d, 2;
         done:)",
           .result = [](Thread t) { return t >= 20 ? 9 : std::array{3, 2, 3, 0}[t % 4]; }},
          {.name = "brx.idx.uni/one_way_for_all",
           .body = R"(
         mov.u32 %r0, 1;
         cases: .branchtargets done, taken;
         brx.idx.uni %r0, cases;
         taken: mov.u32 %d, %lane;
         done:)",
           .result = [](Thread t) { return t; }},
          {.name = "bra/trip_count_by_lane",
           .body = R"(
         mov.u32 %r0, 0;
         again: setp.ge.u32 %p0, %r0, %lane; @%p0 bra done;
         add.u32 %r0, %r0, 1; add.u32 %d, %d, %r0; bra again;
         done:)",
           .result = [](Thread t) { return t * (t + 1) / 2; }},
          // Long enough for a scheduler to suspect the late lanes of spinning.
          {.name = "bra/long_loop_in_one_lane",
           .body = R"(
         setp.eq.u32 %p0, %lane, 9; selp.u32 %r0, 300000, 3, %p0;
         again: add.u32 %d, %d, 1; setp.lt.u32 %p0, %d, %r0; @%p0 bra again;)",
           .result = [](Thread t) { return t == 9 ? 300000 : 3; }},
          {.name = "bra/branch_inside_a_loop",
           .body = R"(
         add.u32 %r0, %lane, 1;
         again: setp.eq.u32 %p0, %r0, 1; @%p0 bra done;
         add.u32 %d, %d, 1; and.b32 %r1, %r0, 1; setp.eq.u32 %p1, %r1, 1; @%p1 bra odd;
         shr.u32 %r0, %r0, 1; bra again;
         odd: mad.lo.u32 %r0, %r0, 3, 1; bra again;
         done:)",
           .result = [](Thread t) { return collatz_steps(t + 1); }},
          {.name = "bra/loop_with_two_exits",
           .body = R"(
         again: setp.eq.u32 %p0, %d, %lane; @%p0 bra found;
         add.u32 %d, %d, 1; setp.lt.u32 %p0, %d, 10; @%p0 bra again;
         mov.u32 %d, 99; bra done;
         found: add.u32 %d, %d, 1000;
         done:)",
           .result = [](Thread t) { return t < 10 ? 1000 + t : 99; }},
          {.name = "bra/loop_with_two_entries",
           .body = R"(
         setp.lt.u32 %p0, %lane, 16; @%p0 bra middle;
         top: add.u32 %d, %d, 3;
         middle: add.u32 %d, %d, 4; setp.lt.u32 %p0, %d, 20; @%p0 bra top;)",
           .result = [](Thread t) { return t < 16 ? 25 : 21; }},
          // GCC ends a call that does not return with trap and exit, which no lane reaches.
          {.name = "trap/not_reached",
           .body = R"(
         setp.lt.u32 %p0, %lane, 8; setp.gt.u32 %p1, %lane, 40; @%p0 bra low;
         @%p1 bra fail; mov.u32 %d, 1; bra done;
         fail: trap; exit;
         low: @%p1 trap; mov.u32 %d, 2;
         done:)",
           .result = [](Thread t) { return t < 8 ? 2 : 1; }},
          {.name = "ret/at_different_places",
           .body = R"({
         .param .u32 argument; .param .u32 result; st.param.u32 [argument], %lane;
         call (result), classify, (argument); ld.param.u32 %d, [result]; })",
           .result = [](Thread t) { return t < 4 ? 1 : 2 + (t >= 20); },
           .declarations = R"(
         .func (.param .u32 out) classify (.param .u32 in) {
           .reg .u32 %v; .reg .pred %p; ld.param.u32 %v, [in];
           st.param.u32 [out], 1; setp.lt.u32 %p, %v, 4; @%p ret;
           setp.lt.u32 %p, %v, 20; @%p bra middle; st.param.u32 [out], 3; ret;
           middle: st.param.u32 [out], 2; ret; })"},
          {.name = "call/in_one_lane",
           .body = R"(
         setp.eq.u32 %p0, %lane, 3; mov.u32 %d, 5;
         { .param .u64 argument; st.param.u64 [argument], %memory; @%p0 call mark, (argument); }
         bar.warp.sync 0xffffffff; ld.volatile.u32 %d, [%memory+8];)",
           .result = [](Thread) { return 8; },
           .declarations = R"(
         .func mark (.param .u64 in) {
           .reg .u64 %to; .reg .u32 %v; ld.param.u64 %to, [in];
           mov.u32 %v, %lanemask_eq; atom.or.b32 %v, [%to+8], %v; ret; })"}};
}

} // namespace

std::vector<Program> branch_programs() {
  std::vector<Program> programs;
  for (const Program &program : diverging())
    programs.insert(programs.end(), {program, in_lock_step(program)});
  programs.push_back({.name = "bra.uni/by_warp",
                      .body = R"(
                        setp.eq.u32 %p0, %warp, 1; @%p0 bra.uni done; mov.u32 %d, 4; bra.uni done;
                        mov.u32 %d, 9;
                        done:)",
                      .result = [](Thread t) { return t / 32 == 1 ? 0 : 4; },
                      .shape = {.block = {32, 3}}});
  programs.push_back({.name = "exit/some_lanes",
                      .body = R"(
                        rem.u32 %r0, %lane, 4; setp.eq.u32 %p0, %r0, 0; @%p0 exit;
                        setp.eq.u32 %p0, %r0, 1; @%p0 ret; mov.u32 %d, %lane;)",
                      .result = [](Thread t) { return t % 4 < 2 ? no_result : t; }});
  programs.push_back({.name = "bra/reconverges_on_every_trip",
                      .body = R"(
                        mov.u32 %r0, 0;
                        again: setp.lt.u32 %p0, %lane, %r0; @%p0 bra skip; add.u32 %d, %d, 1;
                        skip:)" +
                              increment +
                              "add.u32 %r0, %r0, 1; setp.lt.u32 %p0, %r0, 40; @%p0 bra again;",
                      .result = [](Thread t) { return t + 1; },
                      .memory = {40},
                      .software_only = "PTX does not promise where lanes reconverge"});
  programs.push_back({.name = "activemask.b32/last_warp_is_short",
                      .body = "activemask.b32 %d;",
                      .result = [](Thread t) { return t < 32 ? 0xffffffff : 0x1f; },
                      .shape = {.block = {37}},
                      .preamble = harness::modern_preamble});
  return programs;
}

} // namespace gangway::instructions

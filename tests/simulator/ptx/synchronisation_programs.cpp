/// Barriers, contended atomics, and threads that wait for each other through memory.
#include "tests/simulator/ptx/program.hpp"

namespace gangway::instructions {
namespace {

using Thread = std::uint32_t;
using harness::modern_preamble;

/// Holds the first warp up, so that a barrier that does not wait shows.
const std::string first_warp_is_slow = R"(
  setp.eq.u32 %p3, %warp, 0; selp.u32 %r7, 20000, 1, %p3;
  slow: ld.volatile.u32 %r6, [%memory+4092]; sub.u32 %r7, %r7, 1; setp.ne.u32 %p3, %r7, 0;
  @%p3 bra slow;
)";

/// Every thread counts itself in, passes `barrier`, and reads the count.
Program counting(const std::string &name, const std::string &before, const std::string &barrier,
                 std::function<std::uint32_t(Thread)> result) {
  return {.name = name,
          .body = before + first_warp_is_slow + "atom.add.u32 %r0, [%memory], 1;" + barrier +
                  "ld.volatile.u32 %d, [%memory];",
          .result = std::move(result),
          .shape = {.block = {32, 4}},
          .preamble = modern_preamble};
}

Program reducing(const std::string &opcode, const std::string &variant, const std::string &operands,
                 int voters, std::uint32_t result) {
  const bool counts = opcode.ends_with(".u32");
  return {.name = opcode + "/" + variant,
          .body = first_warp_is_slow + "setp.lt.u32 %p0, %thread, " + std::to_string(voters) + ";" +
                  opcode + (counts ? " %d, " : " %p1, ") + operands +
                  (counts ? ";" : "; selp.u32 %d, 1, 0, %p1;"),
          .result = [result](Thread) { return result; },
          .shape = {.block = {96}},
          .preamble = modern_preamble};
}

/// Twenty times, the threads for which %p1 holds add 1 to a plain word, under a lock.
Program locking(const std::string &name, const std::string &choose, const harness::Shape &shape,
                std::uint32_t contenders, const std::string &preamble) {
  return {.name = "atom.cas.b32/" + name,
          .body = choose + R"(
            @!%p1 bra done; mov.u32 %r2, 0;
            take: atom.cas.b32 %r0, [%memory], 0, 1; setp.ne.u32 %p0, %r0, 0; @%p0 bra take;
            membar.gl; ld.volatile.u32 %r1, [%memory+4]; mov.u32 %r3, 0;
            linger: add.u32 %r3, %r3, 1; setp.lt.u32 %p0, %r3, 100; @%p0 bra linger;
            add.u32 %r1, %r1, 1; st.volatile.u32 [%memory+4], %r1; membar.gl;
            atom.exch.b32 %r0, [%memory], 0;
            add.u32 %r2, %r2, 1; setp.lt.u32 %p0, %r2, 20; @%p0 bra take;
            done:)",
          .result = [](Thread) { return 0; },
          .shape = shape,
          .memory = {0, 20 * contenders},
          .preamble = preamble};
}

/// The threads for which %p1 holds wait for a word that the others write.
Program waiting(const std::string &name, const std::string &choose, const harness::Shape &shape,
                const std::string &fence = "membar.gl") {
  return {.name = name,
          .body = choose + "@%p1 bra wait; st.volatile.u32 [%memory+4], 77;" + fence + R"(;
            st.volatile.u32 [%memory], 1;
            wait: ld.volatile.u32 %r0, [%memory]; setp.eq.u32 %p0, %r0, 0; @%p0 bra wait;)" +
                  fence + "; ld.volatile.u32 %d, [%memory+4];",
          .result = [](Thread) { return 77; },
          .shape = shape,
          .preamble = modern_preamble};
}

/// All 256 threads apply one atomic to one word, with the same operand.
Program contending(const std::string &opcode, const std::string &operands,
                   std::vector<std::uint32_t> memory) {
  return {.name = opcode + "/contended",
          .body = "{ .reg .b" + opcode.substr(opcode.size() - 2) + " %old;" + opcode +
                  " %old, [%memory], " + operands + "; }",
          .result = [](Thread) { return 0; },
          .shape = {.grid = {4}, .block = {64}},
          .memory = std::move(memory),
          .preamble = modern_preamble};
}

/// Clang's code, in which each lane is a thread of its own.
std::vector<Program> lane_programs() {
  const std::string apart = "PTX has a warp's lanes wait for each other at every barrier";
  return {// As in Clang's `omp_set_lock` and `omp_unset_lock`.
          {.name = "atom.cas.b32/lock_in_a_function",
           .body = R"(
         { .param .u64 where; st.param.u64 [where], %memory; call lock, (where); }
         ld.u32 %r1, [%memory+4]; add.u32 %r1, %r1, 1; st.u32 [%memory+4], %r1; membar.gl;
         atom.exch.b32 %r0, [%memory], 0; barrier.sync 8; ld.u32 %d, [%memory+4];)",
           .result = [](Thread) { return 70; },
           .shape = {.block = {70}},
           .declarations = R"(.func lock(.param .u64 word) {
         .reg .u64 %x; .reg .u32 %old; .reg .pred %p; ld.param.u64 %x, [word];
         take: atom.cas.b32 %old, [%x], 0, 1; setp.ne.u32 %p, %old, 0; @%p bra take;
         membar.gl; ret; })",
           .preamble = modern_preamble},
          // The last lane goes first, and each waits with plain loads for the one above it.
          {.name = "membar.gl/lanes_wait_in_a_chain",
           .body = R"(
         sub.u32 %r1, 31, %lane;
         wait: membar.gl; ld.u32 %d, [%memory]; setp.ne.u32 %p0, %d, %r1; @%p0 bra wait;
         add.u32 %r0, %d, 1; st.u32 [%memory], %r0; membar.gl;)",
           .result = [](Thread t) { return 31 - t; },
           .memory = {32},
           .preamble = modern_preamble},
          // As in Clang's `critical`: the lanes that came together take turns.
          {.name = "activemask.b32/steers_a_critical_section",
           .body = R"(
         setp.ge.u32 %p0, %lane, 20; @%p0 bra done; activemask.b32 %r2; mov.u32 %r1, 0;
         turn: setp.ne.u32 %p0, %r1, %lane; @%p0 bra pass;
         ld.u32 %r0, [%memory]; add.u32 %r3, %r0, 1; st.u32 [%memory], %r3; add.u32 %d, %r2, %r0;
         pass: bar.warp.sync %r2; add.u32 %r1, %r1, 1; setp.lt.u32 %p0, %r1, 32; @%p0 bra turn;
         done: barrier.sync 8;)",
           .result = [](Thread t) { return t < 20 ? 0xfffff + t : 0; },
           .preamble = modern_preamble,
           .software_only = "PTX does not promise which lanes run together"},
          // 40 threads meet twice, while the rest of their second warp waits for the whole block.
          {.name = "barrier.sync/some_lanes_pass_an_inner_barrier",
           .body = first_warp_is_slow + R"(
         setp.ge.u32 %p0, %thread, 40; @%p0 bra idle;
         atom.add.u32 %r0, [%memory], 1; barrier.sync 7, 64; ld.volatile.u32 %d, [%memory];
         barrier.sync 7, 64; atom.add.u32 %r0, [%memory], 100; barrier.sync 8; bra done;
         idle: barrier.sync 8; ld.volatile.u32 %d, [%memory];
         done:)",
           .result = [](Thread t) { return t < 40 ? 40 : 4040; },
           .shape = {.block = {96}},
           .preamble = modern_preamble,
           .software_only = apart},
          {.name = "barrier.sync/count_is_rounded_up_to_whole_warps",
           .body = first_warp_is_slow + R"(
         mov.u32 %r1, 1; mov.u32 %r2, 33;
         barrier.sync 6, %r1; atom.add.u32 %r0, [%memory], 1; barrier.sync 7, %r2;
         ld.volatile.u32 %d, [%memory];)",
           .result = [](Thread) { return 64; },
           .shape = {.block = {64}},
           .preamble = modern_preamble,
           .software_only = "Clang's runtime relies on it, but PTX asks for a multiple of 32"},
          {.name = "barrier.red.popc.u32/halves_of_two_warps",
           .body = first_warp_is_slow + R"(
         setp.lt.u32 %p1, %thread, 37; setp.ge.u32 %p0, %lane, 16; @%p0 bra upper;
         barrier.red.popc.u32 %d, 1, 64, %p1; bra done;
         upper: barrier.red.popc.u32 %d, 2, 64, %p1;
         done:)",
           .result = [](Thread t) { return t % 32 < 16 ? 21 : 16; },
           .shape = {.block = {64}},
           .preamble = modern_preamble,
           .software_only = apart}};
}

} // namespace

std::vector<Program> synchronisation_programs() {
  const auto all_128 = [](Thread) { return 128; };
  const auto last_warp_left = [](Thread t) { return t < 96 ? 96 : no_result; };
  const std::string last_warp_leaves = "setp.eq.u32 %p0, %warp, 3; @%p0 exit;";
  const std::string lane_zero = "setp.eq.u32 %p1, %lane, 0;";
  std::vector<Program> programs = {
      counting("bar.sync/whole_block", "", "bar.sync 0;", all_128),
      counting("bar.sync/number_and_count_in_registers", "",
               "mov.u32 %r0, 15; mov.u32 %r1, 128; bar.sync %r0, %r1;", all_128),
      counting("barrier.sync.aligned/whole_block", "", "barrier.sync.aligned 1;", all_128),
      counting("barrier.sync/from_two_places", "", R"(
               setp.lt.u32 %p0, %lane, 11; @%p0 bra other; barrier.sync 0; bra done;
               other: barrier.sync 0;
               done:)",
               all_128),
      counting("bar.sync/counts_some_warps", last_warp_leaves, "bar.sync 1, 96;", last_warp_left),
      counting("bar.sync/after_a_warp_has_exited", last_warp_leaves, "bar.sync 0;", last_warp_left),
      counting("bar.sync/after_some_lanes_have_exited", "setp.ge.u32 %p0, %lane, 8; @%p0 exit;",
               "bar.sync 0;", [](Thread t) { return t % 32 < 8 ? 32 : no_result; }),
      counting("exit/releases_a_barrier", "",
               "setp.eq.u32 %p0, %warp, 0; membar.cta; @%p0 exit; bar.sync 0;",
               [](Thread t) { return t < 32 ? no_result : 128; }),
      counting("bar.arrive/does_not_wait_but_counts", "", R"(
               setp.eq.u32 %p0, %warp, 0; @%p0 bra producer;
               bar.sync 2, 128; st.volatile.u32 [%memory+8], 1; bra done;
               producer: bar.arrive 2, 128;
               echo: ld.volatile.u32 %r0, [%memory+8]; setp.eq.u32 %p0, %r0, 0; @%p0 bra echo;
               done:)",
               all_128),
      {.name = "bar.arrive/before_the_others_may_start",
       .body = R"(
         setp.eq.u32 %p0, %warp, 0; @%p0 bra early;
         wait: ld.volatile.u32 %d, [%memory]; setp.eq.u32 %p0, %d, 0; @%p0 bra wait;
         bar.sync 0, 64; bra done;
         early: bar.arrive 0, 64; mov.u32 %d, 5; st.volatile.u32 [%memory], 5;
         done:)",
       .result = [](Thread) { return 5; },
       .shape = {.block = {32, 2}}},
      {.name = "bar.sync/two_barriers_at_once",
       .body = first_warp_is_slow + R"(
         and.b32 %r1, %warp, 1; mad.wide.u32 %x0, %r1, 4, %memory; add.u32 %r2, %r1, 1;
         atom.add.u32 %r0, [%x0], %r2; bar.sync %r1, 64; ld.volatile.u32 %d, [%x0];)",
       .result = [](Thread t) { return 64 * (t / 32 % 2 + 1); },
       .shape = {.block = {32, 4}}},
      // Round n has n + 1 warps meet. GCC 12 builds its futex in this way.
      {.name = "bar.sync/count_changes_between_uses",
       .body = R"(
         mov.u32 %r1, 0;
         round: setp.gt.u32 %p0, %warp, %r1; @%p0 bra rest;
         mad.wide.u32 %x0, %r1, 4, %memory; atom.add.u32 %r0, [%x0], 1;
         mad.lo.u32 %r2, %r1, 32, 32; bar.sync 1, %r2; ld.volatile.u32 %r0, [%x0]; add.u32 %d, %d, %r0;
         rest: bar.sync 0; add.u32 %r1, %r1, 1; setp.lt.u32 %p0, %r1, 4; @%p0 bra round;)",
       .result = [](Thread t) { return std::array{320, 288, 224, 128}[t / 32]; },
       .shape = {.block = {32, 4}}},
      {.name = "bar.sync/rotates_shared_memory_in_each_block",
       .body = R"(
         mov.u32 %r0, %tid.x; mov.u64 %x0, ring; mad.wide.u32 %x1, %r0, 4, %x0;
         add.u32 %r0, %r0, 33; rem.u32 %r0, %r0, 100; mad.wide.u32 %x2, %r0, 4, %x0;
         mov.u32 %d, %thread; mov.u32 %r1, 0;
         again: st.shared.u32 [%x1], %d; bar.sync 0; ld.shared.u32 %d, [%x2]; bar.sync 0;
         add.u32 %r1, %r1, 1; setp.lt.u32 %p0, %r1, 10; @%p0 bra again;)",
       .result = [](Thread t) { return t / 100 * 100 + (t + 330) % 100; },
       .shape = {.grid = {7}, .block = {100}},
       .declarations = ".shared .align 4 .u32 ring[100];\n"},
      {.name = "bar.warp.sync/from_two_places",
       .body = R"(
         setp.lt.u32 %p0, %lane, 11; @%p0 bra other;
         atom.add.u32 %r0, [%memory], 1; bar.warp.sync 0xffffffff; ld.volatile.u32 %d, [%memory];
         bra done;
         other: atom.add.u32 %r0, [%memory], 2; bar.warp.sync 0xffffffff;
         ld.volatile.u32 %d, [%memory];
         done:)",
       .result = [](Thread) { return 21 + 2 * 11; },
       .preamble = modern_preamble},
      reducing("bar.red.popc.u32", "some", "0, %p0", 41, 41),
      reducing("bar.red.popc.u32", "negated_and_counted", "1, 96, !%p0", 41, 55),
      reducing("bar.red.or.pred", "one", "0, %p0", 1, 1),
      reducing("bar.red.or.pred", "none", "1, 96, %p0", 0, 0),
      reducing("bar.red.and.pred", "all", "0, %p0", 96, 1),
      reducing("bar.red.and.pred", "all_but_one", "0, %p0", 95, 0),
      reducing("barrier.red.or.aligned.pred", "one", "0, 96, %p0", 1, 1),
      {.name = "bar.red.popc.u32/starts_afresh",
       .body = R"(
         setp.lt.u32 %p0, %thread, 50; bar.red.popc.u32 %r0, 0, %p0;
         setp.lt.u32 %p0, %thread, 3; bar.red.popc.u32 %d, 0, %p0; mad.lo.u32 %d, %r0, 100, %d;)",
       .result = [](Thread) { return 5003; },
       .shape = {.block = {64}}},
      contending("atom.add.u32", "3", {768}),
      contending("atom.add.u64", "0x80000001", {256, 128}),
      contending("atom.add.f32", "0f3f000000", {0x43000000}),
      contending("atom.add.f64", "0d3fe0000000000000", {0, 0x40600000}),
      contending("atom.inc.u32", "99", {56}),
      contending("atom.dec.u32", "99", {44}),
      contending("atom.xor.b32", "5", {0}),
      {.name = "atom.add.u32/tickets_are_distinct",
       .body = R"(
         atom.add.u32 %r0, [%memory], 1; mad.wide.u32 %x0, %r0, 4, %memory;
         atom.add.u32 %d, [%x0+4], 1;)",
       .result = [](Thread) { return 0; },
       .shape = {.grid = {8}, .block = {96}},
       .memory = {768, 1, 1}},
      {.name = "atom.cas.b32/one_winner",
       .body = R"(
         atom.cas.b32 %r0, [%memory], 0, 9; setp.eq.u32 %p0, %r0, 0;
         @%p0 atom.add.u32 %r0, [%memory+4], 1;)",
       .result = [](Thread) { return 0; },
       .shape = {.grid = {3}, .block = {64}},
       .memory = {9, 1}},
      locking("lock_between_warps", lane_zero, {.block = {32, 8}}, 8, harness::gcc_preamble),
      locking("lock_between_blocks", lane_zero, {.grid = {12}, .block = {32}}, 12,
              harness::gcc_preamble),
      locking("lock_between_lanes", "mov.pred %p1, 1;", {.block = {32}}, 32, modern_preamble),
      waiting("membar.cta/waits_for_a_later_warp", "setp.lt.u32 %p1, %warp, 3;", {.block = {32, 4}},
              "membar.cta"),
      waiting("membar.gl/waits_for_an_earlier_block", "setp.ne.u32 %p1, %warp, 0;",
              {.grid = {200}, .block = {32}}),
      waiting("membar.sys/waits_for_a_later_block", "setp.eq.u32 %p1, %warp, 0;",
              {.grid = {2}, .block = {32}}, "membar.sys"),
      waiting("bra/waits_for_a_later_lane", "setp.ne.u32 %p1, %lane, 31;", {.block = {32}}),
      waiting("bra/waits_for_an_earlier_lane", "setp.ne.u32 %p1, %lane, 0;", {.block = {32}})};

  Program cancelled = counting("exit/releases_a_counted_barrier", "",
                               "setp.eq.u32 %p0, %warp, 0; membar.cta; @%p0 exit; bar.sync 1, 128;",
                               [](Thread t) { return t < 32 ? no_result : 128; });
  cancelled.software_only = "GCC 14 relies on it, but PTX promises it only for a whole block";
  programs.push_back(cancelled);
  // As at the end of GCC's simd loops: one lane has done so many atomics that it seemed to spin.
  programs.push_back({.name = "bar.warp.sync/restores_lock_step",
                      .body = R"(
                        setp.eq.u32 %p0, %lane, 9; selp.u32 %r1, 5000, %lane, %p0;
                        again: atom.add.u32 %r0, [%memory+4], 1; add.u32 %d, %d, 1;
                        setp.lt.u32 %p0, %d, %r1; @%p0 bra again; bar.warp.sync 0xffffffff;
                        ld.u32 %r0, [%memory]; add.u32 %r0, %r0, 1; st.u32 [%memory], %r0;)",
                      .result = [](Thread t) { return t == 9 ? 5000 : std::max(t, 1U); },
                      .memory = {1, 5000 + 496 - 9 + 1},
                      .software_only = "PTX does not promise lock-step"});
  for (Program &program : lane_programs())
    programs.push_back(std::move(program));
  return programs;
}

} // namespace gangway::instructions

/// Calls, parameters, frames and scopes.
#include "tests/simulator/ptx/program.hpp"

namespace gangway::instructions {
namespace {

using Thread = std::uint32_t;

const std::string three_functions = R"(
.func (.param .u32 out) twice (.param .u32 in) {
  .reg .u32 %v; ld.param.u32 %v, [in]; add.u32 %v, %v, %v; st.param.u32 [out], %v; ret; }
.func (.param .u32 out) square (.param .u32 in) {
  .reg .u32 %v; ld.param.u32 %v, [in]; mul.lo.u32 %v, %v, %v; st.param.u32 [out], %v; ret; }
.func (.param .u32 out) seven (.param .u32 in) { st.param.u32 [out], 7; ret; }
.global .align 8 .u64 functions[3] = {twice, square, seven};
)";

/// Calls the function at %x0 with the lane's number.
const std::string call_through_pointer = R"({
  .param .u32 argument; .param .u32 result; st.param.u32 [argument], %lane;
  prototype: .callprototype (.param .u32 _) _ (.param .u32 _);
  call (result), %x0, (argument), prototype; ld.param.u32 %d, [result]; })";

const std::string call_by_lane = R"(
  rem.u32 %r0, %lane, 3; mov.u64 %x0, functions; mad.wide.u32 %x0, %r0, 8, %x0;
  ld.global.u64 %x0, [%x0];)" + call_through_pointer;

std::uint32_t called_by_lane(Thread t) { return std::array{2 * t, t * t, 7U}[t % 3]; }

std::uint32_t fibonacci(std::uint32_t index) {
  return index < 2 ? index : fibonacci(index - 1) + fibonacci(index - 2);
}

} // namespace

std::vector<Program> call_programs() {
  const std::string with_alloca = ".version 7.3\n.target sm_52\n.address_size 64\n";
  return {
      {.name = "alloca/blocks_differ_by_lane_and_do_not_overlap",
       .body = R"(
         mul.wide.u32 %x0, %lane, 8; add.u64 %x1, %x0, 8; alloca.u64 %x2, %x1; alloca.u64 %x3, 4, 32;
         add.u64 %x2, %x2, %x0; st.local.u32 [%x2], %lane; st.local.u32 [%x3], 100;
         cvta.local.u64 %x2, %x2; ld.u32 %r0, [%x2]; ld.local.u32 %r1, [%x3]; add.u32 %d, %r0, %r1;
         cvt.u32.u64 %r2, %x3; and.b32 %r2, %r2, 31; add.u32 %d, %d, %r2;)",
       .result = [](Thread t) { return t + 100; },
       .preamble = with_alloca},
      {.name = "alloca/a_return_frees_only_its_own",
       .body = R"(
         alloca.u64 %x0, 4; st.local.u32 [%x0], %lane; mov.u32 %r0, 0;
         again: call scribble; add.u32 %r0, %r0, 1; setp.lt.u32 %p0, %r0, 3000; @%p0 bra again;
         ld.local.u32 %d, [%x0];)",
       .result = [](Thread t) { return t; },
       .declarations = R"(
         .func scribble { .reg .u64 %a; alloca.u64 %a, 256; st.local.u32 [%a], 99; ret; })",
       .preamble = with_alloca},
      {.name = "stackrestore/frees_what_came_after_stacksave",
       .body = R"(
         alloca.u64 %x0, 4; st.local.u32 [%x0], %lane; mov.u32 %r0, 0;
         again: stacksave.u64 %x1; alloca.u64 %x2, 256; st.local.u32 [%x2], 99; stackrestore.u64 %x1;
         add.u32 %r0, %r0, 1; setp.lt.u32 %p0, %r0, 3000; @%p0 bra again; ld.local.u32 %d, [%x0];)",
       .result = [](Thread t) { return t; },
       .preamble = with_alloca},
      {.name = "call/arguments_of_several_types",
       .body = R"(
         cvt.u64.u32 %x0, %lane; shl.b64 %x0, %x0, 40; {
         .param .u32 one; .param .u64 two; .param .f32 three; .param .f64 four; .param .u32 result;
         st.param.u32 [one], 1; st.param.u64 [two], %x0; st.param.f32 [three], 0f42c80000;
         st.param.f64 [four], 0d408f400000000000;
         call (result), total, (one, two, three, four); ld.param.u32 %d, [result]; })",
       .result = [](Thread t) { return 1 + t + 100 + 1000; },
       .declarations = R"(
         .func (.param .u32 out) total (.param .u32 a, .param .u64 b, .param .f32 c, .param .f64 e) {
           .reg .u32 %s, %v; .reg .u64 %w; .reg .f32 %f; .reg .f64 %g;
           ld.param.u32 %s, [a]; ld.param.u64 %w, [b]; ld.param.f32 %f, [c]; ld.param.f64 %g, [e];
           shr.u64 %w, %w, 40; cvt.u32.u64 %v, %w; add.u32 %s, %s, %v;
           cvt.rzi.u32.f32 %v, %f; add.u32 %s, %s, %v; cvt.rzi.u32.f64 %v, %g; add.u32 %s, %s, %v;
           st.param.u32 [out], %s; ret; })"},
      {.name = "call/parameter_arrays",
       .body = R"({
         .param .align 8 .b8 argument[24]; .param .align 4 .b8 result[12];
         st.param.u64 [argument], 5; st.param.u32 [argument+8], %lane; st.param.u16 [argument+12], 300;
         st.param.u8 [argument+14], 255; st.param.v2.u32 [argument+16], {%lane, %thread};
         call (result), rearrange, (argument);
         ld.param.u32 %d, [result]; ld.param.u32 %r0, [result+4]; ld.param.u32 %r1, [result+8];
         mad.lo.u32 %d, %r0, 1000, %d; mad.lo.u32 %d, %r1, 1000000, %d; })",
       .result = [](Thread t) { return 5 + t + 299 * 1000 + 2 * t * 1000000; },
       .declarations = R"(
         .func (.param .align 4 .b8 out[12]) rearrange (.param .align 8 .b8 in[24]) {
           .reg .b32 %a, %b;
           ld.param.u32 %a, [in]; ld.param.u32 %b, [in+8]; add.u32 %a, %a, %b; st.param.u32 [out], %a;
           ld.param.u16 %a, [in+12]; ld.param.s8 %b, [in+14]; add.u32 %a, %a, %b;
           st.param.u32 [out+4], %a;
           ld.param.v2.u32 {%a, %b}, [in+16]; add.u32 %a, %a, %b; st.param.u32 [out+8], %a; ret; })"},
      {.name = "st.param.v4.b32/and_the_other_shapes_of_clang",
       .body = R"({
         .param .align 16 .b8 argument[48]; .param .u32 result; .reg .b16 %h<2>; .reg .f64 %f<2>;
         mov.u32 %r0, 1; mov.u32 %r1, 2; st.param.v4.b32 [argument], {%r0, %r1, %r0, %lane};
         mov.f64 %f0, 1000.0; mov.f64 %f1, 8000.0; st.param.v2.f64 [argument+16], {%f0, %f1};
         st.param.v2.b32 [argument+32], {%r0, %r1}; mov.u16 %h0, 0x80; mov.u16 %h1, 0xff;
         st.param.v2.b8 [argument+40], {%h0, %h1}; st.param.b8 [argument+42], %h1;
         call (result), gather, (argument); ld.param.u32 %d, [result]; })",
       .result = [](Thread t) { return t + 7000 + 2 - 128 + 255; },
       .declarations = R"(
         .func (.param .u32 out) gather (.param .align 16 .b8 in[48]) {
           .reg .b32 %s, %v; .reg .f64 %f<2>; ld.param.u32 %s, [in+12];
           ld.param.v2.f64 {%f0, %f1}, [in+16]; sub.f64 %f0, %f1, %f0; cvt.rzi.u32.f64 %v, %f0;
           add.u32 %s, %s, %v; ld.param.u32 %v, [in+36]; add.u32 %s, %s, %v;
           ld.param.s16 %v, [in+40]; add.u32 %s, %s, %v; ld.param.u8 %v, [in+42];
           add.u32 %s, %s, %v; st.param.u32 [out], %s; ret; })",
       .preamble = harness::modern_preamble},
      {.name = "call.uni/no_arguments",
       .body = "call.uni count; call count; bar.sync 0; ld.global.u32 %d, [calls];",
       .result = [](Thread) { return 64; },
       .declarations = R"(
         .global .align 4 .u32 calls;
         .func count { .reg .u32 %v; atom.global.add.u32 %v, [calls], 1; })"},
      {.name = "call/recursion_to_different_depths",
       .body = R"(
         rem.u32 %r0, %lane, 9; {
         .param .u32 argument; .param .u32 result; st.param.u32 [argument], %r0;
         call (result), fibonacci, (argument); ld.param.u32 %d, [result]; })",
       .result = [](Thread t) { return fibonacci(t % 9); },
       .declarations = R"(
         .func (.param .u32 out) fibonacci (.param .u32 in) {
           .reg .u32 %n, %a, %b; .reg .pred %small;
           ld.param.u32 %n, [in]; setp.lt.u32 %small, %n, 2; @%small bra done;
           sub.u32 %a, %n, 1; sub.u32 %b, %n, 2;
           { .param .u32 x; .param .u32 y; st.param.u32 [x], %a; call (y), fibonacci, (x);
             ld.param.u32 %a, [y]; }
           { .param .u32 x; .param .u32 y; st.param.u32 [x], %b; call (y), fibonacci, (x);
             ld.param.u32 %b, [y]; }
           add.u32 %n, %a, %b;
           done: st.param.u32 [out], %n; ret; })"},
      // Each level hands down the address of its own variable, and the next level adds to it.
      {.name = "call/local_frames_in_recursion",
       .body = R"({
         .local .align 4 .u32 top; .param .u64 place; .param .u32 depth;
         st.local.u32 [top], 0; cvta.local.u64 %x0, top; rem.u32 %r0, %lane, 6;
         st.param.u64 [place], %x0; st.param.u32 [depth], %r0; call descend, (place, depth);
         ld.local.u32 %d, [top]; })",
       .result = [](Thread t) { return t % 6 * (t % 6 + 1) / 2; },
       .declarations = R"(
         .func descend (.param .u64 parent, .param .u32 level) {
           .local .align 16 .b8 frame[16]; .reg .u64 %up, %own; .reg .u32 %n, %v; .reg .pred %last;
           ld.param.u64 %up, [parent]; ld.param.u32 %n, [level];
           cvta.local.u64 %own, frame; st.u32 [%own], %n; setp.eq.u32 %last, %n, 0; @%last bra done;
           sub.u32 %n, %n, 1;
           { .param .u64 x; .param .u32 y; st.param.u64 [x], %own; st.param.u32 [y], %n;
             call descend, (x, y); }
           done: ld.u32 %n, [%own]; ld.u32 %v, [%up]; add.u32 %v, %v, %n; st.u32 [%up], %v; ret; })"},
      {.name = "call/a_local_with_more_alignment_than_its_callers",
       .body = R"({
         .local .align 4 .u32 own[4]; .param .u32 result; st.local.u32 [own+12], %lane;
         call (result), aligned; ld.param.u32 %r0, [result]; ld.local.u32 %r1, [own+12];
         add.u32 %d, %r0, %r1; })",
       .result = [](Thread t) { return t + 1000; },
       // Clang finds the elements of such a variable with `or`.
       .declarations = R"(
         .func (.param .u32 out) aligned {
           .local .align 64 .b8 wide[64]; .reg .u64 %a; .reg .u32 %v;
           st.local.u32 [wide+16], 1000; st.local.u32 [wide+60], 5; mov.u64 %a, wide;
           or.b64 %a, %a, 16; ld.local.u32 %v, [%a]; st.param.u32 [out], %v; ret; })"},
      {.name = "call/defined_after_its_caller",
       .body = "{ .param .u32 result; call (result), outer; ld.param.u32 %d, [result]; }",
       .result = [](Thread) { return 12; },
       .declarations = R"(
         .func (.param .u32 out) inner;
         .func (.param .u32 out) outer {
           .reg .u32 %v; { .param .u32 result; call (result), inner; ld.param.u32 %v, [result]; }
           add.u32 %v, %v, 1; st.param.u32 [out], %v; ret; }
         .func (.param .u32 out) inner { st.param.u32 [out], 11; ret; })"},
      {.name = "call/indirect",
       .body = "mov.u64 %x0, square;" + call_through_pointer,
       .result = [](Thread t) { return t * t; },
       .declarations = three_functions},
      {.name = "call/indirect_by_lane",
       .body = call_by_lane,
       .result = called_by_lane,
       .declarations = three_functions},
      {.name = "call/indirect_by_lane_reconverges",
       .body = call_by_lane + "ld.u32 %r0, [%memory]; add.u32 %r0, %r0, 1; st.u32 [%memory], %r0;",
       .result = called_by_lane,
       .memory = {1},
       .declarations = three_functions,
       .software_only = "PTX does not promise where lanes reconverge"},
      {.name = "mov.u64/function_address_is_data",
       .body = R"(
         mov.u64 %x0, seven; ld.global.u64 %x1, [functions+16]; ld.global.u64 %x2, [functions];
         setp.eq.u64 %p0, %x0, %x1; setp.ne.u64 %p1, %x0, %x2; and.pred %p0, %p0, %p1;
         selp.u32 %d, 1, 0, %p0;)",
       .result = [](Thread) { return 1; },
       .declarations = three_functions},
      {.name = "exit/inside_a_call",
       .body = "mov.u32 %d, 3; call leave_if_odd;",
       .result = [](Thread t) { return t % 2 == 1 ? no_result : 3; },
       .declarations = R"(
         .func leave .noreturn { exit; }
         .func leave_if_odd {
           .reg .u32 %v; .reg .pred %odd; mov.u32 %v, %laneid; and.b32 %v, %v, 1;
           setp.eq.u32 %odd, %v, 1; @%odd call leave; ret; })",
       .preamble = harness::modern_preamble},
      // Clang indexes a structure that is passed by value in this way.
      {.name = "ld.param.u32/through_the_address_of_a_parameter",
       .body = R"({
         .param .align 4 .b8 argument[12]; .param .u32 index; .param .u32 result;
         st.param.u32 [argument], %lane; st.param.u32 [argument+4], 200;
         st.param.u32 [argument+8], 3000; rem.u32 %r0, %lane, 3; st.param.u32 [index], %r0;
         call (result), pick, (index, argument); ld.param.u32 %d, [result]; })",
       .result = [](Thread t) { return std::array<Thread, 3>{t, 200, 3000}[t % 3] + 3000; },
       .declarations = R"(
         .func (.param .u32 out) pick (.param .u32 which, .param .align 4 .b8 three[12]) {
           .reg .u64 %x; .reg .u32 %v<2>; mov.b64 %x, three; ld.param.u32 %v0, [which];
           mad.wide.u32 %x, %v0, 4, %x; ld.param.u32 %v0, [%x]; ld.param.u32 %v1, [three+8];
           add.u32 %v0, %v0, %v1; st.param.u32 [out], %v0; ret; })",
       .preamble = harness::modern_preamble},
      {.name = "ld.param.u64/through_the_address_of_a_kernels_parameter",
       .body = R"(
         mov.b64 %x1, second; ld.param.u64 %x2, [%x1]; st.u32 [%x2], 5; mov.u32 %d, 1;)",
       .result = [](Thread) { return 1; },
       .memory = {5},
       .preamble = harness::modern_preamble},
      {.name = "mov.u32/nested_scopes",
       .body = R"(
         mov.u32 %r0, 1;
         { .reg .u32 %r0; mov.u32 %r0, 20;
           { .reg .u64 %r0; mov.u64 %r0, 300; cvt.u32.u64 %d, %r0; }
           add.u32 %d, %d, %r0; }
         { .reg .u32 %r0; mov.u32 %r0, 4000; add.u32 %d, %d, %r0; }
         add.u32 %d, %d, %r0;)",
       .result = [](Thread) { return 4321; }},
      {.name = "bra/labels_in_sibling_scopes",
       .body = R"(
         { bra over; add.u32 %d, %d, 1; over: add.u32 %d, %d, 20; }
         { bra over; add.u32 %d, %d, 300; over: add.u32 %d, %d, 4000; })",
       .result = [](Thread) { return 4020; }},
      {.name = "mov.u32/comments_and_debug_directives",
       .body = "// mov.u32 %d, 1; }\n.loc 1 2 3\n/* { mov.u32 %d, 2;\n */ .pragma \"nounroll\";\n"
               "$L1: setp.eq.u32 %p0,1,0;\n\t@ ! %p0 bra $L2;\n$L2: add.u32\t%d,%d,6; // {\n",
       .result = [](Thread) { return 6; },
       .declarations = ".file 1 \"a//b{.c\"\n"}};
}

} // namespace gangway::instructions

/// Variables, their initialisers, and symbols across modules.
#include "tests/simulator/ptx/program.hpp"

namespace gangway::instructions {
namespace {

using Thread = std::uint32_t;

/// A function `name` that returns `value`.
std::string returning(const std::string &linkage, const std::string &name, int value) {
  return linkage + " .func (.param .u32 out) " + name + " { st.param.u32 [out], " +
         std::to_string(value) + "; ret; }\n";
}

/// A visible function `name` that returns the global variable `value`, as its module sees that.
std::string reading_value(const std::string &name) {
  return ".visible .func (.param .u32 out) " + name +
         " { .reg .u32 %v; ld.global.u32 %v, [value]; st.param.u32 [out], %v; ret; }\n";
}

const std::string call_other =
    "{ .param .u32 result; call (result), other; ld.param.u32 %d, [result]; }";
const std::string declare_other = ".extern .func (.param .u32 out) other;\n";

std::function<std::uint32_t(Thread)> always(std::uint32_t value) {
  return [value](Thread) { return value; };
}

std::function<std::uint32_t(Thread)> by_lane(const std::vector<std::uint32_t> &values) {
  return [values](Thread t) { return t < values.size() ? values[t] : 0; };
}

/// Gives each lane its word of `data`, which must have 32.
const std::string read_words =
    "cvta.global.u64 %x0, data; mad.wide.u32 %x0, %lane, 4, %x0; ld.u32 %d, [%x0];";

} // namespace

std::vector<Program> linking_programs() {
  return {{.name = "global/bytes_then_zeros",
           .body = read_words,
           .result = by_lane({0xfe030201, 0xff}),
           .declarations = ".global .align 4 .u8 data[128] = {1,2,3,254,-1 };\n"},
          {.name = "global/halves",
           .body = read_words,
           .result = by_lane({0xfffe0001, 0x1234}),
           .declarations = ".global .align 4 .u16 data[64] = {1,-2,0x1234};\n"},
          {.name = "global/long_words",
           .body = read_words,
           .result = by_lane({0xfffffffe, 0xffffffff, 0, 1}),
           .declarations = ".global .align 8 .u64 data[16] =\n{-2,4294967296 };\n"},
          {.name = "global/floats",
           .body = read_words,
           .result = by_lane({0x3fc00000, 0xc0000000}),
           .declarations = ".global .align 4 .f32 data[32] = {0f3fc00000, -2.0};\n"},
          {.name = "global/no_initialiser",
           .body = read_words + "add.u32 %d, %d, 1;",
           .result = always(1),
           .declarations = ".global .align 4 .u32 data[32];\n"},
          {.name = "global/size_from_the_initialiser",
           .body = "ld.global.u32 %d, [data+8]; ld.global.u32 %r0, [after]; add.u32 %d, %d, %r0;",
           .result = always(43),
           .declarations = ".global .align 4 .u32 data[] = {1,2,3};\n.global .u32 after = 40;\n"},
          {.name = "global/alignment",
           .body = R"(
         ld.global.u8 %r0, [before]; cvta.global.u64 %x0, aligned; cvt.u32.u64 %d, %x0;
         and.b32 %d, %d, 127; add.u32 %d, %d, %r0;)",
           .result = always(9),
           .declarations = ".global .u8 before[1] = {9};\n.global .align 128 .u8 aligned[1];\n"},
          {.name = "global/generic_addresses",
           .body = R"(
         and.b32 %r0, %lane, 3; mov.u64 %x0, pointers; mad.wide.u32 %x0, %r0, 8, %x0;
         ld.global.u64 %x0, [%x0]; ld.u32 %d, [%x0];)",
           .result = [](Thread t) { return std::array{10, 30, 50, 60}[t % 4]; },
           .declarations = R"(
         .global .align 4 .u32 numbers[3] = {10,20,30};
         .const .align 4 .u32 $LC0[2] = {40,50};
         .extern .global .align 4 .u32 elsewhere[1];
         .global .align 8 .u64 pointers[4] =
           {generic(numbers),generic(numbers) + 8,generic($LC0) + 4,generic(elsewhere) };)",
           .libraries = {".visible .global .align 4 .u32 elsewhere[1] = {60};\n"}},
          {.name = "global/function_of_another_module",
           .body = R"(
         ld.const.u64 %x0, [table+8]; {
         .param .u32 result; prototype: .callprototype (.param .u32 _) _ ();
         call (result), %x0, prototype; ld.param.u32 %d, [result]; })",
           .result = always(8),
           .declarations = declare_other + ".const .align 8 .u64 table[2] = {0,other };\n",
           .libraries = {returning(".visible", "other", 8)}},
          {.name = "link/extern_function",
           .body = call_other,
           .result = always(8),
           .declarations = declare_other,
           .libraries = {returning(".visible", "other", 8)}},
          {.name = "link/alias_of_a_function",
           .body = call_other,
           .result = always(8),
           .declarations = declare_other,
           .libraries = {returning(".visible", "original", 8) +
                         ".visible .func (.param .u32 out) other;\n.alias other, original;\n"},
           .preamble = harness::modern_preamble},
          {.name = "link/extern_variable",
           .body = "st.global.u32 [value], 6;" + call_other,
           .result = always(6),
           .declarations = declare_other + ".extern .global .u32 value;\n",
           .libraries = {".visible .global .u32 value = 1;\n" + reading_value("other")}},
          {.name = "link/private_names_stay_apart",
           .body = call_other + R"({
         .param .u32 result; call (result), own; ld.param.u32 %r0, [result]; }
         ld.global.u32 %r1, [value]; add.u32 %d, %d, %r0; add.u32 %d, %d, %r1;)",
           .result = always(321),
           .declarations = declare_other + ".global .u32 value = 1;\n" + returning("", "own", 300),
           .libraries = {".global .u32 value = 20;\n" + reading_value("other"),
                         ".visible .global .u32 value = 4000;\n" +
                             returning(".visible", "own", 50000)}},
          {.name = "link/weak_function_alone",
           .body = call_other,
           .result = always(1),
           .declarations = declare_other,
           .libraries = {returning(".weak", "other", 1), returning(".weak", "other", 1)}},
          {.name = "link/weak_function_gives_way_in_its_own_module",
           .body = call_other,
           .result = always(2),
           .declarations = returning(".weak", "other", 1),
           .libraries = {returning(".visible", "other", 2)}},
          {.name = "link/weak_function_after_a_strong_one",
           .body = call_other,
           .result = always(2),
           .declarations = declare_other,
           .libraries = {returning(".visible", "other", 2), returning(".weak", "other", 1)}},
          {.name = "link/weak_variable_gives_way",
           .body = "ld.global.u32 %d, [value];",
           .result = always(2),
           .declarations = ".weak .global .u32 value = 1;\n",
           .libraries = {".visible .global .u32 value = 2;\n"}},
          {.name = "link/common_variables_are_one",
           .body = "st.global.u32 [value], 6;" + call_other,
           .result = always(6),
           .declarations = declare_other + ".common .global .align 4 .u32 value[1];\n",
           .libraries = {".common .global .align 4 .u32 value[1];\n" + reading_value("other")}},
          {.name = "link/largest_common_variable_wins",
           .body = R"(
         cvta.global.u64 %x0, value; mad.wide.u32 %x0, %lane, 512, %x0; st.u32 [%x0], %lane;
         ld.volatile.u32 %d, [%x0]; ld.global.u32 %r0, [after]; add.u32 %d, %d, %r0;)",
           .result = [](Thread t) { return t + 5; },
           .declarations = ".common .global .align 4 .u32 value[1];\n.global .u32 after = 5;\n",
           .libraries = {".common .global .align 4 .u32 value[4096];\n"}},
          // As GCC's stack pointers are: one definition, and one copy for each block.
          {.name = "link/extern_shared_variable",
           .body = R"(
         mov.u32 %r0, %ctaid.x; add.u32 %r0, %r0, 1; st.shared.u32 [slots+4], %r0; bar.sync 0;)" +
                   call_other,
           .result = [](Thread t) { return t / 32 + 1; },
           .shape = {.grid = {5}, .block = {32}},
           .declarations = declare_other + ".extern .shared .u32 slots[32];\n",
           .libraries = {R"(
         .visible .shared .align 4 .u32 slots[32];
         .visible .func (.param .u32 out) other {
           .reg .u32 %v; ld.shared.u32 %v, [slots+4]; st.param.u32 [out], %v; ret; })"}}};
}

} // namespace gangway::instructions

/// What the device gives a kernel: special registers, dynamic shared memory, printf and a heap.
#include "tests/simulator/ptx/program.hpp"

#include <bit>

namespace gangway::instructions {
namespace {

using Thread = std::uint32_t;

/// No two extents are equal, and a block is not a whole number of warps.
constexpr harness::Shape odd_shape = {.grid = {6, 2, 4}, .block = {7, 3, 5}, .shared_bytes = 264};
constexpr Thread odd_block = 105;

Program special(const std::string &name, std::function<std::uint32_t(Thread)> result) {
  return {.name = "mov.u32/" + name,
          .body = "mov.u32 %d, %" + name + ";",
          .result = std::move(result),
          .shape = odd_shape};
}

Program special(const std::string &name, std::uint32_t value) {
  return special(name, [value](Thread) { return value; });
}

/// The register must change in the end, and by a small step forwards.
Program advancing(const std::string &name, const std::string &type) {
  return {.name = "mov.u" + type + "/" + name,
          .body = "{ .reg .s" + type + " %then, %now; mov.u" + type + " %then, %" + name +
                  "; again: mov.u" + type + " %now, %" + name + "; sub.s" + type +
                  " %now, %now, %then; setp.eq.s" + type +
                  " %p0, %now, 0; @%p0 bra again; setp.gt.s" + type +
                  " %p0, %now, 0; selp.u32 %d, 1, 0, %p0; }",
          .result = [](Thread) { return 1; }};
}

std::string string_constant(const std::string &name, const std::string &characters) {
  std::string declaration = ".const .align 1 .u8 " + name + "[] = {";
  for (const char character : characters)
    declaration += std::to_string(character) + ",";
  return declaration + "0};\n";
}

const std::string declare_vprintf =
    ".extern .func (.param .u32 out) vprintf (.param .u64 format, .param .u64 arguments);\n";

/// An argument of printf: its size, and the operand that is stored. %x1 points at "text".
struct Argument {
  std::size_t bytes;
  std::string operand;
};

Argument word(const std::string &operand) { return {4, operand}; }
Argument long_word(const std::string &operand) { return {8, operand}; }
Argument real(double value) { return {8, std::to_string(std::bit_cast<std::uint64_t>(value))}; }

/// On the device printf returns how many arguments it read, not how many characters it wrote.
Program printing(const std::string &name, const std::string &format,
                 const std::vector<Argument> &arguments, const std::string &output,
                 unsigned threads = 1) {
  std::string body = "{ .local .align 8 .b8 list[128]; cvta.const.u64 %x1, text;\n";
  std::size_t offset = 0;
  for (const auto &[bytes, operand] : arguments) {
    offset = (offset + bytes - 1) / bytes * bytes;
    body += "st.local.u" + std::to_string(8 * bytes) + " [list+" + std::to_string(offset) + "], " +
            operand + ";\n";
    offset += bytes;
  }
  body += arguments.empty() ? "mov.u64 %x2, 0;" : "cvta.local.u64 %x2, list;";
  body += R"(
    cvta.const.u64 %x0, format; .param .u64 one; .param .u64 two; .param .u32 result;
    st.param.u64 [one], %x0; st.param.u64 [two], %x2;
    call (result), vprintf, (one, two); ld.param.u32 %d, [result]; })";
  return {.name = "vprintf/" + name,
          .body = body,
          .result = [count = arguments.size()](Thread) { return count; },
          .shape = {.block = {threads}},
          .declarations =
              declare_vprintf + string_constant("format", format) + string_constant("text", "text"),
          .output = output};
}

const std::string declare_heap = R"(
.extern .func (.param .u64 out) malloc (.param .u64 bytes);
.extern .func free (.param .u64 block);
)";

/// The two calls below work on %x0.
const std::string allocate = R"({ .param .u64 bytes; .param .u64 block; st.param.u64 [bytes], %x0;
  call (block), malloc, (bytes); ld.param.u64 %x0, [block]; })";
const std::string release = "{ .param .u64 block; st.param.u64 [block], %x0; call free, (block); }";

} // namespace

std::vector<Program> environment_programs() {
  return {
      special("tid.x", [](Thread t) { return t % 7; }),
      special("tid.y", [](Thread t) { return t / 7 % 3; }),
      special("tid.z", [](Thread t) { return t / 21 % 5; }),
      special("ctaid.x", [](Thread t) { return t / odd_block % 6; }),
      special("ctaid.y", [](Thread t) { return t / odd_block / 6 % 2; }),
      special("ctaid.z", [](Thread t) { return t / odd_block / 12; }),
      special("ntid.x", 7),
      special("ntid.y", 3),
      special("ntid.z", 5),
      special("nctaid.x", 6),
      special("nctaid.y", 2),
      special("nctaid.z", 4),
      special("dynamic_smem_size", odd_shape.shared_bytes),
      {.name = "mov.u32/laneid_in_a_block_of_three_dimensions",
       .body = "mov.u32 %d, %laneid;",
       .result = [](Thread t) { return t % odd_block % 32; },
       .shape = odd_shape},
      {.name = "cvt.u64.u32/special_register",
       .body = "cvt.u64.u32 %x0, %tid.y; cvt.u32.u64 %d, %x0;",
       .result = [](Thread t) { return t / 32; },
       .shape = {.block = {32, 4}}},
      {.name = "mov.u32/warp_size",
       .body = "mov.u32 %d, WARP_SZ;",
       .result = [](Thread) { return 32; }},
      advancing("clock", "32"),
      advancing("clock64", "64"),
      advancing("globaltimer", "64"),
      {.name = "shared/dynamic_follows_static",
       .body = R"(
         st.shared.u32 [fixed+8], 1000; bar.sync 0;
         mov.u64 %x0, dynamic; mad.wide.u32 %x1, %lane, 256, %x0; st.shared.u32 [%x1+252], %lane;
         st.shared.v2.u64 [%x1], {%memory, %memory}; bar.sync 0;
         xor.b32 %r0, %lane, 31; mad.wide.u32 %x1, %r0, 256, %x0; ld.shared.u32 %d, [%x1+252];
         ld.shared.u32 %r0, [fixed+8]; add.u32 %d, %d, %r0;)",
       .result = [](Thread t) { return 1031 - t; },
       .shape = {.block = {32}, .shared_bytes = 8192},
       .declarations =
           ".shared .align 4 .u32 fixed[3];\n.extern .shared .align 16 .b8 dynamic[];\n"},
      {.name = "mov.u64/dynamic_shared_memory_has_its_alignment",
       .body = R"(
         st.shared.u32 [fixed], 1; mov.u64 %x0, dynamic; cvt.u32.u64 %r0, %x0; and.b32 %d, %r0, 127;)",
       .result = [](Thread) { return 0U; },
       .shape = {.block = {32}, .shared_bytes = 128},
       .declarations = ".shared .align 4 .u32 fixed;\n.extern .shared .align 128 .b8 dynamic[];\n"},
      {.name = "ld.u32/spaces_differ_by_lane",
       .body = R"({
         .local .align 4 .u32 own; .shared .align 4 .u32 ours;
         st.local.u32 [own], %lane; st.shared.u32 [ours], 100; st.u32 [%memory], 200; bar.sync 0;
         cvta.local.u64 %x0, own; cvta.shared.u64 %x1, ours; rem.u32 %r0, %lane, 3;
         setp.eq.u32 %p0, %r0, 1; @%p0 mov.u64 %x0, %x1;
         setp.eq.u32 %p0, %r0, 2; @%p0 mov.u64 %x0, %memory; ld.u32 %d, [%x0]; })",
       .result = [](Thread t) { return t % 3 == 0 ? t : t % 3 * 100; }},
      printing("plain", "no arguments, 100%% sure\n", {}, "no arguments, 100% sure\n"),
      printing(
          "integers", "%d %i %u %x %X %o %c\n",
          {word("-1"), word("42"), word("-1"), word("255"), word("255"), word("8"), word("65")},
          "-1 42 4294967295 ff FF 10 A\n"),
      printing("sizes_and_their_alignment", "%d %ld %hd %llu %d %lx\n",
               {word("1"), long_word("-5000000000"), word("-3"), long_word("-1"), word("2"),
                long_word("0x100000000")},
               "1 -5000000000 -3 18446744073709551615 2 100000000\n"),
      printing("flags_and_widths", "[%5d][%-5d][%05d][%+d][% d][%#x][%.3d]\n",
               std::vector(7, word("42")), "[   42][42   ][00042][+42][ 42][0x2a][042]\n"),
      printing("reals", "%d %f %.2e %g %8.3f %G %a\n",
               {word("1"), real(1.5), real(12345), real(0.25), real(-2), real(1e-10), real(3)},
               "1 1.500000 1.23e+04 0.25   -2.000 1E-10 0x1.8p+1\n"),
      printing("strings_and_pointers", "%s|%6s|%-6s|%.2s|%p\n",
               {long_word("%x1"), long_word("%x1"), long_word("%x1"), long_word("%x1"),
                long_word("4096")},
               "text|  text|text  |te|0x1000\n"),
      printing("once_for_each_lane", "%d\n", {word("7")}, "7\n7\n7\n", 3),
      // Each thread fills its own block, and finds it as it was once all the others have.
      {.name = "malloc/blocks_are_aligned_and_apart",
       .body = "mov.u64 %x0, 40;" + allocate + R"(
         st.u32 [%x0], %thread; st.u32 [%x0+36], %thread; bar.sync 0;
         ld.volatile.u32 %d, [%x0]; ld.volatile.u32 %r0, [%x0+36]; add.u32 %d, %d, %r0;
         cvt.u32.u64 %r0, %x0; and.b32 %r0, %r0, 15; add.u32 %d, %d, %r0;)" +
               release,
       .result = [](Thread t) { return 2 * t; },
       .shape = {.grid = {3}, .block = {64}},
       .declarations = declare_heap},
      // Freeing the null pointer does nothing.
      {.name = "malloc/lets_the_other_warps_get_ahead",
       .body = R"(
             bar.sync 0; ld.u32 %d, [%memory]; setp.ne.u32 %p0, %thread, 0; @%p0 bra done;
             { .param .u64 bytes; .param .u64 block; st.param.u64 [bytes], 8;
               call (block), malloc, (bytes); ld.param.u64 %x0, [block]; }
             st.u32 [%memory], 1; { .param .u64 block; st.param.u64 [block], %x0; call free, (block); }
             done:)",
       .result = [](Thread) { return 0; },
       .shape = {.block = {128}},
       .memory = {1},
       .declarations = declare_heap,
       .software_only = "it is a race, though one that Clang's runtime counts on winning"},
      {.name = "malloc/more_than_the_heap",
       .body = "mov.u64 %x0, 0x10000000000;" + allocate +
               "setp.eq.u64 %p0, %x0, 0; selp.u32 %d, 1, 0, %p0;" + release,
       .result = [](Thread) { return 1; },
       .declarations = declare_heap},
      // In all, far more than the default heap of 8 MiB.
      {.name = "free/gives_the_memory_back",
       .body = "again: mov.u64 %x0, 500000;" + allocate +
               "setp.eq.u64 %p0, %x0, 0; @%p0 bra done;" + release +
               "add.u32 %d, %d, 1; setp.lt.u32 %p0, %d, 100; @%p0 bra again; done:",
       .result = [](Thread) { return 100; },
       .shape = {},
       .declarations = declare_heap}};
}

} // namespace gangway::instructions

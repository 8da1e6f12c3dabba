#include "simulator/ptx/module.hpp"
#include "tests/fuzz/expect_limit.hpp"
#include "tests/fuzz/targets.hpp"

#include <fmt/core.h>
#include <sys/mman.h>

namespace gangway::fuzz {
namespace {

using testing::HasSubstr;

const std::string preamble = ".version 7.0\n.target sm_80\n";

std::string repeated(const std::string &text, std::uint64_t count) {
  std::string whole;
  while (count-- > 0)
    whole += text;
  return whole;
}

std::string refusal_to_parse(std::string_view text) try {
  const simulator::ptx::Module module(text);
  return "";
} catch (const simulator::ptx::BadCode &error) {
  return error.what();
}

std::string refusal_of_body(const std::string &body) {
  return refusal_of(read_ptx(preamble + ".func f() {" + body + "}"));
}

TEST(PtxLimits, OnTheText) {
  // One long comment, in pages that are never written.
  constexpr std::size_t limit = 1 << 30;
  void *pages = mmap(nullptr, limit + 1, PROT_READ | PROT_WRITE,
                     MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  ASSERT_NE(pages, MAP_FAILED);
  auto *text = static_cast<char *>(pages);
  (preamble + "//").copy(text, limit);
  expect_limit([&](std::size_t size) { return refusal_to_parse({text, size}); }, limit,
               "longer than the limit of 1073741824 bytes");
  munmap(pages, limit + 1);
}

TEST(PtxLimits, OnAVariable) {
  const auto refusal = [](const std::string &declarator) {
    return refusal_to_parse(preamble + ".global .b8 a" + declarator + ";");
  };
  expect_limit([&](auto size) { return refusal(fmt::format("[{}]", size)); }, 1UL << 40,
               "limit of 1099511627776");
  expect_limit([&](auto size) { return refusal(fmt::format("[2][{}]", size)); }, 1UL << 39,
               "limit of 1099511627776 bytes");
  expect_limit(
      [&](auto rows) {
        return refusal("[][274877906944] = {" + repeated("{},", rows - 1) + "{1}}");
      },
      4, "limit of 1099511627776 bytes");
  expect_limit(
      [&](auto count) {
        return refusal(repeated("[1]", count) + "=" + repeated("{", count) + repeated("}", count));
      },
      16, "limit of 16 dimensions");
  EXPECT_THAT(refusal("[1] =" + std::string(1'000'000, '{')), HasSubstr("more braces"));
}

TEST(PtxLimits, OnNestedBlocks) {
  expect_limit(
      [](auto depth) {
        return refusal_of_body(repeated("{", depth - 1) + repeated("}", depth - 1));
      },
      64, "deeper than the limit of 64");
  EXPECT_THAT(refusal_of_body(repeated("{ .pragma }; ", 64)), HasSubstr("limit of 64"));
}

TEST(PtxLimits, OnAFunctionsRegistersAndMemory) {
  // Every function has three registers of the interpreter's.
  expect_limit(
      [](auto count) { return refusal_of_body(fmt::format(".reg .b32 %r<{}>;", count - 3)); },
      262144, "limit of 262144 registers");
  expect_limit([](auto size) { return refusal_of_body(fmt::format(".param .b8 p[{}];", size)); },
               524288, "limit of 524288 bytes");
  expect_limit(
      [](auto size) { return refusal_of_body(fmt::format(".local .b8 a, b[{}];", size - 1)); },
      524288, "limit is 524288 bytes");
}

TEST(PtxLimits, OnWhatAWholeProgramExpandsTo) {
  const auto program = [](std::uint64_t words) {
    std::string text = preamble;
    for (const std::uint64_t size : {65536UL, 65536UL, 65536UL, 65536UL, words - 262144})
      text += fmt::format(".func f{}() {{ .reg .b64 %f; .param .b64 p[{:6}];"
                          "t: .callprototype _(); call %f, (p), t; }}",
                          text.size(), size);
    return text;
  };
  const std::string words = "limit of 262144 words";
  expect_limit([&](auto count) { return refusal_of(read_ptx(program(count))); },
               262144 + program(262144).size(), words);

  const std::string targets = "t: .branchtargets l" + repeated(",l", 999) + "; l: .reg .b32 %r;";
  EXPECT_EQ(refusal_of_body(targets + "brx.idx %r, t;"), "");
  EXPECT_THAT(refusal_of_body(targets + repeated("brx.idx %r, t;", 300)), HasSubstr(words));
  std::string copies = preamble;
  for (int function = 0; function < 5; ++function)
    copies +=
        fmt::format(".func f{}(.param .b64 p[65536]) {{ .reg .b64 %a; mov.b64 %a, p; }}", function);
  EXPECT_THAT(refusal_of(read_ptx(copies)), HasSubstr("in f4, line 3: the program's parameters"));
}

} // namespace
} // namespace gangway::fuzz

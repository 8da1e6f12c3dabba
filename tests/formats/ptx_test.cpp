#include "formats/ptx/lexer.hpp"
#include "formats/ptx/scan.hpp"

#include <gmock/gmock.h>

namespace gangway::formats::ptx {
namespace {

using testing::ElementsAre, testing::FieldsAre;

constexpr std::string_view from_gcc = R"(// BEGIN PREAMBLE
.version 6.0
.target sm_30
// BEGIN GLOBAL FUNCTION DECL: malloc
.extern .func (.param .u64 %value_out) malloc (.param .u64 %in_ar0);
// BEGIN GLOBAL FUNCTION DEF: solve
// BEGIN VAR DEF: table
)";

TEST(PtxLexer, SplitsTokensAndCountsLines) {
  Lexer lexer("/* a\n */ ld.u32 %r1, -0x10;");
  EXPECT_EQ(lexer.peek().line, 2);
  EXPECT_EQ(lexer.expect_name(), "ld");
  EXPECT_THAT(lexer.take(), FieldsAre(Token::Kind::dotted, ".u32", 2, true));
  EXPECT_EQ(lexer.expect_name(), "%r1");
  lexer.expect(",");
  EXPECT_EQ(lexer.expect_literal().bits, -std::uint64_t{16});
  EXPECT_THROW(lexer.expect_count(), BadCode);
}

TEST(PtxScan, FindsTheNewestOfGccsHeaders) {
  const std::string later = std::string(gcc_preamble) + ".version 4.1\n.target\tsm_80\n";
  EXPECT_THAT(newest_gcc_header(std::string(from_gcc) + later), FieldsAre(80, 60));
  EXPECT_THAT(newest_gcc_header(".version 6.0\n.target sm_30\n"), FieldsAre(0, 0));
}

TEST(PtxScan, TellsGccsDefinitionsFromItsDeclarations) {
  EXPECT_TRUE(gcc_defines(from_gcc, "table"));
  EXPECT_FALSE(gcc_defines(from_gcc, "tab"));
  EXPECT_FALSE(gcc_defines(from_gcc, "malloc"));
  EXPECT_THAT(gcc_global_functions(from_gcc),
              ElementsAre(FieldsAre("malloc", false), FieldsAre("solve", true)));
  EXPECT_THAT(extern_function_lines(from_gcc), ElementsAre(testing::EndsWith("%in_ar0);")));
}

TEST(PtxScan, ListsWhatLlvmDefines) {
  const LlvmOutline outline = llvm_outline(".target sm_90a\n.extern .global .u32 other;\n"
                                           ".weak .const .b8 mode[1] = {2};\n"
                                           ".visible .entry kernel(\n");
  EXPECT_EQ(outline.target, 90);
  EXPECT_THAT(outline.definitions,
              ElementsAre(FieldsAre("mode", true), FieldsAre("kernel", false)));
}

} // namespace
} // namespace gangway::formats::ptx

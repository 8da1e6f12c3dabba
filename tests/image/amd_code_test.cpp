#include "plugin/image/amd_code.hpp"
#include "plugin/image/images.hpp"
#include "tests/cuda_harness/missing_tool.hpp"
#include "tests/hsa_harness/assembler.hpp"

#include <vector>

namespace gangway::image {
namespace {

class AmdCode : public ::testing::Test {
protected:
  void SetUp() override {
    if (const std::string reason = harness::hsa::missing_assembler(); !reason.empty())
      harness::missing_tool(reason);
  }

  static std::string file_for(const std::string &target,
                              const std::string &kernel = "_init_array") {
    return harness::hsa::assemble(
        harness::hsa::source_of({kernel}) + "\n.ident \"GCC: (GNU) 15.2.0\"\n", target);
  }
};

TEST_F(AmdCode, HasTheTargetThatTheAssemblerWasGiven) {
  for (const char *target :
       {"gfx900:xnack+", "gfx906:sramecc-:xnack-", "gfx908:sramecc+", "gfx90a"})
    EXPECT_EQ(AmdTarget::of_file(file_for(target)).value_or(AmdTarget{}).name(), target);
}

TEST_F(AmdCode, TellsItsSymbolsAndItsCompiler) {
  const std::string file = file_for("gfx90a");
  const AmdCodeObject code = AmdCodeObject::at(file).value_or(AmdCodeObject{});
  EXPECT_EQ(code.size_of("_init_array.kd"), 64);
  EXPECT_EQ(code.size_of("init_array.kd"), std::nullopt);
  EXPECT_EQ(code.size_of("_init_array.k"), std::nullopt);
  EXPECT_EQ(code.gcc_release(), 15);
}

TEST_F(AmdCode, OfGccIsFoundAmongThatOfHip) {
  Images images;
  images.search("x" + file_for("gfx908", "saxpy"));
  EXPECT_FALSE(images.has_code_for(Vendor::hsa));
  images.search("x" + file_for("gfx90a") + "y" + file_for("gfx908", "saxpy"));
  EXPECT_EQ(images.amd_target.value_or(AmdTarget{}).name(), "gfx90a");
}

TEST_F(AmdCode, ThatLacksItsSectionHeadersDefinesNothing) {
  const std::string file = file_for("gfx90a");
  for (std::size_t size = 0; size < file.size() / 2; size += 7)
    EXPECT_FALSE(AmdCodeObject::at(file.substr(0, size)).value_or(AmdCodeObject{}).is_libgomps())
        << size;
}

TEST(AmdTargets, FitByProcessorAndByEachModeThatTheCodeFixes) {
  const std::vector<std::string> gpu{"gfx906:sramecc+:xnack-", "gfx9-generic:xnack-"};
  for (const char *code : {"gfx906", "gfx906:xnack-", "gfx906:sramecc+:xnack-", "gfx9-generic"})
    EXPECT_TRUE(AmdTarget::parse(code).runs_on(gpu)) << code;
  for (const char *code : {"gfx90", "gfx900", "gfx906:xnack+", "gfx906:sramecc-",
                           "gfx9-generic:xnack+", "gfx9-4-generic"})
    EXPECT_FALSE(AmdTarget::parse(code).runs_on(gpu)) << code;
}

} // namespace
} // namespace gangway::image

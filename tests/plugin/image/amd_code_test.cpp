#include "plugin/image/amd_code.hpp"
#include "plugin/image/images.hpp"
#include "tests/cuda_harness/missing_tool.hpp"
#include "tests/hsa_harness/assembler.hpp"

#include <elf.h>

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

TEST_F(AmdCode, OfANewerProcessorIsKnownByItsNumber) {
  std::string file = file_for("gfx90a");
  for (const auto &[number, name] : {std::pair(0x49, "gfx1250"),
                                     {0x57, "gfx1154"},
                                     {0x5c, "gfx1172"},
                                     {0x63, "gfx13-generic"}}) {
    file[offsetof(Elf64_Ehdr, e_flags)] = static_cast<char>(number);
    EXPECT_EQ(AmdTarget::of_file(file).value_or(AmdTarget{}).processor, name);
  }
}

TEST(AmdTargets, HoldAWorkGroupInFourSimdUnitsOrOnRdnaInTwo) {
  const auto waves = [](const char *name, int registers) {
    return AmdTarget::parse(name).waves_in_work_group(registers);
  };
  EXPECT_EQ(waves("gfx906", 64), 16);
  EXPECT_EQ(waves("gfx908", 65), 12);
  EXPECT_EQ(waves("gfx90a", 128), 16);
  EXPECT_EQ(waves("gfx942", 129), 12);
  EXPECT_EQ(waves("gfx1030", 64), 16);
  EXPECT_EQ(waves("gfx1030", 65), 14);
  EXPECT_EQ(waves("gfx1103", 256), 4);
  EXPECT_EQ(waves("gfx1100", 96), 16);
  EXPECT_EQ(waves("gfx1151", 97), 14);
}

} // namespace
} // namespace gangway::image

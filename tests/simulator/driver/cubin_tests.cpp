/// Cubins, of which the software driver runs the PTX. Most are made here and hold no machine code.
#include "tests/cuda_harness/missing_tool.hpp"
#include "tests/simulator/driver/sample_kernels.hpp"

#include <elf.h>
#include <sys/mman.h>

#include <algorithm>
#include <cstring>
#include <fstream>

namespace gangway::harness {
namespace {

using testing::HasSubstr;

const std::string caller = modern_preamble + R"(
  .extern .func (.param .u32 out) answer();
  .global .u32 own = 2;
  .visible .entry ask(.param .u64 to) { // a comment ends with its line
    .reg .u64 %to; .reg .u32 %r<2>; .param .u32 got;
    call (got), answer; ld.param.u32 %r0, [got]; ld.global.u32 %r1, [own]; add.u32 %r0, %r0, %r1;
    ld.param.u64 %to, [to]; st.u32 [%to], %r0; ret; })";
const std::string callee = modern_preamble + R"(
  .global .u32 own = 40;
  .visible .func (.param .u32 out) answer() {
    .reg .u32 %r; ld.global.u32 %r, [own]; st.param.u32 [out], %r; ret; })";
const std::string flag = "-Xcuda-ptxas -lineinfo";

/// A cubin for sm_80 with the kernel `ask`, in parts that a test can spoil. The sections are the
/// null one, the names, the kernel's parameters, and the texts.
struct Parts {
  explicit Parts(const std::vector<std::string> &texts = {caller, callee}) {
    std::memcpy(header.e_ident, "\177ELF\2\1\1\x41\x08", 9);
    std::string names(1, '\0');
    const auto add = [&](const std::string &name, const std::string &bytes) {
      sections.push_back({.sh_name = static_cast<Elf64_Word>(names.size()),
                          .sh_type = SHT_PROGBITS,
                          .sh_offset = sizeof header + contents.size(),
                          .sh_size = bytes.size()});
      names += name + '\0';
      contents += bytes;
    };
    add(".nv.constant0.ask", "");
    for (std::string text : texts) {
      std::ranges::replace(text, '\n', '\0');
      add(".nv_debug_ptx_txt." + std::to_string(text.size()), text);
    }
    sections[1] = {.sh_type = SHT_STRTAB,
                   .sh_offset = sizeof header + contents.size(),
                   .sh_size = names.size()};
    contents += names;
    header.e_shoff = sizeof header + contents.size();
    header.e_shnum = sections.size();
  }

  std::string image() const {
    return std::string(reinterpret_cast<const char *>(&header), sizeof header) + contents +
           std::string(reinterpret_cast<const char *>(sections.data()),
                       sections.size() * sizeof(Elf64_Shdr));
  }

  Elf64_Ehdr header{.e_type = ET_EXEC,
                    .e_machine = EM_CUDA,
                    .e_flags = 0x6005004,
                    .e_shentsize = sizeof(Elf64_Shdr),
                    .e_shstrndx = 1};
  std::string contents;
  std::vector<Elf64_Shdr> sections{2};
};

class Cubins : public OnDevice {
protected:
  /// The image ends where readable memory does, so that reading too far crashes.
  CUresult load(const std::string &image) {
    constexpr std::size_t room = 1 << 16;
    auto *pages = static_cast<char *>(
        mmap(nullptr, 2 * room, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
    mprotect(pages + room, room, PROT_NONE);
    char *start = std::ranges::copy_backward(image, pages + room).out;
    std::array<char, 1024> log{};
    CUenum options[] = {CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES};
    void *values[] = {log.data(), reinterpret_cast<void *>(log.size())};
    const CUresult result = cuModuleLoadDataEx(&module, start, 2, options, values);
    munmap(pages, 2 * room);
    errors = log.data();
    return result;
  }

  void expect_refusal(const std::string &image, CUresult code, const std::string &reason) {
    EXPECT_EQ(load(image), code) << reason;
    EXPECT_THAT(errors, HasSubstr(reason));
  }

  void expect_answer() {
    CUfunction ask{};
    check(cuModuleGetFunction(&ask, module, "ask"));
    check(cuMemsetD8_v2(memory.address(), 0, 4));
    check(launch(ask, {}, memory.address()));
    EXPECT_EQ(memory.first_word(), 42);
    check(cuModuleUnload(module));
  }

  CUmodule module{};
  std::string errors;
};

TEST_F(Cubins, OfBothLayoutsRunTheirLinkedTexts) {
  Parts parts;
  check(load(parts.image()));
  expect_answer();
  parts.header.e_ident[EI_OSABI] = 0x33;
  parts.header.e_ident[EI_ABIVERSION] = 7;
  parts.header.e_flags = 0x500550;
  check(cuModuleLoadData(&module, parts.image().c_str()));
  expect_answer();
}

TEST_F(Cubins, SuitOnlyTheirOwnGeneration) {
  for (const unsigned architecture : {75, 86, 90}) {
    const std::string reason = "for sm_" + std::to_string(architecture);
    Parts parts;
    parts.header.e_flags = 0x6000004 | architecture << 8;
    expect_refusal(parts.image(), CUDA_ERROR_NO_BINARY_FOR_GPU, reason);
    parts.header.e_ident[EI_ABIVERSION] = 7;
    parts.header.e_flags = 0x500500 | architecture;
    expect_refusal(parts.image(), CUDA_ERROR_NO_BINARY_FOR_GPU, reason);
  }
}

TEST_F(Cubins, WithoutAllTheirPtxNameTheFlag) {
  for (const auto &texts : {std::vector<std::string>{}, {caller}, {callee}})
    expect_refusal(Parts(texts).image(), CUDA_ERROR_NO_BINARY_FOR_GPU, flag);
}

TEST_F(Cubins, ThatAreDamagedSayWhere) {
  const std::pair<void (*)(Parts &), const char *> damages[] = {
      {[](Parts &parts) { parts.header.e_machine = EM_AMDGPU; }, "not a 64-bit cubin"},
      {[](Parts &parts) { parts.header.e_ident[EI_CLASS] = ELFCLASS32; }, "not a 64-bit cubin"},
      {[](Parts &parts) { parts.header.e_ident[EI_ABIVERSION] = 9; }, "ABI version 9"},
      {[](Parts &parts) { parts.header.e_shentsize = 40; }, "no table of sections"},
      {[](Parts &parts) { parts.header.e_shstrndx = 5; }, "no table of sections"},
      {[](Parts &parts) { parts.header.e_shstrndx = 2; }, "no table of names"},
      {[](Parts &parts) { parts.header.e_shoff = -8; }, "table of sections lies beyond"},
      {[](Parts &parts) { ++parts.header.e_shnum; }, "table of sections lies beyond"},
      {[](Parts &parts) { parts.sections[1].sh_size = -1; }, "table of names lies beyond"},
      {[](Parts &parts) { --parts.sections[1].sh_size; }, "name of section 4"},
      {[](Parts &parts) { parts.sections[2].sh_name = -1; }, "name of section 2"},
      {[](Parts &parts) { parts.sections[3].sh_offset = 1 << 30; }, "PTX lies beyond"}};
  for (const auto &[spoil, reason] : damages) {
    Parts parts;
    spoil(parts);
    expect_refusal(parts.image(), CUDA_ERROR_INVALID_IMAGE, reason);
  }
  Parts parts;
  parts.sections[3].sh_size -= 20;
  expect_refusal(parts.image(), CUDA_ERROR_INVALID_PTX, "ends too early");
  const std::string whole = Parts().image();
  for (std::size_t size = 4; size < whole.size(); size += 29)
    expect_refusal(whole.substr(0, size), CUDA_ERROR_INVALID_IMAGE, "the cubin is damaged");
}

TEST_F(Cubins, FromNvidiasToolsRunOnlyWithLineInformation) {
  const std::string ptxas = GANGWAY_PTXAS;
  if (access(ptxas.c_str(), X_OK) != 0)
    return missing_tool("the CUDA toolkit's ptxas is missing");
  std::string folder = testing::TempDir() + "cubins-XXXXXX";
  ASSERT_NE(mkdtemp(folder.data()), nullptr);
  const auto run = [&](const std::string &command) {
    EXPECT_EQ(std::system(("cd '" + folder + "' && " + command).c_str()), 0) << command;
  };
  const auto build = [&](const std::string &options) {
    const std::string tools = "'" + ptxas.substr(0, ptxas.rfind('/')) + "'/";
    run(tools + "ptxas -c -arch=sm_80 " + options + " a.ptx -o a.cubin");
    run(tools + "ptxas -c -arch=sm_80 " + options + " b.ptx -o b.cubin");
    run(tools + "nvlink -arch=sm_80 a.cubin b.cubin -o both.cubin");
    return cuModuleLoad(&module, (folder + "/both.cubin").c_str());
  };
  std::ofstream(folder + "/a.ptx") << caller << '\n';
  std::ofstream(folder + "/b.ptx") << callee << '\n';
  testing::internal::CaptureStderr();
  EXPECT_EQ(build(""), CUDA_ERROR_NO_BINARY_FOR_GPU);
  EXPECT_THAT(testing::internal::GetCapturedStderr(), HasSubstr(flag));
  const CUresult result = build("-lineinfo");
  run("rm a.ptx b.ptx a.cubin b.cubin both.cubin");
  rmdir(folder.c_str());
  check(result);
  expect_answer();
}

TEST(CubinLoading, NeedsNoCompiler) {
  in_new_process({{"CUDA_DISABLE_JIT=1"}}, [] {
    use_device();
    CUmodule module{};
    EXPECT_EQ(cuModuleLoadData(&module, callee.c_str()), CUDA_ERROR_JIT_COMPILATION_DISABLED);
    EXPECT_EQ(cuModuleLoadData(&module, Parts().image().c_str()), CUDA_SUCCESS);
  });
}

} // namespace
} // namespace gangway::harness

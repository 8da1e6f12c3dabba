/// Linking, loading and launching. True of a real driver too.
#include "tests/simulator/driver/sample_kernels.hpp"

#include <cstring>
#include <fstream>

namespace gangway::harness {
namespace {

using testing::AnyOf;
using testing::HasSubstr;

const std::string empty_kernel = ".visible .entry nothing() { ret; }\n";

CUresult load_result(const std::vector<std::string> &sources, std::string &errors) {
  Linker linker;
  CUmodule module{};
  const CUresult result = linker.load(sources, module);
  errors = linker.errors();
  if (result == CUDA_SUCCESS)
    cuModuleUnload(module);
  return result;
}

class Loading : public OnDevice {
protected:
  /// Runs one of the module's kernels on one of its variables, and unloads it.
  void expect_sample_module(CUmodule module) {
    CUfunction append{};
    CUdeviceptr numbers{};
    std::size_t bytes = 0;
    check(cuModuleGetFunction(&append, module, "append"));
    check(cuModuleGetGlobal_v2(&numbers, &bytes, module, "numbers"));
    ASSERT_EQ(bytes, 12);
    check(launch(append, {}, numbers + 4, 5));
    std::uint32_t values[3] = {};
    check(cuMemcpyDtoH_v2(values, numbers, bytes));
    EXPECT_THAT(values, testing::ElementsAre(10, 205, 30));
    EXPECT_EQ(cuModuleUnload(module), CUDA_SUCCESS);
  }

  std::string errors;
};

TEST_F(Loading, TakesPlainPtx) {
  CUmodule module{};
  check(cuModuleLoadData(&module, sample_ptx.c_str()));
  expect_sample_module(module);
}

TEST_F(Loading, TakesATableOfFunctionsAsGccWritesIt) {
  const std::string table = ".version 6.0.target sm_30.file 2 \"<none>\".extern .func far ();"
                            ".visible .global .align 8 .u64 table[] = {0,far};";
  Linker linker;
  CUmodule module{};
  ASSERT_EQ(linker.load({gcc_preamble + ".visible .func far () { ret; }", table}, module),
            CUDA_SUCCESS)
      << linker.errors();
  CUdeviceptr address{};
  std::uint64_t entries[2] = {};
  check(cuModuleGetGlobal_v2(&address, nullptr, module, "table"));
  check(cuMemcpyDtoH_v2(entries, address, sizeof entries));
  EXPECT_THAT(entries, testing::ElementsAre(0, testing::Ne(0)));
  // GCC's plugin treats a reverse-offload stub like any kernel, short of launching it.
  CUfunction far{};
  int registers = 0;
  ASSERT_EQ(cuModuleGetFunction(&far, module, "far"), CUDA_SUCCESS);
  EXPECT_EQ(cuFuncGetAttribute(&registers, CU_FUNC_ATTRIBUTE_NUM_REGS, far), CUDA_SUCCESS);
  EXPECT_EQ(cuModuleUnload(module), CUDA_SUCCESS);
}

TEST_F(Loading, TakesAFile) {
  std::string path = testing::TempDir() + "module-XXXXXX";
  close(mkstemp(path.data()));
  std::ofstream(path) << sample_ptx;
  CUmodule module{};
  const CUresult result = cuModuleLoad(&module, path.c_str());
  std::remove(path.c_str());
  check(result);
  expect_sample_module(module);
  EXPECT_EQ(cuModuleLoad(&module, path.c_str()), CUDA_ERROR_FILE_NOT_FOUND);
}

TEST_F(Loading, ACopyOfALinkedImageOutlivesItsLinkerAndLoadsAfreshEachTime) {
  std::string image;
  {
    Linker linker;
    check(linker.add(sample_ptx));
    check(linker.complete());
    image = linker.image();
  }
  CUmodule first{};
  CUmodule second{};
  check(cuModuleLoadData(&first, image.data()));
  check(cuModuleLoadData(&second, image.data()));
  image.assign(image.size(), 'x');
  expect_sample_module(first);
  expect_sample_module(second);
}

TEST(LinkedImage, CanBeCachedForAnotherProcess) {
  const std::string path = testing::TempDir() + "image-of-";
  in_new_process([&] {
    use_device();
    Linker linker;
    check(linker.add(sample_ptx));
    check(linker.complete());
    std::ofstream(path + std::to_string(getppid())) << linker.image();
  });
  in_new_process([&] {
    use_device();
    const std::string file = path + std::to_string(getppid());
    CUmodule module{};
    CUfunction function{};
    EXPECT_EQ(cuModuleLoad(&module, file.c_str()), CUDA_SUCCESS);
    std::remove(file.c_str());
    EXPECT_EQ(cuModuleGetFunction(&function, module, "append"), CUDA_SUCCESS);
  });
}

TEST_F(Loading, UnknownNamesAreNotFound) {
  CUfunction function{};
  CUdeviceptr address{};
  EXPECT_EQ(cuModuleGetFunction(&function, kernels.module, "absent"), CUDA_ERROR_NOT_FOUND);
  EXPECT_EQ(cuModuleGetFunction(&function, kernels.module, "numbers"), CUDA_ERROR_NOT_FOUND);
  EXPECT_EQ(cuModuleGetGlobal_v2(&address, nullptr, kernels.module, "absent"),
            CUDA_ERROR_NOT_FOUND);
}

TEST_F(Loading, BadSyntaxIsLogged) {
  const std::string ptx = gcc_preamble + ".visible .nonsense 12;\n";
  EXPECT_EQ(load_result({ptx}, errors), CUDA_ERROR_INVALID_PTX);
  EXPECT_THAT(errors, HasSubstr("nonsense"));

  std::string log(64, '#');
  CUenum options[] = {CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES};
  void *values[] = {log.data(), reinterpret_cast<void *>(8)};
  CUmodule module{};
  EXPECT_EQ(cuModuleLoadDataEx(&module, ptx.c_str(), 2, options, values), CUDA_ERROR_INVALID_PTX);
  EXPECT_NE(log[0], '#');
  EXPECT_LT(std::strlen(log.c_str()), 8);
  EXPECT_EQ(log.substr(8), std::string(56, '#'));
}

/// The header names no one code for a failed link.
TEST_F(Loading, UndefinedAndRepeatedSymbolsAreLogged) {
  EXPECT_NE(
      load_result({gcc_preamble + ".extern .func nowhere;\n.visible .entry k() { call nowhere; }"},
                  errors),
      CUDA_SUCCESS);
  EXPECT_THAT(errors, HasSubstr("nowhere"));
  const std::string definition = gcc_preamble + ".visible .global .u32 twice = 1;\n";
  EXPECT_NE(load_result({definition + empty_kernel, definition}, errors), CUDA_SUCCESS);
  EXPECT_THAT(errors, HasSubstr("twice"));
}

TEST_F(Loading, AnUndeclaredNameIsRefusedEvenIfNoKernelReachesIt) {
  const std::string unreached =
      ".visible .func unused { .reg .u64 %x; cvta.const.u64 %x, stranger+16; }";
  EXPECT_EQ(load_result({gcc_preamble + empty_kernel + unreached}, errors), CUDA_ERROR_INVALID_PTX);
  EXPECT_THAT(errors, HasSubstr("stranger"));
}

TEST_F(Loading, APrototypeMustMatchItsDefinition) {
  const std::string caller = gcc_preamble + R"(.extern .func callee (.param .u32 in);
    .visible .func middle { .param .u32 one; st.param.u32 [one], 1; call callee, (one); }
    .visible .entry kernel() { call middle; })";
  for (const char *definition :
       {"callee (.param .u64 in)", "callee (.param .u32 in, .param .u32 more)",
        "(.param .u32 out) callee (.param .u32 in)"}) {
    EXPECT_NE(
        load_result({caller, gcc_preamble + ".visible .func " + definition + "{ ret; }"}, errors),
        CUDA_SUCCESS)
        << definition;
    EXPECT_THAT(errors, HasSubstr("callee"));
  }
}

TEST_F(Loading, ADeclarationThatNothingUsesNeedsNoDefinition) {
  EXPECT_EQ(load_result({gcc_preamble + ".extern .func nowhere;\n" + empty_kernel}, errors),
            CUDA_SUCCESS)
      << errors;
}

TEST_F(Loading, ModulesOfOneImageMayDifferInVersion) {
  const std::string old =
      ".version 3.1\n.target sm_30\n.address_size 64\n.visible .global .u32 x;\n";
  EXPECT_EQ(load_result({old, modern_preamble + empty_kernel}, errors), CUDA_SUCCESS) << errors;
}

TEST_F(Loading, PtxOfALaterVersionIsRefused) {
  EXPECT_EQ(
      load_result({".version 99.0\n.target sm_30\n.address_size 64\n" + empty_kernel}, errors),
      CUDA_ERROR_UNSUPPORTED_PTX_VERSION);
}

TEST_F(Loading, PtxForALaterGpuIsRefused) {
  if (attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR) >= 12)
    GTEST_SKIP() << "this test knows of no later GPU than this one";
  EXPECT_THAT(
      load_result({".version 8.7\n.target sm_120\n.address_size 64\n" + empty_kernel}, errors),
      AnyOf(CUDA_ERROR_INVALID_PTX, CUDA_ERROR_NO_BINARY_FOR_GPU,
            CUDA_ERROR_UNSUPPORTED_PTX_VERSION));
}

TEST_F(Loading, WhatIsNoImageIsRefused) {
  CUmodule module{};
  const std::string words = "these words are no image of any kind" + std::string(256, ' ');
  EXPECT_THAT(cuModuleLoadData(&module, words.c_str()),
              AnyOf(CUDA_ERROR_INVALID_IMAGE, CUDA_ERROR_INVALID_PTX));
  EXPECT_EQ(cuModuleLoadData(&module, nullptr), CUDA_ERROR_INVALID_VALUE);
}

TEST(Compiler, CanBeSwitchedOff) {
  in_new_process({{"CUDA_DISABLE_JIT=1", "CUDA_CACHE_DISABLE=1"}}, [] {
    use_device();
    CUmodule module{};
    EXPECT_EQ(cuModuleLoadData(&module, sample_ptx.c_str()), CUDA_ERROR_JIT_COMPILATION_DISABLED);
  });
}

const std::string launch_ptx = gcc_preamble + empty_kernel + R"(
.visible .entry total(.param .u8 one, .param .u64 to, .param .u16 two, .param .f32 three,
                      .param .align 8 .b8 four[16]) {
  .reg .u64 %to; .reg .b32 %sum, %v; .reg .f32 %f;
  ld.param.u8 %sum, [one]; ld.param.u16 %v, [two]; add.u32 %sum, %sum, %v;
  ld.param.f32 %f, [three]; cvt.rzi.u32.f32 %v, %f; add.u32 %sum, %sum, %v;
  ld.param.u32 %v, [four+12]; add.u32 %sum, %sum, %v;
  ld.param.u64 %to, [to]; st.u32 [%to], %sum;
}
.visible .entry narrow() .maxntid 64, 1, 1 { ret; }
.visible .entry sharing(.param .u64 to) {
  .shared .align 4 .u32 words[1024]; .reg .u64 %x; .reg .u32 %v;
  mov.u32 %v, %tid.x; mov.u64 %x, words; mad.wide.u32 %x, %v, 4, %x;
  st.volatile.shared.u32 [%x], %v; bar.sync 0; ld.volatile.shared.u32 %v, [words];
  ld.param.u64 %x, [to]; st.u32 [%x], %v;
})";

class Launch : public OnDevice {
protected:
  CUresult launch_total(void **parameters, void **extra) {
    return cuLaunchKernel(total, 1, 1, 1, 1, 1, 1, 0, nullptr, parameters, extra);
  }

  Module module{launch_ptx};
  CUfunction total = module.function("total");
  CUfunction nothing = module.function("nothing");
  /// Laid out as the kernel's parameters are.
  struct {
    std::uint8_t one;
    CUdeviceptr to;
    std::uint16_t two;
    float three;
    std::uint32_t four[4];
  } arguments = {1, memory.address(), 20, 300, {9, 9, 9, 4000}};
  std::size_t size = sizeof arguments;
  void *pointers[5] = {&arguments.one, &arguments.to, &arguments.two, &arguments.three,
                       &arguments.four};
  void *buffer[5] = {reinterpret_cast<void *>(launch_buffer_pointer), &arguments,
                     reinterpret_cast<void *>(launch_buffer_size), &size,
                     reinterpret_cast<void *>(launch_end)};
};

TEST_F(Launch, CopiesArgumentsGivenAsPointers) {
  check(launch_total(pointers, nullptr));
  arguments = {};
  EXPECT_EQ(memory.first_word(), 4321);
}

TEST_F(Launch, CopiesArgumentsGivenAsABuffer) {
  check(launch_total(nullptr, buffer));
  arguments = {};
  EXPECT_EQ(memory.first_word(), 4321);
}

TEST_F(Launch, NeedsItsArgumentsInExactlyOneWay) {
  EXPECT_EQ(launch_total(pointers, buffer), CUDA_ERROR_INVALID_VALUE);
  EXPECT_EQ(launch_total(nullptr, nullptr), CUDA_ERROR_INVALID_VALUE);
  EXPECT_EQ(cuLaunchKernel(nothing, 1, 1, 1, 1, 1, 1, 0, nullptr, nullptr, nullptr), CUDA_SUCCESS);
  EXPECT_EQ(memory.first_word(), 0);
}

TEST_F(Launch, WithTooManyArgumentsRunsNothing) {
  std::vector<char> longer(size + 64);
  std::memcpy(longer.data(), &arguments, size);
  buffer[1] = longer.data();
  size = longer.size();
  EXPECT_EQ(launch_total(nullptr, buffer), CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES);
  EXPECT_EQ(memory.first_word(), 0);
}

TEST_F(Launch, StaysWithinTheDevicesLimits) {
  const Shape refused[] = {{.grid = {0}},
                           {.grid = {0x80000000}},
                           {.grid = {1, 65536}},
                           {.grid = {1, 1, 65536}},
                           {.block = {1, 0}},
                           {.block = {1025}},
                           {.block = {32, 33}},
                           {.block = {1, 1, 65}},
                           {.block = {65536, 65536}},
                           {.shared_bytes = 48 * 1024 + 1}};
  for (const Shape &shape : refused)
    EXPECT_EQ(launch(nothing, shape), CUDA_ERROR_INVALID_VALUE) << "shape " << &shape - refused;
  const Shape accepted[] = {
      {.block = {1024}}, {.block = {4, 4, 64}}, {.grid = {1, 65535}}, {.shared_bytes = 48 * 1024}};
  for (const Shape &shape : accepted)
    EXPECT_EQ(launch(nothing, shape), CUDA_SUCCESS) << "shape " << &shape - accepted;
  EXPECT_EQ(cuCtxSynchronize(), CUDA_SUCCESS);
}

TEST_F(Launch, StaysWithinTheKernelsLimits) {
  int value = 0;
  CUfunction narrow = module.function("narrow");
  check(cuFuncGetAttribute(&value, CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK, narrow));
  EXPECT_EQ(value, 64);
  EXPECT_EQ(launch(narrow, {.block = {32, 2}}), CUDA_SUCCESS);
  EXPECT_THAT(launch(narrow, {.block = {65}}),
              AnyOf(CUDA_ERROR_INVALID_VALUE, CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES));

  CUfunction sharing = module.function("sharing");
  check(cuFuncGetAttribute(&value, CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES, sharing));
  EXPECT_EQ(value, 4096);
  EXPECT_EQ(launch(sharing, {.shared_bytes = 44 * 1024}, memory.address()), CUDA_SUCCESS);
  EXPECT_EQ(launch(sharing, {.shared_bytes = 45 * 1024}, memory.address()),
            CUDA_ERROR_INVALID_VALUE);
  EXPECT_EQ(cuCtxSynchronize(), CUDA_SUCCESS);
}

TEST_F(Launch, StaysWithinTheDynamicSharedMemoryThatWasSet) {
  constexpr auto limit = CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES;
  CUfunction sharing = module.function("sharing");
  check(cuFuncSetAttribute(sharing, limit, 1024));
  EXPECT_EQ(cuFuncSetAttribute(sharing, limit, 1 << 30), CUDA_ERROR_INVALID_VALUE);
  int value = 0;
  check(cuFuncGetAttribute(&value, limit, sharing));
  EXPECT_EQ(value, 1024);
  EXPECT_EQ(launch(sharing, {.shared_bytes = 1024}, memory.address()), CUDA_SUCCESS);
  EXPECT_EQ(launch(sharing, {.shared_bytes = 2048}, memory.address()), CUDA_ERROR_INVALID_VALUE);
  EXPECT_EQ(cuCtxSynchronize(), CUDA_SUCCESS);
}

TEST_F(Launch, EachKernelHasSharedMemoryOfItsOwn) {
  const std::string rest = R"((.param .u64 to) {
    .shared .align 4 .u32 words[10000]; .reg .u64 %to; .reg .u32 %own, %both;
    st.volatile.shared.u32 [everyones], 1; st.volatile.shared.u32 [words], 20;
    st.volatile.shared.u32 [words+39996], 300;
    ld.volatile.shared.u32 %both, [everyones]; ld.volatile.shared.u32 %own, [words];
    add.u32 %both, %both, %own; ld.param.u64 %to, [to]; atom.add.u32 %own, [%to], %both; }
  )";
  const Module large(gcc_preamble + ".shared .align 4 .u32 everyones;\n.visible .entry first" +
                     rest + ".visible .entry second" + rest);
  check(launch(large.function("first"), {}, memory.address()));
  check(launch(large.function("second"), {}, memory.address()));
  EXPECT_EQ(memory.first_word(), 42);
}

TEST_F(Launch, TheSuggestedShapeCanBeLaunched) {
  for (const auto &[name, limit, most] :
       {std::tuple{"nothing", 0, 1024}, {"nothing", 96, 96}, {"narrow", 0, 64}}) {
    int blocks = 0;
    int threads = 0;
    CUfunction function = module.function(name);
    check(cuOccupancyMaxPotentialBlockSize(&blocks, &threads, function, nullptr, 0, limit));
    EXPECT_LE(threads, most);
    EXPECT_EQ(launch(function, {{static_cast<unsigned>(blocks)}, {static_cast<unsigned>(threads)}}),
              CUDA_SUCCESS);
  }
  EXPECT_EQ(cuCtxSynchronize(), CUDA_SUCCESS);
}

} // namespace
} // namespace gangway::harness

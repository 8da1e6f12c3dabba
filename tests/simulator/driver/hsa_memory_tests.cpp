/// HSA's start-up, agents, pools, copies and executables. Written to be true of ROCr too.
#include "tests/simulator/driver/hsa_bench.hpp"
#include "tests/simulator/driver/with_kernels.hpp"

#include <sys/mman.h>
#include <sys/wait.h>

#include <algorithm>

namespace gangway::harness::hsa {
namespace {

using StartUp = WithKernels;
using Pools = WithKernels;
using Copies = WithKernels;
using Loading = WithKernels;

TEST_F(StartUp, IsCountedAndCanBeRepeatedAfterTheLastShutDown) {
  in_new_process([] {
    std::uint16_t version = 0;
    EXPECT_EQ(hsa_shut_down(), HSA_STATUS_ERROR_NOT_INITIALIZED);
    for (int round = 0; round < 2; ++round) {
      check(hsa_init());
      check(hsa_init());
      check(hsa_shut_down());
      EXPECT_EQ(system_info<std::uint16_t>(HSA_SYSTEM_INFO_VERSION_MAJOR), 1);
      check(hsa_shut_down());
      EXPECT_EQ(hsa_system_get_info(HSA_SYSTEM_INFO_VERSION_MAJOR, &version),
                HSA_STATUS_ERROR_NOT_INITIALIZED);
    }
  });
}

TEST_F(StartUp, SucceedsWithEveryGpuHiddenAndThenClaimsSharedMemory) {
  for (const char *setting : {"ROCR_VISIBLE_DEVICES=", "ROCR_VISIBLE_DEVICES=-1"})
    in_new_process({{setting}}, [] {
      EXPECT_TRUE(use_runtime().gpus.empty());
      EXPECT_TRUE(system_info<bool>(HSA_AMD_SYSTEM_INFO_SVM_ACCESSIBLE_BY_DEFAULT));
    });
}

TEST_F(StartUp, SeemsToSucceedInAForkedChild) {
  in_new_process([] {
    const std::string name = name_of(use_runtime().gpus.at(0));
    const pid_t child = fork();
    if (child == 0)
      _exit(hsa_init() == HSA_STATUS_SUCCESS && name_of(use_runtime().gpus[0]) == name ? 0 : 1);
    int status = -1;
    waitpid(child, &status, 0);
    EXPECT_EQ(status, 0);
  });
}

TEST_F(StartUp, TextsOfCodesStartWithTheirNames) {
  use_runtime();
  const char *text = nullptr;
  check(hsa_status_string(HSA_STATUS_ERROR_INVALID_AGENT, &text));
  EXPECT_TRUE(std::string(text).starts_with("HSA_STATUS_ERROR_INVALID_AGENT: ")) << text;
  EXPECT_EQ(hsa_status_string(static_cast<hsa_status_t>(0xfff), &text),
            HSA_STATUS_ERROR_INVALID_ARGUMENT);
}

TEST_F(StartUp, AnIterationEndsAtTheFirstCallbackThatDoesNotSucceed) {
  use_runtime();
  int calls = 0;
  const auto stop = [](hsa_agent_t, void *count) {
    ++*static_cast<int *>(count);
    return HSA_STATUS_INFO_BREAK;
  };
  EXPECT_EQ(hsa_iterate_agents(stop, &calls), HSA_STATUS_INFO_BREAK);
  EXPECT_EQ(calls, 1);
  EXPECT_EQ(hsa_iterate_agents(nullptr, nullptr), HSA_STATUS_ERROR_INVALID_ARGUMENT);
}

TEST_F(StartUp, AGpuDescribesItself) {
  const hsa_agent_t gpu = use_runtime().gpus.at(0);
  EXPECT_EQ(name_of(gpu, HSA_AGENT_INFO_VENDOR_NAME), "AMD");
  EXPECT_TRUE(name_of(gpu, HSA_AMD_AGENT_INFO_UUID).starts_with("GPU-"));
  EXPECT_EQ(agent_info<int>(gpu, HSA_AGENT_INFO_FEATURE), HSA_AGENT_FEATURE_KERNEL_DISPATCH);
  EXPECT_EQ(agent_info<int>(use_runtime().cpu, HSA_AGENT_INFO_FEATURE), 0);
  EXPECT_EQ(agent_info<int>(gpu, HSA_AGENT_INFO_WAVEFRONT_SIZE), 64);
  EXPECT_EQ(agent_info<int>(gpu, HSA_AGENT_INFO_WORKGROUP_MAX_SIZE), 1024);
  EXPECT_EQ(agent_info<int>(gpu, HSA_AGENT_INFO_QUEUE_MIN_SIZE), 64);
  const auto isa = agent_info<hsa_isa_t>(gpu, HSA_AGENT_INFO_ISA);
  std::uint32_t length = 0;
  check(hsa_isa_get_info_alt(isa, HSA_ISA_INFO_NAME_LENGTH, &length));
  std::string name(length + 1, '#');
  check(hsa_isa_get_info_alt(isa, HSA_ISA_INFO_NAME, name.data()));
  EXPECT_TRUE(name.starts_with("amdgcn-amd-amdhsa--" + name_of(gpu))) << name;
  EXPECT_EQ(name.substr(length - 1), std::string("\0#", 2));
  EXPECT_EQ(hsa_agent_get_info(gpu, static_cast<hsa_agent_info_t>(31), &length),
            HSA_STATUS_ERROR_INVALID_ARGUMENT);
}

TEST_F(Pools, AreOpenByDefaultOnlyToTheirOwner) {
  const System &system = use_runtime();
  const auto access = [](hsa_agent_t agent, hsa_amd_memory_pool_t pool) {
    int value = -1;
    check(hsa_amd_agent_memory_pool_get_info(agent, pool, HSA_AMD_AGENT_MEMORY_POOL_INFO_ACCESS,
                                             &value));
    return value;
  };
  const hsa_agent_t gpu = system.gpus.at(0);
  EXPECT_EQ(access(gpu, pool_of(gpu)), HSA_AMD_MEMORY_POOL_ACCESS_ALLOWED_BY_DEFAULT);
  EXPECT_NE(access(system.cpu, pool_of(gpu)), HSA_AMD_MEMORY_POOL_ACCESS_ALLOWED_BY_DEFAULT);
  for (const auto pool : {system.fine_pool, system.kernarg_pool, pool_of(system.cpu)}) {
    EXPECT_EQ(access(system.cpu, pool), HSA_AMD_MEMORY_POOL_ACCESS_ALLOWED_BY_DEFAULT);
    EXPECT_EQ(access(gpu, pool), HSA_AMD_MEMORY_POOL_ACCESS_DISALLOWED_BY_DEFAULT);
  }
}

TEST_F(Pools, OfGroupMemoryCannotAllocate) {
  void *start = nullptr;
  EXPECT_EQ(hsa_amd_memory_pool_allocate(pool_of(use_runtime().gpus.at(0), 0), 16, 0, &start),
            HSA_STATUS_ERROR_INVALID_ALLOCATION);
}

TEST_F(Pools, GiveAccessOnlyByTheStartOfABlock) {
  const Bench bench;
  EXPECT_EQ(hsa_amd_agents_allow_access(1, &bench.gpu, nullptr, bench.pinned.data() + 1),
            HSA_STATUS_ERROR);
  EXPECT_EQ(hsa_amd_agents_allow_access(0, &bench.gpu, nullptr, bench.pinned.data()),
            HSA_STATUS_ERROR_INVALID_ARGUMENT);
}

TEST_F(Pools, SeenAsRegionsGiveHostMemoryThatIsOpenToGpus) {
  Bench bench;
  hsa_region_t region{};
  const auto find = [](hsa_region_t candidate, void *found) {
    std::uint32_t flags = 0;
    hsa_region_get_info(candidate, HSA_REGION_INFO_GLOBAL_FLAGS, &flags);
    *static_cast<hsa_region_t *>(found) = candidate;
    return (flags & HSA_REGION_GLOBAL_FLAG_KERNARG) != 0 ? HSA_STATUS_INFO_BREAK
                                                         : HSA_STATUS_SUCCESS;
  };
  ASSERT_EQ(hsa_agent_iterate_regions(bench.gpu, find, &region), HSA_STATUS_INFO_BREAK);
  void *start = nullptr;
  check(hsa_memory_allocate(region, 4, &start));
  auto &word = *static_cast<std::uint32_t *>(start);
  word = 4;
  EXPECT_EQ(bench.run(bench.append(address_of(start), 5)), 0);
  EXPECT_EQ(word, 45);
  EXPECT_EQ(hsa_memory_free(start), HSA_STATUS_SUCCESS);
}

TEST_F(Pools, APointerTellsWhereItPoints) {
  alignas(4096) static std::uint32_t words[1024];
  const Bench bench;
  const auto about = [](const void *pointer) {
    hsa_amd_pointer_info_t info{sizeof info};
    check(hsa_amd_pointer_info(pointer, &info, nullptr, nullptr, nullptr));
    return info;
  };
  const hsa_amd_pointer_info_t device = about(bench.memory.data() + 3);
  EXPECT_EQ(device.type, HSA_EXT_POINTER_TYPE_HSA);
  EXPECT_EQ(device.agentBaseAddress, bench.memory.data());
  EXPECT_EQ(device.agentOwner.handle, bench.gpu.handle);
  EXPECT_GE(device.sizeInBytes, 64);
  EXPECT_EQ(about(words).type, HSA_EXT_POINTER_TYPE_UNKNOWN);

  void *alias = nullptr;
  check(hsa_amd_memory_lock(words, sizeof words, nullptr, 0, &alias));
  for (const void *pointer : {static_cast<void *>(words + 5), alias}) {
    EXPECT_EQ(about(pointer).type, HSA_EXT_POINTER_TYPE_LOCKED);
    EXPECT_EQ(about(pointer).agentBaseAddress, alias);
    EXPECT_EQ(about(pointer).hostBaseAddress, words);
  }
  check(hsa_amd_memory_unlock(words));

  hsa_amd_pointer_info_t info{sizeof info};
  std::uint32_t count = 0;
  hsa_agent_t *agents = nullptr;
  check(hsa_amd_pointer_info(bench.pinned.data(), &info, std::malloc, &count, &agents));
  ASSERT_EQ(count, 1);
  EXPECT_EQ(agents[0].handle, bench.gpu.handle);
  std::free(agents);
}

TEST_F(Pools, LocksOfOneAddressAreCounted) {
  alignas(4096) static std::uint32_t words[1024];
  Bench bench;
  void *aliases[2] = {};
  for (void *&alias : aliases)
    check(hsa_amd_memory_lock(words, sizeof words, nullptr, 0, &alias));
  check(hsa_amd_memory_unlock(words));
  words[0] = 4;
  EXPECT_EQ(bench.run(bench.append(address_of(aliases[0]), 5)), 0);
  EXPECT_EQ(words[0], 45);
  EXPECT_EQ(hsa_amd_memory_unlock(words), HSA_STATUS_SUCCESS);
}

TEST_F(Pools, HostPagesCanBeOpenedToAGpuAtTheirOwnAddress) {
  in_new_process([] {
    Bench bench;
    ASSERT_TRUE(system_info<bool>(HSA_AMD_SYSTEM_INFO_SVM_SUPPORTED));
    auto *words = static_cast<std::uint32_t *>(
        mmap(nullptr, 8192, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
    for (const std::uint64_t access :
         {HSA_AMD_SVM_ATTRIB_AGENT_NO_ACCESS, HSA_AMD_SVM_ATTRIB_AGENT_ACCESSIBLE}) {
      hsa_amd_svm_attribute_pair_t pair{access, bench.gpu.handle};
      check(hsa_amd_svm_attributes_set(words, 8192, &pair, 1));
      pair.attribute = HSA_AMD_SVM_ATTRIB_ACCESS_QUERY;
      check(hsa_amd_svm_attributes_get(words + 1024, 4, &pair, 1));
      EXPECT_EQ(pair.attribute, access);
    }
    EXPECT_EQ(bench.run(bench.append(address_of(words + 2047), 5)), 0);
    EXPECT_EQ(words[2047], 5);
  });
}

TEST_F(Copies, AFillTakesWholeWordsOfKnownMemory) {
  const Bench bench;
  check(hsa_amd_memory_fill(bench.memory.data() + 1, 0x01020304, 2));
  for (std::size_t index = 0; index < 4; ++index)
    EXPECT_EQ(bench.memory.read(index), index == 1 || index == 2 ? 0x01020304 : 0);
  std::uint32_t word = 0;
  EXPECT_EQ(hsa_amd_memory_fill(&word, 1, 1), HSA_STATUS_ERROR_INVALID_ALLOCATION);
  EXPECT_EQ(hsa_amd_memory_fill(bench.memory.data(), 1, 1 << 20),
            HSA_STATUS_ERROR_INVALID_ALLOCATION);
  EXPECT_EQ(hsa_amd_memory_fill(reinterpret_cast<void *>(bench.memory.address() + 2), 1, 1),
            HSA_STATUS_ERROR_INVALID_ARGUMENT);
}

TEST_F(Copies, StartAfterEveryDependencyAndLowerTheirSignalByOne) {
  const Bench bench;
  const Signal one;
  const Signal other;
  const Signal done(2);
  const Signal passed;
  bench.memory.write(7);
  check(bench.copy(bench.pinned.data(), bench.memory.data(), done, {one, other}));
  hsa_signal_store_screlease(one, 0);
  // In the other direction, since a real engine takes its own copies in order.
  check(bench.copy(bench.memory.data() + 1, bench.pinned.data() + 1, passed));
  EXPECT_EQ(passed.wait(), 0);
  EXPECT_EQ(done.value(), 2);
  EXPECT_EQ(bench.pinned[0], 0);
  hsa_signal_store_screlease(other, 0);
  EXPECT_TRUE(any::eventually([&] { return done.value() == 1; }));
  EXPECT_EQ(bench.pinned[0], 7);
}

TEST_F(Copies, OfNothingLeaveTheirSignalAloneAndAnEmptyListMustBeNull) {
  const Bench bench;
  const Signal untouched;
  const Signal later;
  check(bench.copy(bench.pinned.data(), bench.memory.data(), untouched, {}, 0));
  check(bench.copy(bench.pinned.data(), bench.memory.data(), later));
  later.wait();
  const hsa_signal_t list = later;
  EXPECT_EQ(hsa_amd_memory_async_copy(bench.pinned.data(), bench.system.cpu, bench.memory.data(),
                                      bench.gpu, 4, 0, &list, untouched),
            HSA_STATUS_ERROR_INVALID_ARGUMENT);
  EXPECT_EQ(untouched.value(), 1);
}

TEST_F(Copies, OfBoxesFollowBothPitchesAndSlices) {
  const Bench bench;
  const std::string letters = "abcdefghijklmnopqrstuvwx";
  check(hsa_memory_copy(bench.memory.data(), letters.data(), letters.size()));
  auto *found = reinterpret_cast<char *>(bench.pinned.data());
  std::fill_n(found, 48, '.');
  const hsa_pitched_ptr_t from{bench.memory.data(), 4, 8};
  hsa_pitched_ptr_t to{found, 8, 24};
  const hsa_dim3_t from_offset{1, 0, 1};
  const hsa_dim3_t to_offset{5, 1, 0};
  const hsa_dim3_t range{3, 2, 2};
  const Signal done;
  const auto copy = [&] {
    return hsa_amd_memory_async_copy_rect(&to, &to_offset, &from, &from_offset, &range, bench.gpu,
                                          hsaDeviceToHost, 0, nullptr, done);
  };
  check(copy());
  EXPECT_EQ(done.wait(), 0);
  EXPECT_EQ(std::string(found, 48), ".............jkl.....nop"
                                    ".............rst.....vwx");
  for (const hsa_pitched_ptr_t bad : {hsa_pitched_ptr_t{found + 1, 8, 24},
                                      {found, 9, 28},
                                      {found, 4, 24},
                                      {found, 8, 16},
                                      {found, 8, 0}}) {
    to = bad;
    EXPECT_EQ(copy(), HSA_STATUS_ERROR_INVALID_ARGUMENT) << bad.pitch << " " << bad.slice;
  }
}

template <class T>
T symbol_info(hsa_executable_symbol_t symbol, hsa_executable_symbol_info_t attribute) {
  T value{};
  check(hsa_executable_symbol_get_info(symbol, attribute, &value));
  return value;
}

TEST_F(Loading, DescribesKernelsAndVariables) {
  const Bench bench;
  const auto number = [&](const char *name, hsa_executable_symbol_info_t attribute) {
    return symbol_info<int>(bench.code.symbol(name), attribute);
  };
  EXPECT_EQ(number("append.kd", HSA_EXECUTABLE_SYMBOL_INFO_TYPE), HSA_SYMBOL_KIND_KERNEL);
  EXPECT_EQ(number("append.kd", HSA_EXECUTABLE_SYMBOL_INFO_KERNEL_KERNARG_SEGMENT_SIZE), 16);
  EXPECT_EQ(number("large.kd", HSA_EXECUTABLE_SYMBOL_INFO_KERNEL_GROUP_SEGMENT_SIZE), 1024);
  EXPECT_EQ(number("large.kd", HSA_EXECUTABLE_SYMBOL_INFO_KERNEL_PRIVATE_SEGMENT_SIZE), 1024);
  EXPECT_EQ(number("numbers", HSA_EXECUTABLE_SYMBOL_INFO_TYPE), HSA_SYMBOL_KIND_VARIABLE);
  EXPECT_EQ(number("numbers", HSA_EXECUTABLE_SYMBOL_INFO_VARIABLE_SIZE), 12);
  EXPECT_EQ(number("numbers", HSA_EXECUTABLE_SYMBOL_INFO_NAME_LENGTH), 7);

  std::vector<std::string> names;
  const auto add = [](hsa_executable_t, hsa_agent_t, hsa_executable_symbol_t symbol, void *list) {
    static_cast<std::vector<std::string> *>(list)->emplace_back(
        symbol_info<std::array<char, 64>>(symbol, HSA_EXECUTABLE_SYMBOL_INFO_NAME).data());
    return HSA_STATUS_SUCCESS;
  };
  check(hsa_executable_iterate_agent_symbols(bench.code, bench.gpu, add, &names));
  std::ranges::sort(names);
  EXPECT_EQ(names, (std::vector<std::string>{"append.kd", "copy_word.kd", "give_up.kd", "large.kd",
                                             "numbers", "rally.kd", "wait_for_host.kd"}));
}

TEST_F(Loading, FindsASymbolOnlyByItsWholeNameAndItsAgent) {
  const Bench bench;
  hsa_executable_symbol_t symbol{};
  EXPECT_EQ(hsa_executable_get_symbol_by_name(bench.code, "append", &bench.gpu, &symbol),
            HSA_STATUS_ERROR_INVALID_SYMBOL_NAME);
  EXPECT_EQ(hsa_executable_get_symbol_by_name(bench.code, "append.kd", nullptr, &symbol),
            HSA_STATUS_ERROR_INVALID_SYMBOL_NAME);
  EXPECT_EQ(hsa_executable_freeze(bench.code, nullptr), HSA_STATUS_ERROR_FROZEN_EXECUTABLE);
  EXPECT_EQ(hsa_executable_load_agent_code_object(bench.code, bench.gpu, bench.code.reader(),
                                                  nullptr, nullptr),
            HSA_STATUS_ERROR_FROZEN_EXECUTABLE);
}

TEST_F(Loading, ByTheDeprecatedCallsCopiesTheFileAndStartsItsVariablesAfresh) {
  Bench bench;
  ASSERT_EQ(bench.run(bench.append(bench.code.address("numbers"), 1)), 0);
  std::string file = assemble(sample_source, name_of(bench.gpu));
  hsa_code_object_t object{};
  hsa_executable_t executable{};
  check(hsa_code_object_deserialize(file.data(), file.size(), nullptr, &object));
  std::ranges::fill(file, 0);
  check(hsa_executable_create(HSA_PROFILE_FULL, HSA_EXECUTABLE_STATE_UNFROZEN, "", &executable));
  check(hsa_executable_load_code_object(executable, bench.gpu, object, ""));
  check(hsa_executable_freeze(executable, ""));
  std::uint32_t flaws = 1;
  check(hsa_executable_validate(executable, &flaws));
  EXPECT_EQ(flaws, 0);
  hsa_executable_symbol_t symbol{};
  check(hsa_executable_get_symbol(executable, nullptr, "numbers", bench.gpu, 0, &symbol));
  check(hsa_memory_copy(bench.pinned.data(),
                        symbol_info<void *>(symbol, HSA_EXECUTABLE_SYMBOL_INFO_VARIABLE_ADDRESS),
                        4));
  check(hsa_memory_copy(bench.pinned.data() + 1,
                        reinterpret_cast<void *>(bench.code.address("numbers")), 4));
  EXPECT_EQ(bench.pinned[0], 10);
  EXPECT_EQ(bench.pinned[1], 101);
  check(hsa_executable_destroy(executable));
  check(hsa_code_object_destroy(object));
}

TEST_F(Loading, HasACodeForEachWayOfNotFitting) {
  in_new_process([] {
    const hsa_agent_t gpu = use_runtime().gpus.at(0);
    const std::string processor = name_of(gpu);
    const std::string source = source_of({"nothing"});
    const std::string file = assemble(source, processor);
    const auto with_byte = [&](std::size_t offset, char byte) {
      return std::string(file).replace(offset, 1, 1, byte);
    };
    const bool xnack = system_info<bool>(HSA_AMD_SYSTEM_INFO_SVM_ACCESSIBLE_BY_DEFAULT);
    const std::pair<std::string, hsa_status_t> files[] = {
        {assemble(source, processor + (xnack ? ":xnack+" : ":xnack-")), HSA_STATUS_SUCCESS},
        {assemble(source, processor + (xnack ? ":xnack-" : ":xnack+")),
         HSA_STATUS_ERROR_INCOMPATIBLE_ARGUMENTS},
        {assemble(source, processor == "gfx906" ? "gfx908" : "gfx906"),
         HSA_STATUS_ERROR_INCOMPATIBLE_ARGUMENTS},
        {with_byte(8, 20), HSA_STATUS_ERROR_INVALID_CODE_OBJECT}, // the version
        {with_byte(1, 'F'), HSA_STATUS_ERROR_INVALID_CODE_OBJECT},
        {assemble(source + ".data\n.quad elsewhere", processor),
         HSA_STATUS_ERROR_VARIABLE_UNDEFINED}};
    for (const auto &entry : files)
      EXPECT_EQ(Executable::try_loading(gpu, entry.first), entry.second) << &entry - files;
  });
}

} // namespace
} // namespace gangway::harness::hsa

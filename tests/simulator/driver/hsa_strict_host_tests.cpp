/// Mistakes with memory and handles that ROCr often forgives, and the software driver must not; and
/// what its settings mean for HSA alone.
#include "tests/simulator/driver/hsa_bench.hpp"
#include "tests/simulator/driver/with_kernels.hpp"

#include <dlfcn.h>

#include <fstream>
#include <sstream>

namespace gangway::harness::hsa {
namespace {

using StrictCalls = WithKernels;
using Settings = WithKernels;

struct Misuse {
  /// Empty where the code says enough.
  const char *report;
  int code;
  hsa_status_t (*call)(Bench &bench, const Signal &signal);
};

std::uint32_t pageable[4];
const std::uint32_t constant[4] = {1};

const Misuse misuses[] = {
    {"neither from a live pool nor at an address that a lock returned",
     HSA_STATUS_ERROR_INVALID_ARGUMENT,
     [](Bench &bench, const Signal &done) {
       void *alias = nullptr;
       check(hsa_amd_memory_lock(pageable, sizeof pageable, nullptr, 0, &alias));
       return bench.copy(bench.memory.data(), pageable, done);
     }},
    {"the source of 4 bytes is in memory to which an agent", HSA_STATUS_ERROR_INVALID_ARGUMENT,
     [](Bench &bench, const Signal &done) {
       return bench.copy(bench.memory.data(), Memory(bench.system.fine_pool, 4).data(), done);
     }},
    {"the destination of 4 bytes is in memory to which an agent", HSA_STATUS_ERROR_INVALID_ARGUMENT,
     [](Bench &bench, const Signal &done) {
       return hsa_amd_memory_async_copy(bench.memory.data(), bench.system.cpu, bench.pinned.data(),
                                        bench.system.cpu, 4, 0, nullptr, done);
     }},
    {"hsa_memory_copy: the source of 4 bytes is in host memory to which the GPU has not",
     HSA_STATUS_ERROR_INVALID_ARGUMENT,
     [](Bench &bench, const Signal &) {
       return hsa_memory_copy(bench.memory.data(), Memory(bench.system.fine_pool, 4).data(), 4);
     }},
    {"hsa_memory_copy: the destination of 4 bytes is in host memory to which the GPU has not",
     HSA_STATUS_ERROR_INVALID_ARGUMENT,
     [](Bench &bench, const Signal &) {
       return hsa_memory_copy(Memory(bench.system.fine_pool, 4).data(), bench.memory.data(), 4);
     }},
    {"at offset 4 of a device allocation of 64 bytes, and overruns it",
     HSA_STATUS_ERROR_INVALID_ARGUMENT,
     [](Bench &bench, const Signal &done) {
       return bench.copy(bench.memory.data() + 1, bench.pinned.data(), done, {}, 61);
     }},
    {"overlap", HSA_STATUS_ERROR_INVALID_ARGUMENT,
     [](Bench &bench, const Signal &done) {
       return bench.copy(bench.memory.data() + 1, bench.memory.data(), done, {}, 5);
     }},
    {"hsa_signal_destroy: queued work still needs", HSA_STATUS_ERROR_RESOURCE_FREE,
     [](Bench &bench, const Signal &gate) {
       bench.queue.submit(barrier({gate}, {}));
       const hsa_status_t status = hsa_signal_destroy(gate);
       hsa_signal_store_screlease(gate, 0);
       bench.run(barrier({}, {}));
       return status;
     }},
    {"a reader must outlive", HSA_STATUS_ERROR_RESOURCE_FREE,
     [](Bench &bench, const Signal &) {
       return hsa_code_object_reader_destroy(bench.code.reader());
     }},
    {"no lock starts at this host address", HSA_STATUS_ERROR_INVALID_ARGUMENT,
     [](Bench &, const Signal &) {
       void *alias = nullptr;
       check(hsa_amd_memory_lock(pageable, sizeof pageable, nullptr, 0, &alias));
       return hsa_amd_memory_unlock(alias);
     }},
    {"", HSA_STATUS_ERROR,
     [](Bench &, const Signal &) {
       void *alias = nullptr;
       return hsa_amd_memory_lock(const_cast<std::uint32_t *>(constant), 4, nullptr, 0, &alias);
     }},
    {"", HSA_STATUS_ERROR_INVALID_ARGUMENT,
     [](Bench &bench, const Signal &) {
       return hsa_amd_agents_allow_access(1, &bench.system.cpu, nullptr, bench.memory.data());
     }},
    {"", HSA_STATUS_ERROR_INVALID_ARGUMENT,
     [](Bench &bench, const Signal &) {
       hsa_queue_t *queue = nullptr;
       return hsa_queue_create(bench.gpu, 32, HSA_QUEUE_TYPE_MULTI, nullptr, nullptr, 0, 0, &queue);
     }},
    {"", HSA_STATUS_ERROR_INVALID_ALLOCATION,
     [](Bench &bench, const Signal &) {
       hsa_amd_pointer_info_t info{sizeof info};
       check(hsa_amd_pointer_info(reinterpret_cast<void *>(bench.code.address("numbers")), &info,
                                  nullptr, nullptr, nullptr));
       return hsa_amd_memory_pool_free(info.agentBaseAddress);
     }},
    {"", HSA_STATUS_ERROR_INVALID_SIGNAL,
     [](Bench &bench, const Signal &) {
       const hsa_signal_t dead = Signal();
       return bench.copy(bench.memory.data(), bench.pinned.data(), dead);
     }},
    {"", HSA_STATUS_ERROR_INVALID_QUEUE,
     [](Bench &bench, const Signal &) {
       hsa_queue_t *dead = Queue(bench.gpu);
       return hsa_queue_destroy(dead);
     }},
    {"", HSA_STATUS_ERROR_INVALID_EXECUTABLE_SYMBOL,
     [](Bench &bench, const Signal &) {
       const auto dead = Executable(bench.gpu, assemble(sample_source)).symbol("numbers");
       return hsa_executable_symbol_get_info(dead, HSA_EXECUTABLE_SYMBOL_INFO_TYPE, pageable);
     }},
    {"", HSA_STATUS_ERROR_INVALID_AGENT, [](Bench &bench, const Signal &) {
       return hsa_agent_get_info({bench.system.fine_pool.handle}, HSA_AGENT_INFO_DEVICE, pageable);
     }}};

TEST_F(StrictCalls, RefuseEachMisuseWithoutHarm) {
  Process process;
  for (const Misuse &misuse : misuses)
    process.reports.emplace_back(misuse.report);
  in_new_process(process, [] {
    Bench bench;
    for (const Misuse &misuse : misuses)
      EXPECT_EQ(misuse.call(bench, Signal()), misuse.code) << &misuse - misuses;
    EXPECT_EQ(bench.run(bench.append(bench.memory.address(), 1)), 0);
    EXPECT_EQ(bench.memory.read(), 1);
  });
}

TEST_F(StrictCalls, FailACopyWhoseMemoryOrDependencyIsTakenFromIt) {
  in_new_process({.reports = {"an asynchronous copy: the source", "freed", "raised again"}}, [] {
    const Bench bench;
    const Signal gate;
    const Signal reused(0);
    const Signal done[2];
    check(bench.copy(bench.pinned.data(), Memory(pool_of(bench.gpu), 4).data(), done[0], {gate}));
    // The copy sees a 0 as soon as it looks, so this one has to be kept from looking.
    bool raised_in_time = false;
    for (int attempt = 0; attempt < 40 && !raised_in_time; ++attempt) {
      hsa_signal_store_relaxed(reused, 0);
      hsa_signal_store_relaxed(done[1], 1);
      // It is an upload, since the first copy holds up the ring for downloads.
      check(bench.copy(bench.memory.data(), bench.pinned.data(), done[1], {reused}));
      hsa_signal_store_relaxed(reused, 1);
      raised_in_time = done[1].wait() < 0;
    }
    EXPECT_TRUE(raised_in_time);
    hsa_signal_store_screlease(gate, 0);
    EXPECT_LT(done[0].wait(), 0);
  });
}

TEST_F(StrictCalls, AbortOnADeadSignalWhereThereIsNoStatusToReturn) {
  in_new_process(
      {.reports = {"hsa_signal_store_relaxed: the handle names no live"}, .aborts = true}, [] {
        use_runtime();
        const hsa_signal_t dead = Signal();
        hsa_signal_store_relaxed(dead, 0);
      });
}

TEST_F(StrictCalls, GiveNoAddressBeforeAnExecutableIsFrozen) {
  const Bench bench;
  hsa_executable_t executable{};
  check(hsa_executable_create_alt(HSA_PROFILE_BASE, HSA_DEFAULT_FLOAT_ROUNDING_MODE_NEAR, nullptr,
                                  &executable));
  const auto load = [&] {
    return hsa_executable_load_agent_code_object(executable, bench.gpu, bench.code.reader(),
                                                 nullptr, nullptr);
  };
  const auto define = [&] {
    return hsa_executable_global_variable_define(executable, "ours", pageable);
  };
  const auto address = [&](const char *name, const hsa_agent_t *agent) {
    hsa_executable_symbol_t symbol{};
    std::uint64_t found = 1;
    check(hsa_executable_get_symbol_by_name(executable, name, agent, &symbol));
    check(hsa_executable_symbol_get_info(symbol, HSA_EXECUTABLE_SYMBOL_INFO_VARIABLE_ADDRESS,
                                         &found));
    return found;
  };
  check(load());
  check(define());
  EXPECT_EQ(load(), HSA_STATUS_ERROR_VARIABLE_ALREADY_DEFINED);
  EXPECT_EQ(define(), HSA_STATUS_ERROR_VARIABLE_ALREADY_DEFINED);
  EXPECT_EQ(address("numbers", &bench.gpu), 0);
  check(hsa_executable_freeze(executable, nullptr));
  EXPECT_NE(address("numbers", &bench.gpu), 0);
  EXPECT_EQ(address("ours", nullptr), address_of(pageable));
  check(hsa_executable_destroy(executable));
}

TEST_F(StrictCalls, FillHostMemoryThatNoGpuReachesWithTheLowestByteAsRocrDoes) {
  const Memory closed(use_runtime().fine_pool, 4);
  check(hsa_amd_memory_fill(closed.data(), 0x01020304, 1));
  EXPECT_EQ(closed[0], 0x04040404);
}

TEST_F(StrictCalls, CannotStartTheDriverLateInAnExit) {
  in_new_process({.reports = {"at exit: 4104"}}, [] {
    std::atexit([] { std::fprintf(stderr, "at exit: %d\n", hsa_init()); });
    use_runtime();
  });
}

const Bench *bench_at_exit = nullptr;

/// The C library runs such a function after the static destructors of all libraries opened later.
[[gnu::destructor]] void copy_at_exit() {
  if (const Bench *bench = bench_at_exit)
    std::fprintf(stderr, "at exit: %d\n",
                 bench->copy(bench->memory.data(), bench->pinned.data(), Signal()));
}

TEST_F(StrictCalls, RefuseACopyOnceTheExitHasDestroyedTheLibrarysStatics) {
  in_new_process({.reports = {"has run the library's static destructors", "at exit: 4096"}},
                 [] { bench_at_exit = new Bench; });
}

TEST_F(StrictCalls, TheLastShutDownDropsWorkAndForgetsEveryHandle) {
  in_new_process([] {
    static Bench &bench = *new Bench;
    static const Signal &done = *new Signal;
    bench.queue.submit(bench.kernel("wait_for_host", bench.pinned.address(), 0, done));
    ASSERT_TRUE(any::eventually([&] { return bench.pinned[1] == 1; }));
    check(hsa_shut_down());
    check(hsa_init());
    EXPECT_EQ(hsa_signal_destroy(done), HSA_STATUS_ERROR_INVALID_SIGNAL);
    EXPECT_EQ(hsa_queue_destroy(bench.queue), HSA_STATUS_ERROR_INVALID_QUEUE);
    EXPECT_EQ(hsa_amd_memory_pool_free(bench.memory.data()), HSA_STATUS_ERROR_INVALID_ALLOCATION);
    EXPECT_EQ(hsa_agent_get_info(bench.gpu, HSA_AGENT_INFO_DEVICE, pageable),
              HSA_STATUS_ERROR_INVALID_AGENT);
  });
}

/// Every GPU's, without their common start, and each followed by a space.
std::string isa_names() {
  const auto add = [](hsa_isa_t isa, void *names) {
    std::array<char, 128> name{};
    check(hsa_isa_get_info_alt(isa, HSA_ISA_INFO_NAME, name.data()));
    static_cast<std::string *>(names)->append(name.data() + sizeof "amdgcn-amd-amdhsa-") += ' ';
    return HSA_STATUS_SUCCESS;
  };
  std::string names;
  for (const hsa_agent_t gpu : use_runtime().gpus)
    check(hsa_agent_iterate_isas(gpu, add, &names));
  return names;
}

TEST_F(Settings, ChooseTheCardsAndOneXnackMode) {
  const std::string shared = "GANGWAY_SIM_SHARED_MEMORY=1";
  const std::string two = "GANGWAY_SIM_DEVICES=2";
  const std::pair<std::vector<std::string>, std::string> choices[] = {
      {{}, "gfx90a:sramecc+:xnack- "},
      {{shared}, "gfx90a:sramecc+:xnack+ "},
      {{"HSA_XNACK=1"}, "gfx90a:sramecc+:xnack+ "},
      {{"HSA_XNACK=yes"}, "gfx90a:sramecc+:xnack- "},
      {{shared, "HSA_XNACK=0"}, "gfx90a:sramecc+:xnack- "},
      {{shared, "GANGWAY_SIM_ARCH=gfx90a:xnack-"}, "gfx90a:sramecc+:xnack- "},
      {{two, "GANGWAY_SIM_ARCH=GFX90A:xnack+:sramecc-,gfx906"},
       "gfx90a:sramecc-:xnack+ gfx906:sramecc+:xnack+ gfx9-generic:xnack+ "},
      {{two, "HSA_XNACK=1", "GANGWAY_SIM_ARCH=gfx90a,gfx1030"},
       "gfx90a:sramecc+:xnack- gfx1030 gfx10-3-generic "},
      {{two, "GANGWAY_SIM_ARCH=gfx908,gfx90a", "ROCR_VISIBLE_DEVICES=gpu-02,0,1,0"},
       "gfx90a:sramecc+:xnack- gfx908:sramecc+:xnack- "},
      {{two, "ROCR_VISIBLE_DEVICES=GPU-0"}, ""},
      {{"GANGWAY_SIM_DEVICES=0"}, ""}};
  for (const auto &choice : choices)
    in_new_process({choice.first}, [&] {
      const bool xnack = choice.second.contains("xnack+");
      EXPECT_EQ(isa_names(), choice.second);
      EXPECT_EQ(system_info<bool>(simulator::hsa::system_info_xnack_enabled), xnack);
      EXPECT_EQ(system_info<bool>(HSA_AMD_SYSTEM_INFO_SVM_ACCESSIBLE_BY_DEFAULT),
                xnack || choice.second.empty());
    });
}

TEST_F(Settings, DecideWhichCodeObjectsLoad) {
  in_new_process(
      {{"GANGWAY_SIM_DEVICES=2", "GANGWAY_SIM_ARCH=gfx906:sramecc-,gfx90a",
        "GANGWAY_SIM_MEMORY=1M"},
       {"is for gfx906:sramecc+, and the GPU is gfx906:sramecc-:xnack-", "unknown processor"}},
      [] {
        const std::vector<hsa_agent_t> &gpus = use_runtime().gpus;
        const std::string source = source_of({"nothing"});
        const auto load = [&](std::size_t ordinal, const std::string &file) {
          return Executable::try_loading(gpus.at(ordinal), file);
        };
        EXPECT_EQ(load(0, assemble(source, "gfx906:sramecc-")), HSA_STATUS_SUCCESS);
        EXPECT_EQ(load(0, assemble(source, "gfx906:sramecc+")),
                  HSA_STATUS_ERROR_INCOMPATIBLE_ARGUMENTS);
        EXPECT_EQ(load(0, assemble(source, "gfx9-generic")), HSA_STATUS_SUCCESS);
        EXPECT_EQ(load(1, assemble(source, "gfx9-generic")),
                  HSA_STATUS_ERROR_INCOMPATIBLE_ARGUMENTS);
        constexpr std::size_t processor_byte = 48;
        EXPECT_EQ(load(1, assemble(source).replace(processor_byte, 1, "\x7f")),
                  HSA_STATUS_ERROR_INVALID_ISA_NAME);
        const std::string half = assemble(source + ".bss\n.zero 600000");
        EXPECT_EQ(load(1, half), HSA_STATUS_SUCCESS);
        const Executable kept(gpus[1], half);
        EXPECT_EQ(load(1, half), HSA_STATUS_ERROR_OUT_OF_RESOURCES);
      });
}

TEST_F(Settings, ShowOnlyTheFirstGpuItsOwnMemoryAsARegionAsRocrDoes) {
  in_new_process({{"GANGWAY_SIM_DEVICES=2"}}, [] {
    const auto add = [](hsa_region_t region, void *kinds) {
      bool on_host = false;
      check(hsa_region_get_info(
          region, static_cast<hsa_region_info_t>(HSA_AMD_REGION_INFO_HOST_ACCESSIBLE), &on_host));
      *static_cast<std::string *>(kinds) += on_host ? 'h' : 'd';
      return HSA_STATUS_SUCCESS;
    };
    std::string kinds;
    for (const hsa_agent_t gpu : use_runtime().gpus)
      check(hsa_agent_iterate_regions(gpu, add, &(kinds += ' ')));
    EXPECT_EQ(kinds, " ddhhh hhh");
  });
}

TEST_F(Settings, CannotMakeACallFailThatHasNoStatus) {
  in_new_process({{"GANGWAY_SIM_FAULT=hsa_signal_store_relaxed:4096"}, {"that can fail"}},
                 [] { EXPECT_EQ(hsa_init(), HSA_STATUS_ERROR_INVALID_ARGUMENT); });
}

TEST_F(Settings, CountARepeatedWaitOnceAndShareTheFileWithTheCudaDriver) {
  const std::string path = testing::TempDir() + "counts-of-" + std::to_string(getpid());
  in_new_process({{"GANGWAY_SIM_CALL_COUNTS=" + path}}, [] {
    use_runtime();
    const Signal signal;
    for (int round = 0; round < 6; ++round) {
      hsa_signal_wait_scacquire(signal, HSA_SIGNAL_CONDITION_LT, 1, 1000, HSA_WAIT_STATE_BLOCKED);
      if (round == 3)
        hsa_signal_store_relaxed(signal, 1);
    }
    void *cuda = dlopen(GANGWAY_BUILD_DIR "/lib/gangway/simulator/cuda/libcuda.so.1", RTLD_NOW);
    ASSERT_NE(cuda, nullptr);
    EXPECT_EQ(reinterpret_cast<int (*)(unsigned)>(dlsym(cuda, "cuInit"))(0), 0);
  });
  std::ostringstream text;
  text << "\n" << std::ifstream(path).rdbuf();
  std::remove(path.c_str());
  for (const char *line : {"\nhsa_signal_wait_scacquire 2\n", "\nwaits 2\n", "\ncuInit 1\n"})
    EXPECT_TRUE(text.str().contains(line)) << text.str();
}

} // namespace
} // namespace gangway::harness::hsa

/// The software HSA driver's peers, APUs and pins.
#include "tests/hsa_harness/runtime.hpp"
#include "tests/simulator/driver/counted_process.hpp"

#include <chrono>

namespace gangway::harness::hsa {
namespace {

TEST(Apu, SetsBitOneOfTheMemoryProperties) {
  for (const unsigned is_apu : {0, 1})
    in_new_process({{"GANGWAY_SIM_APU=" + std::to_string(is_apu)}}, [&] {
      constexpr int properties = simulator::hsa::agent_info_memory_properties;
      EXPECT_EQ(agent_info<std::uint64_t>(use_runtime().gpus.at(0), properties), is_apu << 1);
      EXPECT_EQ(agent_info<std::uint64_t>(use_runtime().cpu, properties), 0);
    });
}

TEST(PeerCopy, IsDirectIfAsynchronousAndGoesThroughTheHostIfBlocking) {
  DriverCounts counts =
      counts_of_process({{"GANGWAY_SIM_DEVICES=2"}, {"has not been allowed access"}}, [] {
        const std::vector<hsa_agent_t> &gpus = use_runtime().gpus;
        const Memory from(pool_of(gpus[0]), 64, {gpus[1]});
        const Memory to(pool_of(gpus[1]), 64);
        const Signal done;
        const auto copy = [&] {
          return hsa_amd_memory_async_copy(to.data(), gpus[1], from.data(), gpus[0], 64, 0, nullptr,
                                           done);
        };
        check(hsa_memory_copy(to.data(), from.data(), 3));
        EXPECT_EQ(copy(), HSA_STATUS_ERROR_INVALID_ARGUMENT);
        check(hsa_amd_agents_allow_access(1, gpus.data(), nullptr, to.data()));
        check(copy());
        EXPECT_EQ(done.wait(), 0);
      });
  EXPECT_EQ(counts["bytes_from_device"], 3);
  EXPECT_EQ(counts["bytes_to_device"], 3);
  EXPECT_EQ(counts["bytes_between_devices"], 64);
  EXPECT_EQ(counts["host_pins"], 0);
}

TEST(PeerAccess, CanBeSwitchedOff) {
  in_new_process({{"GANGWAY_SIM_DEVICES=2", "GANGWAY_SIM_PEER_ACCESS=0"}}, [] {
    const std::vector<hsa_agent_t> &gpus = use_runtime().gpus;
    hsa_amd_memory_pool_access_t access{};
    check(hsa_amd_agent_memory_pool_get_info(gpus[0], pool_of(gpus[1]),
                                             HSA_AMD_AGENT_MEMORY_POOL_INFO_ACCESS, &access));
    EXPECT_EQ(access, HSA_AMD_MEMORY_POOL_ACCESS_NEVER_ALLOWED);
    const Memory memory(pool_of(gpus[1]), 64);
    EXPECT_NE(hsa_amd_agents_allow_access(1, gpus.data(), nullptr, memory.data()),
              HSA_STATUS_SUCCESS);
  });
}

TEST(HostPins, CountLocksAndBlockingCopiesOfPageableMemory) {
  DriverCounts counts = counts_of_process({}, [] {
    const System &system = use_runtime();
    const Memory device(pool_of(system.gpus[0]), 64);
    const Memory pinned(system.fine_pool, 64, system.gpus);
    device.write(1);
    std::uint32_t word = device.read();
    check(hsa_memory_copy(device.data(), pinned.data(), 4));
    check(hsa_memory_copy(&word, pinned.data(), 4));
    void *alias = nullptr;
    check(hsa_amd_memory_lock(&word, 4, nullptr, 0, &alias));
    check(hsa_memory_copy(device.data(), alias, 4));
  });
  EXPECT_EQ(counts["host_pins"], 3);
}

TEST(ModelledLink, MakesALockCostWhatAPageableCopyAdds) {
  in_new_process({{"GANGWAY_SIM_LINK=pinned=2MB/s,pageable=1MB/s"}}, [] {
    use_runtime();
    std::vector<char> bytes(100'000);
    void *alias = nullptr;
    const auto start = std::chrono::steady_clock::now();
    check(hsa_amd_memory_lock(bytes.data(), bytes.size(), nullptr, 0, &alias));
    EXPECT_GE(std::chrono::steady_clock::now() - start, std::chrono::milliseconds(49));
  });
}

TEST(RectangularCopy, NeedsTheDmaEngines) {
  in_new_process({{"HSA_ENABLE_SDMA=0"}}, [] {
    const hsa_agent_t gpu = use_runtime().gpus.at(0);
    const Memory memory(pool_of(gpu), 64);
    const hsa_pitched_ptr_t buffer{memory.data(), 16, 0};
    const hsa_dim3_t origin{};
    const hsa_dim3_t beside{8, 0, 0};
    const hsa_dim3_t range{4, 2, 1};
    EXPECT_EQ(hsa_amd_memory_async_copy_rect(&buffer, &beside, &buffer, &origin, &range, gpu,
                                             hsaDeviceToDevice, 0, nullptr, Signal()),
              HSA_STATUS_ERROR_OUT_OF_RESOURCES);
  });
}

} // namespace
} // namespace gangway::harness::hsa

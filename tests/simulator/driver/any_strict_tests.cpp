/// What both software drivers promise: the mistakes that they show, and their settings.
#include "tests/simulator/driver/with_kernels.hpp"

#include <sys/resource.h>
#include <sys/wait.h>

#include <algorithm>
#include <fstream>
#include <set>
#include <sstream>

namespace gangway::harness::any {
namespace {

using enum Lanes::Lane;
using AnySoftwareDriver = WithKernels;

/// Reads device memory without waiting for the first two lanes.
std::uint32_t peek(Bench &bench) {
  bench.copy(third, bench.host + 8, bench.memory, 4);
  check(bench.finish(third));
  return bench.words[2];
}

const std::pair<const char *, bool (*)(Bench &)> missing_waits[] = {
    {"after a kernel",
     [](Bench &bench) {
       bench.append(first, bench.memory, 1);
       return peek(bench) == 0;
     }},
    {"after a download",
     [](Bench &bench) {
       bench.words[0] = 5;
       bench.copy(first, bench.host, bench.memory, 4);
       // Other work is finished meanwhile. A download would follow this one in HSA's copy ring.
       bench.copy_word(third, bench.host + 8, bench.memory);
       check(bench.finish(third));
       return bench.words[0] == 5;
     }},
    {"before reusing a pinned source",
     [](Bench &bench) {
       bench.copy(first, bench.memory, bench.host, 4);
       bench.words[0] = 5;
       check(bench.finish(first));
       return peek(bench) == 5;
     }},
    {"between an upload and a kernel",
     [](Bench &bench) {
       bench.words[0] = 5;
       bench.copy(first, bench.memory, bench.host, 4);
       bench.copy_word(second, bench.host + 4, bench.memory);
       check(bench.finish(second));
       return bench.words[1] == 0;
     }},
    {"between lanes",
     [](Bench &bench) {
       bench.append(first, bench.memory, 1);
       bench.append(second, bench.memory, 2);
       check(bench.finish(second));
       check(bench.finish(first));
       return peek(bench) == 21;
     }},
    {"for work behind a mark", [](Bench &bench) {
       bench.append(first, bench.memory, 1);
       const Lanes::Mark mark = bench.mark(first);
       bench.append(first, bench.memory, 2);
       bench.wait(mark);
       return peek(bench) == 1;
     }}};

/// Queued work starts unasked after 10 ms, which can pass between any two calls on a busy machine.
/// A driver that starts work early fails every attempt, and a right one hardly any.
TEST_F(AnySoftwareDriver, ShowsAMissingWait) {
  Bench bench;
  for (const auto &[name, is_stale] : missing_waits) {
    int stale = 0;
    for (int attempt = 0; attempt < 40; ++attempt) {
      const std::uint32_t zero = 0;
      bench.words[0] = 0;
      check(bench.upload(bench.memory, &zero, 4));
      stale += is_stale(bench) ? 1 : 0;
      bench.finish_all();
    }
    EXPECT_GE(stale, 10) << name;
  }
}

TEST_F(AnySoftwareDriver, FaultsOnMemoryFreedWithoutAWaitUnlessItsReleaseWaits) {
  // Of the two vendors' drivers, only NVIDIA's waits.
  if (driver.release_call.starts_with("cuMemFree")) {
    Bench bench;
    Address address = 0;
    check(bench.allocate(&address, 4));
    bench.append(first, address, 1);
    check(bench.release(address));
    EXPECT_EQ(bench.finish(first), 0);
    return;
  }
  in_new_process({.reports = {"software device:", "append", "freed"}}, [] {
    Bench bench;
    Address address = 0;
    check(bench.allocate(&address, 4));
    Gate gate(bench, first);
    bench.append(first, address, 1);
    check(bench.release(address));
    gate.open();
    EXPECT_EQ(bench.finish(first), driver.bad_address);
  });
}

TEST_F(AnySoftwareDriver, DoesNotReachFreedMemoryThroughItsSuccessor) {
  in_new_process({.reports = {"software device:", "append"}}, [] {
    Bench bench;
    Address dead = 0;
    {
      const Block block(bench, 64);
      dead = block;
      bench.append(first, dead, 1);
      check(bench.finish(first));
    }
    const Block successor(bench, 64);
    bench.append(first, dead, 1);
    EXPECT_EQ(bench.finish(first), driver.bad_address);
  });
}

TEST_F(AnySoftwareDriver, FillsMemoryWithJunkEvenWhenItIsReused) {
  const Gpu gpu;
  for (const std::size_t bytes : {4, 4096, 1 << 20})
    // An address rests before it is used again, a small one for longest.
    for (int round = 0; round < (bytes < 1 << 20 ? 40 : 8); ++round) {
      Address address = 0;
      std::vector<std::uint32_t> words(bytes / 4);
      check(gpu.allocate(&address, bytes));
      check(gpu.download(words.data(), address, bytes));
      EXPECT_TRUE(words == std::vector<std::uint32_t>(bytes / 4, 0xf7f7f7f7)) << bytes;
      check(gpu.upload(address, std::vector<char>(bytes).data(), bytes));
      check(gpu.release(address));
    }
}

TEST_F(AnySoftwareDriver, HasMemoryThatTheHostCannotDereference) {
  const Block block(Gpu(), 64);
  const pid_t child = fork();
  if (child == 0) {
    const rlimit no_core{};
    setrlimit(RLIMIT_CORE, &no_core);
    _exit(*reinterpret_cast<volatile char *>(Address{block}));
  }
  int status = 0;
  waitpid(child, &status, 0);
  EXPECT_TRUE(WIFSIGNALED(status) && WTERMSIG(status) == SIGSEGV) << status;
}

TEST_F(AnySoftwareDriver, ChecksCopiesToTheByte) {
  in_new_process([] {
    const Gpu gpu;
    const Block small(gpu, 5);
    char host[8] = {};
    EXPECT_EQ(gpu.upload(small, host, 6), driver.bad_argument);
    EXPECT_EQ(gpu.download(host, small + 1, 5), driver.bad_argument);
    EXPECT_EQ(gpu.download(host, small - 1, 2), driver.bad_argument);
    EXPECT_EQ(gpu.upload(small, nullptr, 4), driver.bad_argument);
    EXPECT_EQ(gpu.download(host, small + 1, 4), 0);
  });
}

TEST_F(AnySoftwareDriver, KeepsHostMemoryOutOfReachUnlessItIsPinned) {
  for (const bool once_pinned : {false, true})
    in_new_process({.reports = {"software device:", "append"}}, [&] {
      Bench bench;
      EXPECT_FALSE(bench.reaches_host_memory());
      std::uint32_t word = 0;
      auto address = reinterpret_cast<Address>(&word);
      if (once_pinned) {
        address = bench.pin(&word, sizeof word);
        bench.copy_word(first, bench.memory, address);
        check(bench.finish(first));
        bench.unpin(&word);
      }
      bench.append(first, address, 1);
      EXPECT_EQ(bench.finish(first), driver.bad_address);
      EXPECT_EQ(word, 0);
    });
}

TEST_F(AnySoftwareDriver, ReachesSharedHostMemoryButStillFaultsOnAWildPointer) {
  static const std::uint32_t read_only = 1;
  for (const Address bad : {Address{0}, Address{1} << 30, reinterpret_cast<Address>(&read_only)})
    in_new_process({{"GANGWAY_SIM_SHARED_MEMORY=1"}, {"software device:"}}, [&] {
      Bench bench;
      EXPECT_TRUE(bench.reaches_host_memory());
      std::uint32_t word = 4;
      bench.append(first, reinterpret_cast<Address>(&word), 5);
      EXPECT_EQ(bench.finish(first), 0);
      EXPECT_EQ(word, 45);
      bench.append(first, bad, 1);
      EXPECT_EQ(bench.finish(first), driver.bad_address);
    });
}

TEST_F(AnySoftwareDriver, KeepsOneDeviceOutOfAnothersMemoryAndFailure) {
  in_new_process({{"GANGWAY_SIM_DEVICES=2"}, {"software device:", "another device"}}, [] {
    const Block block(Gpu(0), 4, 1);
    Lanes other{Gpu(1)};
    other.append(first, block, 8);
    EXPECT_EQ(other.finish(first), driver.bad_address);
    EXPECT_EQ(block.word(), 0x01010101);
  });
}

std::vector<std::string> architectures() {
  int count = 0;
  check(start_driver());
  check(count_devices(count));
  std::vector<std::string> names(count);
  for (int ordinal = 0; ordinal < count; ++ordinal)
    names[ordinal] = Gpu(ordinal).architecture();
  return names;
}

TEST_F(AnySoftwareDriver, HasOneSmallDeviceWhateverTheOtherDriverIsTold) {
  for (const std::vector<std::string> &settings :
       {std::vector<std::string>(),
        {"GANGWAY_SIM_ARCH=" + driver.foreign_architecture,
         "GANGWAY_SIM_FAULT=" + driver.foreign_fault}})
    in_new_process({settings}, [] {
      EXPECT_EQ(architectures(), std::vector{driver.architectures[0]});
      EXPECT_EQ(Gpu().total_bytes(), std::size_t{4} << 30);
    });
}

TEST_F(AnySoftwareDriver, NamesASettingThatCannotBeRead) {
  const std::string fault = "GANGWAY_SIM_FAULT=" + driver.allocate_call;
  for (const std::string &setting :
       std::vector<std::string>{"GANGWAY_SIM_DEVICES=many",
                                "GANGWAY_SIM_DEVICES=-1",
                                "GANGWAY_SIM_DEVICES=99999999999",
                                "GANGWAY_SIM_ARCH=pentium",
                                "GANGWAY_SIM_ARCH=gfx1",
                                "GANGWAY_SIM_ARCH=gfx90a:xnack",
                                "GANGWAY_SIM_ARCH=gfx1030:xnack+",
                                "GANGWAY_SIM_ARCH=gfx90a:xnack+:xnack-",
                                "GANGWAY_SIM_ARCH=gfx90a:xnack+,gfx906:xnack-",
                                "GANGWAY_SIM_COMPUTE_MODE=shy",
                                "GANGWAY_SIM_MEMORY=lots",
                                "GANGWAY_SIM_MEMORY=99999999999999G",
                                "GANGWAY_SIM_SHARED_MEMORY=perhaps",
                                fault,
                                fault + "_nothing:2",
                                fault + ":NO_SUCH_CODE",
                                fault + ":2:0",
                                fault + ":2:first",
                                "GANGWAY_SIM_KERNEL_TIME=5",
                                "GANGWAY_SIM_SCHEDULE=soon",
                                "GANGWAY_SIM_SCHEDULE=random:x",
                                "GANGWAY_SIM_THREADS=0",
                                "GANGWAY_SIM_THREADS=many",
                                "GANGWAY_SIM_STUCK_SECONDS=never"})
    in_new_process({{setting}, {setting.substr(0, setting.find('='))}},
                   [] { EXPECT_EQ(start_driver(), driver.bad_argument); });
}

TEST_F(AnySoftwareDriver, GivesEachDeviceItsOwnArchitectureAndIdentity) {
  const auto &names = driver.architectures;
  in_new_process({{"GANGWAY_SIM_DEVICES= 3 ", "GANGWAY_SIM_ARCH=" + names[2] + ", " +
                                                  driver.foreign_architecture + ", " + names[1]}},
                 [&] {
                   EXPECT_EQ(architectures(), (std::vector{names[2], names[1], names[1]}));
                   EXPECT_NE(Gpu(1).identity(), Gpu(2).identity());
                 });
}

TEST_F(AnySoftwareDriver, ShowsTheVisibleDevicesInTheirListedOrder) {
  const auto &names = driver.architectures;
  const std::pair<std::string, std::vector<std::string>> choices[] = {
      {"2,0", {names[2], names[0]}},
      {"1", {names[1]}},
      {"0,2,-1,1", {names[0], names[2]}},
      {"1,3,0", {names[1]}}};
  for (const auto &choice : choices)
    in_new_process(
        {{"GANGWAY_SIM_DEVICES=3", "GANGWAY_SIM_ARCH=" + names[0] + "," + names[1] + "," + names[2],
          driver.visible_devices + "=" + choice.first}},
        [&] { EXPECT_EQ(architectures(), choice.second); });
}

TEST_F(AnySoftwareDriver, LimitsEachDevicesMemoryAndGetsItBack) {
  in_new_process({{"GANGWAY_SIM_DEVICES=2", "GANGWAY_SIM_MEMORY=64 MiB"}}, [] {
    constexpr std::size_t most = 40 << 20;
    const Gpu gpu;
    Address held = 0;
    Address other = 0;
    EXPECT_EQ(gpu.total_bytes(), 64 << 20);
    const std::size_t before = gpu.free_bytes();
    check(gpu.allocate(&held, most));
    EXPECT_EQ(before - gpu.free_bytes(), most);
    EXPECT_EQ(gpu.allocate(&other, most), driver.full);
    EXPECT_EQ(Gpu(1).allocate(&other, most), 0);
    for (int round = 0; round < 20; ++round) {
      check(gpu.release(held));
      check(gpu.allocate(&held, most));
    }
  });
}

TEST_F(AnySoftwareDriver, CanHaveTheMemoryOfALargeGpuAtNoCostToTheHost) {
  in_new_process({{"GANGWAY_SIM_MEMORY=80G"}}, [] {
    const Gpu gpu;
    for (int round = 0; round < 20; ++round) {
      const std::size_t bytes = (std::size_t{79} << 30) >> round % 3;
      Address address = 0;
      std::uint32_t last = 0;
      ASSERT_EQ(gpu.allocate(&address, bytes), 0) << round;
      check(gpu.download(&last, address + bytes - 4, 4));
      EXPECT_NE(last, 0);
      check(gpu.release(address));
    }
  });
}

std::vector<int> three_allocations(const Gpu &gpu) {
  Address address = 0;
  return {gpu.allocate(&address, 8), gpu.allocate(&address, 8), gpu.allocate(&address, 8)};
}

TEST_F(AnySoftwareDriver, InjectsFaultsIntoTheCallsThatAreNamed) {
  const std::string &call = driver.allocate_call;
  const int full = driver.full;
  const std::pair<std::string, std::vector<int>> plans[] = {
      {call + ":" + driver.full_name, {full, full, full}},
      {call.substr(0, call.find("_v2")) + ":2:2", {0, 2, 0}},
      {call + ":999:1, " + driver.foreign_fault + ", " + call + ":801:3", {999, 0, 801}},
      {call + ":12345:1", {12345, 0, 0}},
      {driver.release_call + ":2", {0, 0, 0}}};
  for (const auto &plan : plans)
    in_new_process({{"GANGWAY_SIM_FAULT=" + plan.first}},
                   [&] { EXPECT_EQ(three_allocations(Gpu()), plan.second); });
}

TEST_F(AnySoftwareDriver, CanBeKeptFromStarting) {
  in_new_process({{"GANGWAY_SIM_FAULT=" + driver.start_call + ":802:1"}}, [] {
    int count = 0;
    EXPECT_EQ(start_driver(), 802);
    EXPECT_EQ(count_devices(count), driver.not_started);
    EXPECT_EQ(architectures().size(), 1);
  });
}

TEST_F(AnySoftwareDriver, StartsSomeWorkEarlyOnARandomScheduleButKeepsEveryPromise) {
  for (const std::string seed : {"1", "2", "3"})
    in_new_process({{"GANGWAY_SIM_SCHEDULE=random:" + seed}}, [] {
      Bench bench;
      std::set<std::uint32_t> unordered;
      for (int round = 0; round < 200; ++round) {
        bench.words[0] = 1;
        bench.words[1] = 0;
        bench.copy(first, bench.memory, bench.host, 4);
        bench.append(first, bench.memory, 2);
        bench.append(first, bench.memory, 3);
        bench.follow(second, bench.mark(first));
        bench.append(second, bench.memory, 4);
        bench.copy(second, bench.host, bench.memory, 4);
        check(bench.finish(second));
        ASSERT_EQ(bench.words[0], 1234);

        bench.append(first, bench.host + 4, 1);
        bench.copy_word(second, bench.host + 8, bench.host + 4);
        check(bench.finish(second));
        check(bench.finish(first));
        unordered.insert(std::uint32_t{bench.words[2]});
      }
      EXPECT_EQ(unordered, (std::set<std::uint32_t>{0, 1}));
    });
}

TEST_F(AnySoftwareDriver, WritesItsCallCountsAtExitOverThoseOfAnEarlierRun) {
  const char *inherited = std::getenv("GANGWAY_SIM_CALL_COUNTS");
  const std::string path = inherited != nullptr
                               ? inherited
                               : testing::TempDir() + "counts-of-" + std::to_string(getpid());
  std::ofstream(path) << driver.release_call << " 1\n";
  in_new_process({{"GANGWAY_SIM_CALL_COUNTS=" + path}}, [] {
    const Gpu gpu;
    three_allocations(gpu);
    Address address = 0;
    char byte = 0;
    check(gpu.allocate(&address, 1));
    check(gpu.download(&byte, address, 1));
    check(gpu.download(&byte, address, 1));
  });
  std::ostringstream text;
  text << "\n" << std::ifstream(path).rdbuf();
  std::remove(path.c_str());
  const std::string lines = text.str();
  EXPECT_TRUE(lines.contains("\n" + driver.allocate_call + " 4\n")) << lines;
  EXPECT_TRUE(lines.contains("\nwaits 2\n")) << lines;
  EXPECT_FALSE(lines.contains(driver.release_call)) << lines;
}

} // namespace
} // namespace gangway::harness::any

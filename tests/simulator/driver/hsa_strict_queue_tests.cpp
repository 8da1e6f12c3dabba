/// Mistakes with packets, fences and signals that a GPU often forgives, and the software driver
/// must not; and the failures that can be injected into queued work.
#include "tests/simulator/driver/hsa_bench.hpp"
#include "tests/simulator/driver/with_kernels.hpp"

#include <thread>

namespace gangway::harness::hsa {
namespace {

using any::eventually;
using StrictQueues = WithKernels;

constexpr int bad_format = HSA_STATUS_ERROR_INVALID_PACKET_FORMAT;
constexpr int bad_shape = HSA_STATUS_ERROR_INCOMPATIBLE_ARGUMENTS;
constexpr hsa_fence_scope_t no_scope = HSA_FENCE_SCOPE_NONE;
constexpr hsa_fence_scope_t agent_scope = HSA_FENCE_SCOPE_AGENT;

struct Mistake {
  const char *report;
  int code;
  /// Gets a packet that appends 1 to device memory, and changes it or submits others before it.
  void (*make)(Bench &bench, Packet &packet);
};

void use_large(Bench &bench, Packet &packet) {
  packet.kernel_object = bench.code.address("large.kd");
  packet.group_segment_size = packet.private_segment_size = 1024;
}

void set_order(Packet &packet, Order order) {
  packet.header = order.header(HSA_PACKET_TYPE_KERNEL_DISPATCH);
}

const Mistake mistakes[] = {
    {"number of dimensions", bad_shape, [](Bench &, Packet &packet) { packet.setup = 0; }},
    {"unused dimension", bad_shape, [](Bench &, Packet &packet) { packet.grid_size_y = 2; }},
    {"counted in work-items", bad_shape,
     [](Bench &, Packet &packet) { packet.workgroup_size_x = 64; }},
    {"1 to 1024", HSA_STATUS_ERROR_INVALID_ARGUMENT,
     [](Bench &, Packet &packet) { packet.grid_size_x = packet.workgroup_size_x = 1025; }},
    {"1 to 1024", HSA_STATUS_ERROR_INVALID_ARGUMENT,
     [](Bench &, Packet &packet) { packet.workgroup_size_x = 0; }},
    {"more than 64 KiB", HSA_STATUS_ERROR_INVALID_ALLOCATION,
     [](Bench &, Packet &packet) { packet.group_segment_size = 65537; }},
    {"less group memory", HSA_STATUS_ERROR_INVALID_ALLOCATION,
     [](Bench &bench, Packet &packet) {
       use_large(bench, packet);
       --packet.group_segment_size;
     }},
    {"less private memory", bad_format,
     [](Bench &bench, Packet &packet) {
       use_large(bench, packet);
       --packet.private_segment_size;
     }},
    {"more private memory", HSA_STATUS_ERROR_OUT_OF_RESOURCES,
     [](Bench &, Packet &packet) { packet.private_segment_size = 131056 + 1; }},
    {"vector registers", simulator::hsa::status_out_of_registers,
     [](Bench &bench, Packet &packet) {
       use_large(bench, packet);
       packet.grid_size_x = packet.workgroup_size_x = 512;
       EXPECT_EQ(bench.run(packet), 0);
       packet.grid_size_x = packet.workgroup_size_x = 513;
     }},
    {"reserved field", bad_format, [](Bench &, Packet &packet) { packet.reserved2 = 1; }},
    {"reserved bit", bad_format, [](Bench &, Packet &packet) { packet.header |= 1 << 13; }},
    {"only kernel dispatch and barrier", bad_format,
     [](Bench &, Packet &packet) { packet.header = HSA_PACKET_TYPE_AGENT_DISPATCH; }},
    {"no kernel of a live", HSA_STATUS_ERROR_INVALID_CODE_OBJECT,
     [](Bench &bench, Packet &packet) {
       packet.kernel_object = Executable(bench.gpu, assemble(sample_source)).address("append.kd");
     }},
    {"kernarg pool", bad_format,
     [](Bench &bench, Packet &packet) { packet.kernarg_address = bench.pinned.data(); }},
    {"aligned to 16", bad_format,
     [](Bench &, Packet &packet) {
       packet.kernarg_address = static_cast<char *>(packet.kernarg_address) + 8;
     }},
    {"signal that is not live", bad_format,
     [](Bench &, Packet &packet) { packet = barrier({Signal(0)}, {}); }},
    {"barrier-OR packet without a signal", bad_format,
     [](Bench &, Packet &packet) { packet = barrier({}, {}, {}, HSA_PACKET_TYPE_BARRIER_OR); }},
    {"write index has not passed", bad_format, [](Bench &bench, Packet &) { bench.queue.ring(0); }},
    {"queue was full", bad_format,
     [](Bench &bench, Packet &) {
       bench.queue.ring(hsa_queue_add_write_index_relaxed(bench.queue, 65) + 64);
       hsa_queue_store_write_index_relaxed(bench.queue, 0);
     }},
    {"changed after it had been published", bad_format,
     [](Bench &bench, Packet &packet) {
       bench.queue.submit(bench.kernel("wait_for_host", bench.pinned.address(), 0, {}));
       bench.queue.submit(packet);
       ++bench.queue.slot(1).grid_size_x;
       bench.pinned[0] = 1;
     }},
    {"raised again before it had seen the 0", bad_format,
     [](Bench &bench, Packet &) {
       static const Signal reused(0);
       bench.queue.submit(bench.kernel("wait_for_host", bench.pinned.address(), 0, {}));
       bench.queue.submit(barrier({reused}, {}));
       hsa_signal_store_relaxed(reused, 1);
     }},
    {"destroyed while the kernel ran", HSA_STATUS_ERROR_INVALID_CODE_OBJECT,
     [](Bench &bench, Packet &) {
       const Executable brief(bench.gpu, assemble(sample_source));
       Packet spinner = bench.kernel("wait_for_host", bench.pinned.address(), 0, {});
       spinner.kernel_object = brief.address("wait_for_host.kd");
       bench.queue.submit(spinner);
       eventually([&] { return bench.pinned[1] == 1; });
     }},
    {"a copy wrote, with no system-scope acquire", bad_format,
     [](Bench &bench, Packet &packet) {
       EXPECT_EQ(bench.run(barrier({}, {})), 0);
       bench.memory.write(0);
       set_order(packet, {.acquire = agent_scope});
     }},
    {"the host wrote, with no system-scope acquire", bad_format,
     [](Bench &bench, Packet &packet) {
       EXPECT_EQ(bench.run(barrier({}, {})), 0);
       packet = bench.append(bench.pinned.address(), 1, {}, {.acquire = agent_scope});
     }},
    {"the host wrote, with no agent-scope acquire", bad_format,
     [](Bench &bench, Packet &packet) {
       EXPECT_EQ(bench.run(barrier({}, {})), 0);
       set_order(packet, {.acquire = no_scope});
     }},
    {"kernel copy_word wrote, with no agent-scope release", bad_format,
     [](Bench &bench, Packet &) {
       bench.queue.submit(bench.kernel("copy_word", bench.memory.address(), bench.pinned.address(),
                                       {}, {.release = no_scope}));
     }},
    {"kernel copy_word wrote, with no agent-scope acquire", bad_format,
     [](Bench &bench, Packet &packet) {
       bench.queue.submit(
           bench.kernel("copy_word", bench.memory.address(), bench.pinned.address(), {}));
       set_order(packet, {.acquire = no_scope});
     }},
    {"kernel append wrote host memory, with no system-scope release", bad_format,
     [](Bench &bench, Packet &packet) {
       packet = bench.append(bench.pinned.address(), 1, {}, {.release = agent_scope});
     }},
    {"has not been allowed access", HSA_STATUS_ERROR_MEMORY_FAULT,
     [](Bench &bench, Packet &packet) {
       static const Memory closed(bench.system.fine_pool, 4);
       packet = bench.append(closed.address(), 1);
     }},
    {"has not been allowed access", HSA_STATUS_ERROR_MEMORY_FAULT,
     [](Bench &bench, Packet &packet) {
       // The list replaces the earlier one.
       check(hsa_amd_agents_allow_access(1, &bench.system.cpu, nullptr, bench.pinned.data()));
       packet = bench.append(bench.pinned.address(), 1);
     }},
    {"not mapped to the device", HSA_STATUS_ERROR_MEMORY_FAULT, [](Bench &bench, Packet &packet) {
       static std::uint32_t word;
       void *alias = nullptr;
       check(hsa_amd_memory_lock(&word, sizeof word, nullptr, 0, &alias));
       packet = bench.append(address_of(&word), 1);
     }}};

TEST_F(StrictQueues, NameEachMistakeAndGiveItACode) {
  for (const Mistake &mistake : mistakes)
    in_new_process({.reports = {"software device: ", mistake.report}}, [&] {
      catch_system_events();
      Bench bench;
      Packet packet = bench.append(bench.memory.address(), 1);
      mistake.make(bench, packet);
      EXPECT_EQ(bench.run(packet), mistake.code) << mistake.report;
    });
}

TEST_F(StrictQueues, ADoorbellOfOneProducerMayNotFall) {
  in_new_process({.reports = {"packet 0 of a queue", "single-producer"}}, [] {
    const Queue queue(use_runtime().gpus.at(0), HSA_QUEUE_TYPE_SINGLE);
    queue.submit(barrier({}, {}));
    queue.submit(barrier({}, {}));
    queue.ring(0);
    EXPECT_TRUE(eventually([&] { return queue.error() == bad_format; }));
  });
}

TEST_F(StrictQueues, ACopyNeedsASystemScopeRelease) {
  in_new_process(
      {.reports = {"hsa_memory_copy: the source", "an asynchronous copy: the source",
                   "kernel append wrote, with no system-scope release"}},
      [] {
        Bench bench;
        const Signal done;
        EXPECT_EQ(bench.run(bench.append(bench.memory.address(), 1, {}, {.release = agent_scope})),
                  0);
        EXPECT_EQ(hsa_memory_copy(bench.pinned.data(), bench.memory.data(), 4), HSA_STATUS_ERROR);
        check(bench.copy(bench.pinned.data(), bench.memory.data(), done));
        EXPECT_LT(done.wait(), 0);
        EXPECT_EQ(bench.run(barrier({}, {})), 0);
        EXPECT_EQ(bench.memory.read(), 1);
      });
}

TEST_F(StrictQueues, AnotherGpuNeedsAccessAndSystemScope) {
  in_new_process(
      {{"GANGWAY_SIM_DEVICES=2"},
       {"an agent of the copy has not been allowed", "append wrote, with no system-scope release"}},
      [] {
        Bench one;
        Bench other(1);
        const Signal done;
        const auto copy = [&] {
          return hsa_amd_memory_async_copy(other.memory.data(), other.gpu, one.memory.data(),
                                           one.gpu, 4, 0, nullptr, done);
        };
        one.memory.write(7);
        check(hsa_amd_agents_allow_access(1, &other.gpu, nullptr, one.memory.data()));
        EXPECT_EQ(copy(), HSA_STATUS_ERROR_INVALID_ARGUMENT);
        check(hsa_amd_agents_allow_access(1, &one.gpu, nullptr, other.memory.data()));
        check(copy());
        EXPECT_EQ(done.wait(), 0);
        EXPECT_EQ(one.run(one.append(other.memory.address(), 8)), 0);
        EXPECT_EQ(other.memory.read(), 78);
        EXPECT_EQ(one.run(one.append(one.memory.address(), 1, {}, {.release = agent_scope})), 0);
        EXPECT_EQ(other.run(other.append(one.memory.address(), 2)), bad_format);
      });
}

TEST_F(StrictQueues, ACopyThatWaitsHoldsUpItsOwnRingAndNoOther) {
  const Bench bench;
  const Signal gate;
  const Signal first;
  const Signal behind;
  const Signal named_alike;
  const Signal upload;
  check(bench.copy(bench.pinned.data(), bench.memory.data(), first, {gate}));
  check(bench.copy(bench.pinned.data() + 1, bench.memory.data(), behind));
  // A small upload that names the GPU for both sides goes into the ring for downloads.
  check(hsa_amd_memory_async_copy(bench.memory.data() + 2, bench.gpu, bench.pinned.data() + 2,
                                  bench.gpu, 4, 0, nullptr, named_alike));
  EXPECT_EQ(behind.value() + named_alike.value(), 2);
  check(bench.copy(bench.memory.data() + 3, bench.pinned.data() + 3, upload));
  EXPECT_EQ(upload.wait(), 0);
  // Any work that can start does so within 10 ms.
  std::this_thread::sleep_for(std::chrono::milliseconds(30));
  EXPECT_EQ(behind.value() + named_alike.value(), 2);
  hsa_signal_store_screlease(gate, 0);
  EXPECT_EQ(named_alike.wait(), 0);
  EXPECT_EQ(first.value() + behind.value(), 0);
}

TEST_F(StrictQueues, ReadArgumentsOnlyWhenTheKernelRuns) {
  Bench bench;
  const Signal gate;
  const Signal done;
  const Packet packet = bench.append(bench.pinned.address(), 1, done);
  bench.queue.submit(barrier({gate}, {}));
  bench.queue.submit(packet);
  static_cast<std::uint64_t *>(packet.kernarg_address)[1] = 2;
  hsa_signal_store_screlease(gate, 0);
  done.wait();
  EXPECT_EQ(bench.pinned[0], 2);
}

TEST_F(StrictQueues, MoveTheReadIndexPastAKernelThatStillRuns) {
  Bench bench;
  const Signal done;
  bench.queue.submit(bench.kernel("wait_for_host", bench.pinned.address(), 0, done));
  EXPECT_TRUE(eventually([&] { return hsa_queue_load_read_index_relaxed(bench.queue) == 1; }));
  EXPECT_EQ(bench.queue.slot(0).header, HSA_PACKET_TYPE_INVALID);
  EXPECT_EQ(done.value(), 1);
  bench.pinned[0] = 1;
  done.wait();
}

/// Work starts unasked after 10 ms, so on a busy machine some attempts keep their order.
TEST_F(StrictQueues, LetAKernelWithoutTheBarrierBitOvertake) {
  Bench bench;
  int overtaken = 0;
  for (int attempt = 0; attempt < 40; ++attempt) {
    const Signal earlier;
    bench.pinned[0] = 0;
    bench.queue.submit(bench.append(bench.pinned.address(), 1, earlier));
    ASSERT_EQ(bench.run(bench.append(bench.pinned.address(), 2, {}, {.barrier = false})), 0);
    earlier.wait();
    overtaken += bench.pinned[0] == 21 ? 1 : 0;
  }
  EXPECT_GE(overtaken, 10);
}

TEST_F(StrictQueues, ReturnEarlyFromTheFirstWait) {
  use_runtime();
  const Signal never;
  EXPECT_EQ(hsa_signal_wait_scacquire(never, HSA_SIGNAL_CONDITION_LT, 1, UINT64_MAX,
                                      HSA_WAIT_STATE_BLOCKED),
            1);
}

TEST_F(StrictQueues, SayWhyAWaitDoesNotEnd) {
  in_new_process(
      {{"GANGWAY_SIM_STUCK_SECONDS=1"},
       {"waited for a signal for at least 1 s", "packet 0 of a queue has not had the doorbell rung",
        "packet 0 of a queue was reserved", "a signal that is -1"}},
      [] {
        Bench bench;
        const Signal done;
        const Signal failed(-1);
        const Queue unfilled(bench.gpu);
        const Queue blocked(bench.gpu);
        bench.queue.publish(bench.queue.reserve(), barrier({}, done));
        unfilled.ring(unfilled.reserve());
        blocked.submit(barrier({failed}, done));
        for (int round = 0; round < 2; ++round)
          EXPECT_EQ(hsa_signal_wait_scacquire(done, HSA_SIGNAL_CONDITION_LT, 1, 1'100'000'000,
                                              HSA_WAIT_STATE_BLOCKED),
                    1);
      });
}

/// The barrier stands for one whose signal a handler on the host lowers after the kernel.
TEST_F(StrictQueues, ResetTheGpuUnderAKernelThatIsStuckAndBlameNoSignal) {
  in_new_process(
      {{"GANGWAY_SIM_STUCK_SECONDS=1"}, {"software device:", "wait_for_host"}, {"no queued work"}},
      [] {
        catch_system_events();
        Bench bench;
        const Signal by_the_host;
        const Queue other(bench.gpu);
        other.submit(barrier({by_the_host}, {}));
        ASSERT_EQ(bench.run(bench.kernel("wait_for_host", bench.pinned.address(), 0, {})),
                  HSA_STATUS_ERROR_FATAL);
        EXPECT_EQ(system_event()->event_type, simulator::hsa::hardware_exception_event);
        EXPECT_EQ(system_event()->memory_fault.agent.handle, bench.gpu.handle);
      });
}

TEST_F(StrictQueues, CompleteNothingOnAGpuAfterAMemoryFault) {
  in_new_process({.reports = {"hsa_memory_copy: the GPU has faulted"}}, [] {
    catch_system_events();
    Bench bench;
    const Queue innocent(bench.gpu);
    const Signal done(2);
    ASSERT_EQ(bench.run(bench.append(0, 1)), int{HSA_STATUS_ERROR_MEMORY_FAULT});
    innocent.submit(barrier({}, done));
    check(bench.copy(bench.pinned.data(), bench.memory.data(), done));
    for (int round = 0; round < 2; ++round)
      EXPECT_EQ(hsa_signal_wait_scacquire(done, HSA_SIGNAL_CONDITION_LT, 2, 30'000'000,
                                          HSA_WAIT_STATE_BLOCKED),
                2);
    EXPECT_EQ(hsa_memory_copy(bench.pinned.data(), bench.memory.data(), 4), HSA_STATUS_ERROR);
  });
}

TEST_F(StrictQueues, DeliverOnlyTheFirstMemoryFault) {
  in_new_process({{"GANGWAY_SIM_DEVICES=2"}}, [] {
    catch_system_events();
    static std::atomic<int> events;
    check(hsa_amd_register_system_event_handler(
        [](const hsa_amd_event_t *, void *) {
          ++events;
          return HSA_STATUS_SUCCESS;
        },
        nullptr));
    Bench benches[] = {Bench(0), Bench(1)};
    for (Bench &bench : benches) {
      bench.queue.submit(bench.append(0, 1));
      std::uint32_t word = 0;
      ASSERT_TRUE(eventually([&] { return hsa_memory_copy(&word, bench.memory.data(), 4) != 0; }));
    }
    EXPECT_TRUE(eventually([] { return events != 0; }));
    std::this_thread::sleep_for(std::chrono::milliseconds(30));
    EXPECT_EQ(events, 1);
  });
}

TEST_F(StrictQueues, AbortWhereClosingOneWouldHangRocr) {
  for (const std::string call : {"hsa_queue_destroy", "hsa_shut_down"})
    in_new_process({.reports = {call + " after a memory fault"}, .aborts = true}, [&] {
      catch_system_events();
      Bench bench;
      bench.run(bench.append(0, 1));
      check(call == "hsa_shut_down" ? hsa_shut_down() : hsa_queue_destroy(bench.queue));
    });
  in_new_process({.reports = {"hsa_queue_destroy in a callback"}, .aborts = true}, [] {
    const Bench bench;
    const Signal signal;
    const auto destroy = [](hsa_signal_value_t, void *queue) {
      return hsa_queue_destroy(static_cast<hsa_queue_t *>(queue)) != HSA_STATUS_SUCCESS;
    };
    check(hsa_amd_signal_async_handler(signal, HSA_SIGNAL_CONDITION_EQ, 1, destroy,
                                       static_cast<hsa_queue_t *>(bench.queue)));
    signal.wait();
  });
}

TEST_F(StrictQueues, FailTheKernelThatAnInjectedFaultNames) {
  for (const int code : {int{HSA_STATUS_ERROR_EXCEPTION}, int{HSA_STATUS_ERROR_MEMORY_FAULT},
                         int{HSA_STATUS_ERROR_FATAL}, 4097})
    in_new_process({{"GANGWAY_SIM_FAULT=hsa_queued_kernel:" + std::to_string(code) + ":2"}}, [&] {
      catch_system_events();
      Bench bench;
      EXPECT_EQ(bench.run(bench.append(bench.pinned.address(), 1)), 0);
      EXPECT_EQ(bench.run(bench.append(bench.pinned.address(), 2)), code);
      EXPECT_EQ(system_event() != nullptr,
                code == int{HSA_STATUS_ERROR_MEMORY_FAULT} || code == HSA_STATUS_ERROR_FATAL);
      EXPECT_EQ(bench.pinned[0], 1);
    });
}

TEST_F(StrictQueues, FailTheCopyThatAnInjectedFaultNames) {
  in_new_process({{"GANGWAY_SIM_FAULT=hsa_queued_copy:ERROR:2"}}, [] {
    const Bench bench;
    for (const std::uint32_t word : {1, 2, 3}) {
      const Signal done;
      bench.pinned[0] = word;
      check(bench.copy(bench.memory.data(), bench.pinned.data(), done));
      EXPECT_EQ(done.wait(), word == 2 ? -1 : 0);
      EXPECT_EQ(bench.memory.read(), word == 2 ? 1 : word);
    }
  });
}

} // namespace
} // namespace gangway::harness::hsa

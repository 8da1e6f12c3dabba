/// HSA's signals and queues, and how a kernel's failure arrives. Written to be true of ROCr too.
#include "tests/simulator/driver/hsa_bench.hpp"
#include "tests/simulator/driver/with_kernels.hpp"

#include <thread>

namespace gangway::harness::hsa {
namespace {

using any::eventually;
using Signals = WithKernels;
using Queues = WithKernels;
using Failures = WithKernels;

/// Whether the signal is still above 0 after 30 ms.
bool is_held_up(hsa_signal_t signal) {
  const auto now = [] { return system_info<std::uint64_t>(HSA_SYSTEM_INFO_TIMESTAMP); };
  const std::uint64_t ticks = system_info<std::uint64_t>(HSA_SYSTEM_INFO_TIMESTAMP_FREQUENCY) / 33;
  for (const std::uint64_t end = now() + ticks; now() < end;)
    if (hsa_signal_wait_scacquire(signal, HSA_SIGNAL_CONDITION_LT, 1, ticks,
                                  HSA_WAIT_STATE_BLOCKED) < 1)
      return false;
  return true;
}

#define GANGWAY_LIST(name) name,

TEST_F(Signals, HaveEveryOperationInEveryMemoryOrder) {
  use_runtime();
  const Signal signal;
  using Change = decltype(hsa_signal_store_relaxed);
  const std::pair<std::vector<Change>, hsa_signal_value_t> changes[] = {
      {{GANGWAY_HSA_STORE_ORDERS(GANGWAY_LIST, hsa_signal_store) hsa_signal_silent_store_relaxed,
        hsa_signal_silent_store_screlease},
       10},
      {{GANGWAY_HSA_ALL_ORDERS(GANGWAY_LIST, hsa_signal_add)}, 22},
      {{GANGWAY_HSA_ALL_ORDERS(GANGWAY_LIST, hsa_signal_subtract)}, 2},
      {{GANGWAY_HSA_ALL_ORDERS(GANGWAY_LIST, hsa_signal_and)}, 8},
      {{GANGWAY_HSA_ALL_ORDERS(GANGWAY_LIST, hsa_signal_or)}, 14},
      {{GANGWAY_HSA_ALL_ORDERS(GANGWAY_LIST, hsa_signal_xor)}, 6}};
  for (const auto &[functions, result] : changes)
    for (const Change change : functions) {
      hsa_signal_store_relaxed(signal, 12);
      change(signal, 10);
      for (const auto load : {GANGWAY_HSA_LOAD_ORDERS(GANGWAY_LIST, hsa_signal_load)})
        EXPECT_EQ(load(signal), result);
    }
  hsa_signal_value_t value = signal.value();
  for (const auto exchange : {GANGWAY_HSA_ALL_ORDERS(GANGWAY_LIST, hsa_signal_exchange)}) {
    EXPECT_EQ(exchange(signal, value - 1), value);
    --value;
  }
  for (const auto swap : {GANGWAY_HSA_ALL_ORDERS(GANGWAY_LIST, hsa_signal_cas)}) {
    EXPECT_EQ(swap(signal, value + 1, 99), value);
    EXPECT_EQ(swap(signal, value, value - 1), value);
    --value;
  }
  EXPECT_EQ(signal.value(), -8);
}

TEST_F(Signals, AreAwaitedOnEachConditionUntilAnotherThreadMeetsIt) {
  use_runtime();
  const std::pair<hsa_signal_condition_t, hsa_signal_value_t> waits[] = {
      {HSA_SIGNAL_CONDITION_EQ, 7},
      {HSA_SIGNAL_CONDITION_NE, 5},
      {HSA_SIGNAL_CONDITION_GTE, 7},
      {HSA_SIGNAL_CONDITION_LT, 5}};
  for (const auto wait : {GANGWAY_HSA_LOAD_ORDERS(GANGWAY_LIST, hsa_signal_wait)})
    for (const auto &[condition, operand] : waits) {
      const Signal signal(5);
      const hsa_signal_value_t wanted = condition == HSA_SIGNAL_CONDITION_LT ? 4 : 7;
      for (int round = 0; round < 2; ++round)
        EXPECT_EQ(wait(signal, condition, operand, 1000, HSA_WAIT_STATE_BLOCKED), 5);
      const std::jthread other([&] { hsa_signal_store_screlease(signal, wanted); });
      hsa_signal_value_t value = 5;
      while (value == 5)
        value = wait(signal, condition, operand, UINT64_MAX, HSA_WAIT_STATE_BLOCKED);
      EXPECT_EQ(value, wanted);
    }
}

TEST_F(Signals, CallTheirHandlerOnAnotherThreadForAsLongAsItAsks) {
  Bench bench;
  const Signal done;
  static std::atomic<int> calls;
  static std::atomic<std::thread::id> thread;
  calls = 0;
  const auto handler = [](hsa_signal_value_t, void *) {
    thread = std::this_thread::get_id();
    return ++calls < 3;
  };
  check(hsa_amd_signal_async_handler(done, HSA_SIGNAL_CONDITION_EQ, 0, handler, nullptr));
  bench.queue.submit(bench.append(bench.pinned.address(), 1, done));
  EXPECT_TRUE(eventually([] { return calls == 3; }));
  EXPECT_NE(thread.load(), std::this_thread::get_id());
  EXPECT_EQ(bench.pinned[0], 1);

  hsa_signal_t unheard{};
  check(hsa_amd_signal_create(1, 0, nullptr, HSA_AMD_SIGNAL_AMD_GPU_ONLY, &unheard));
  EXPECT_EQ(hsa_amd_signal_async_handler(unheard, HSA_SIGNAL_CONDITION_EQ, 0, handler, nullptr),
            HSA_STATUS_ERROR_INVALID_SIGNAL);
  check(hsa_signal_destroy(unheard));
}

TEST_F(Queues, HaveASizeThatIsAPowerOfTwoAndStartEmpty) {
  const hsa_agent_t gpu = use_runtime().gpus.at(0);
  const auto create = [&](std::uint32_t size) {
    hsa_queue_t *queue = nullptr;
    return hsa_queue_create(gpu, size, HSA_QUEUE_TYPE_MULTI, nullptr, nullptr, 0, 0, &queue);
  };
  EXPECT_EQ(create(0), HSA_STATUS_ERROR_INVALID_ARGUMENT);
  EXPECT_EQ(create(100), HSA_STATUS_ERROR_INVALID_ARGUMENT);
  EXPECT_EQ(create(2 * agent_info<std::uint32_t>(gpu, HSA_AGENT_INFO_QUEUE_MAX_SIZE)),
            HSA_STATUS_ERROR_OUT_OF_RESOURCES);
  const Queue queue(gpu);
  for (std::uint32_t index = 0; index < queue->size; ++index)
    ASSERT_EQ(queue.slot(index).header & 0xff, HSA_PACKET_TYPE_INVALID);
  for (const auto load : {GANGWAY_HSA_LOAD_ORDERS(GANGWAY_LIST, hsa_queue_load_read_index)})
    EXPECT_EQ(load(queue), 0);
}

TEST_F(Queues, HaveAWriteIndexWithEveryOperationInEveryMemoryOrder) {
  const Queue queue(use_runtime().gpus.at(0));
  std::uint64_t index = 0;
  for (const auto store : {GANGWAY_HSA_STORE_ORDERS(GANGWAY_LIST, hsa_queue_store_write_index)}) {
    store(queue, ++index);
    for (const auto load : {GANGWAY_HSA_LOAD_ORDERS(GANGWAY_LIST, hsa_queue_load_write_index)})
      EXPECT_EQ(load(queue), index);
  }
  for (const auto add : {GANGWAY_HSA_ALL_ORDERS(GANGWAY_LIST, hsa_queue_add_write_index)})
    EXPECT_EQ(add(queue, 1), index++);
  for (const auto swap : {GANGWAY_HSA_ALL_ORDERS(GANGWAY_LIST, hsa_queue_cas_write_index)}) {
    EXPECT_EQ(swap(queue, index + 1, 0), index);
    EXPECT_EQ(swap(queue, index, index + 1), index);
    ++index;
  }
}

TEST_F(Queues, WrapAroundUnderSeveralProducers) {
  Bench bench;
  constexpr hsa_signal_value_t each = 100;
  const Signal done(4 * each);
  const Packet packet = bench.append(bench.memory.address(), 1, done);
  std::vector<std::jthread> threads(4);
  for (std::jthread &thread : threads)
    thread = std::jthread([&] {
      for (int round = 0; round < each; ++round)
        bench.queue.submit(packet);
    });
  threads.clear();
  EXPECT_EQ(Bench::outcome(bench.queue, done), 0);
  EXPECT_TRUE(eventually([&] { return hsa_queue_load_read_index_scacquire(bench.queue) == 400; }));
  // 111...1 with 32 or more digits, modulo 2^32, is the inverse of -9.
  EXPECT_EQ(bench.memory.read() * -9U, 1);
}

TEST_F(Queues, StopAtASlotThatIsStillInvalid) {
  Bench bench;
  const Signal done;
  const std::uint64_t slow = bench.queue.reserve();
  bench.queue.submit(bench.append(bench.pinned.address(), 2, done));
  EXPECT_TRUE(is_held_up(done));
  bench.queue.publish(slow, bench.append(bench.pinned.address(), 1));
  bench.queue.ring(slow);
  EXPECT_EQ(done.wait(), 0);
  EXPECT_EQ(bench.pinned[0], 12);
}

TEST_F(Queues, OverlapKernelsUntilOneHasTheBarrierBit) {
  Bench bench;
  const Signal done;
  const std::uint64_t words = bench.pinned.address();
  bench.queue.submit(bench.kernel("wait_for_host", words, 0, {}));
  bench.queue.submit(bench.append(words + 8, 1, {}, {.barrier = false}));
  bench.queue.submit(bench.append(words + 12, 1));
  // It can't be launched before the packet in front of it.
  bench.queue.submit(bench.append(words + 16, 1, done, {.barrier = false}));
  EXPECT_TRUE(eventually([&] { return bench.pinned[2] == 1; }));
  EXPECT_TRUE(is_held_up(done));
  EXPECT_EQ(bench.pinned[3], 0);
  bench.pinned[0] = 1;
  EXPECT_EQ(bench.run(barrier({}, {})), 0);
  EXPECT_EQ(bench.pinned[3], 1);
  EXPECT_EQ(done.value(), 0);
}

TEST_F(Queues, HoldEverythingBehindABarrierUntilAllOrAnyOfItsSignalsAreZero) {
  for (const hsa_packet_type_t type : {HSA_PACKET_TYPE_BARRIER_AND, HSA_PACKET_TYPE_BARRIER_OR}) {
    Bench bench;
    const Signal one;
    const Signal other;
    const Signal done;
    bench.queue.submit(barrier({one, {}, {}, {}, other}, {}, {.barrier = false}, type));
    bench.queue.submit(bench.append(bench.pinned.address(), 1, done, {.barrier = false}));
    EXPECT_TRUE(is_held_up(done));
    hsa_signal_store_screlease(other, 0);
    if (type == HSA_PACKET_TYPE_BARRIER_AND) {
      EXPECT_TRUE(is_held_up(done));
      hsa_signal_store_screlease(one, 0);
    }
    EXPECT_EQ(done.wait(), 0);
    EXPECT_EQ(bench.pinned[0], 1);
  }
}

TEST_F(Queues, NeedOnlyAgentScopeBetweenKernelsOfOneGpu) {
  Bench bench;
  const std::uint64_t word = bench.memory.address();
  constexpr hsa_fence_scope_t agent = HSA_FENCE_SCOPE_AGENT;
  bench.queue.submit(bench.append(word, 1, {}, {.release = agent}));
  bench.queue.submit(bench.append(word, 2, {}, {.acquire = agent, .release = agent}));
  EXPECT_EQ(bench.run(bench.append(word, 3, {}, {.acquire = agent})), 0);
  EXPECT_EQ(bench.memory.read(), 123);
}

TEST_F(Queues, TakeTheirFencesFromBarrierPacketsToo) {
  Bench bench;
  constexpr hsa_fence_scope_t none = HSA_FENCE_SCOPE_NONE;
  bench.memory.write(7);
  bench.queue.submit(barrier({}, {}, {.release = none}));
  bench.queue.submit(bench.kernel("copy_word", bench.pinned.address(), bench.memory.address(), {},
                                  {.acquire = HSA_FENCE_SCOPE_AGENT, .release = none}));
  EXPECT_EQ(bench.run(barrier({}, {}, {.acquire = none})), 0);
  EXPECT_EQ(bench.pinned[0], 7);
}

TEST_F(Failures, ATrapGoesToItsQueuesCallbackAndLeavesTheSignalAndOtherQueuesAlone) {
  in_new_process([] {
    Bench bench;
    const Signal done;
    const Queue failing(bench.gpu);
    failing.submit(bench.kernel("give_up", 0, 0, done));
    EXPECT_EQ(Bench::outcome(failing, done), HSA_STATUS_ERROR_EXCEPTION);
    EXPECT_TRUE(is_held_up(done));
    EXPECT_EQ(bench.run(bench.append(bench.pinned.address(), 1)), 0);
  });
}

TEST_F(Failures, ABadAddressGoesToEverySystemHandlerAndNotToTheQueue) {
  in_new_process([] {
    Bench bench;
    const Signal done;
    static std::atomic<int> declined;
    const auto decline = [](const hsa_amd_event_t *, void *) {
      ++declined;
      return HSA_STATUS_ERROR;
    };
    check(hsa_amd_register_system_event_handler(decline, nullptr));
    catch_system_events();
    check(hsa_amd_register_system_event_handler(decline, nullptr));
    bench.queue.submit(bench.append(0x5124, 1, done));
    ASSERT_EQ(Bench::outcome(bench.queue, done), int{HSA_STATUS_ERROR_MEMORY_FAULT});
    EXPECT_EQ(system_event()->memory_fault.agent.handle, bench.gpu.handle);
    EXPECT_EQ(system_event()->memory_fault.virtual_address, 0x5000);
    EXPECT_TRUE(eventually([] { return declined == 2; }));
    EXPECT_TRUE(is_held_up(done));
    EXPECT_EQ(bench.queue.error(), HSA_STATUS_SUCCESS);
  });
}

TEST_F(Failures, ThatNobodyHandlesAbortTheProcess) {
  in_new_process({.aborts = true}, [] {
    Bench bench;
    check(hsa_amd_register_system_event_handler(
        [](const hsa_amd_event_t *, void *) { return HSA_STATUS_ERROR; }, nullptr));
    bench.run(bench.append(0, 1));
  });
  in_new_process({.aborts = true}, [] {
    Bench bench;
    const Signal done;
    hsa_queue_t *queue = nullptr;
    check(hsa_queue_create(bench.gpu, 64, HSA_QUEUE_TYPE_MULTI, nullptr, nullptr, 0, 0, &queue));
    *static_cast<Packet *>(queue->base_address) = bench.kernel("give_up", 0, 0, done);
    hsa_queue_store_write_index_screlease(queue, 1);
    hsa_signal_store_screlease(queue->doorbell_signal, 0);
    done.wait();
  });
}

} // namespace
} // namespace gangway::harness::hsa

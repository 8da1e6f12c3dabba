#include "tests/simulator/driver/hsa_bench.hpp"

namespace gangway::harness::hsa {
namespace {

/// The body finds its first argument in v[0:1], and its second in v[2:3].
std::string with_two_arguments(const char *name, const std::string &body) {
  return source_of({name, R"(
    s_load_dwordx4 s[4:7], s[0:1], 0
    s_waitcnt lgkmcnt(0)
    v_mov_b32 v0, s4
    v_mov_b32 v1, s5
    v_mov_b32 v2, s6
    v_mov_b32 v3, s7)" + body,
                    16});
}

} // namespace

const std::string sample_source = with_two_arguments("append", R"(
      global_load_dword v4, v[0:1], off
      s_waitcnt vmcnt(0)
      v_mul_lo_u32 v4, v4, 10
      v_add_u32 v4, v2, v4
      global_store_dword v[0:1], v4, off)") +
                                  with_two_arguments("copy_word", R"(
      global_load_dword v4, v[2:3], off
      s_waitcnt vmcnt(0)
      global_store_dword v[0:1], v4, off)") +
                                  with_two_arguments("wait_for_host", R"(
      v_mov_b32 v4, 1
      global_store_dword v[0:1], v4, off offset:4 glc slc
    .Lagain:
      s_sleep 1
      global_load_dword v4, v[0:1], off glc slc
      s_waitcnt vmcnt(0)
      v_cmp_eq_u32 vcc, 0, v4
      s_cbranch_vccnz .Lagain)") + with_two_arguments("rally", R"(
    .Lrally:
      global_load_dword v4, v[0:1], off glc slc
      s_waitcnt vmcnt(0)
      v_cmp_le_u32 vcc, 4000, v4
      s_cbranch_vccnz .Lover
      v_and_b32 v5, 1, v4
      v_cmp_eq_u32 vcc, v5, v2
      s_cbranch_vccnz .Lpass
      v_add_u32 v4, 1, v4
      global_store_dword v[0:1], v4, off glc slc
      s_waitcnt vmcnt(0)
      s_branch .Lrally
    .Lpass:
      s_sleep 1
      s_branch .Lrally
    .Lover:)") + source_of({"give_up", "s_trap 2"}) +
                                  source_of({"large", "", 0, 1024, 1024, 256}) + R"(
    .data
    .globl numbers
    .type numbers,@object
    .size numbers, 12
    .p2align 2
    numbers: .long 10, 20, 30
)";

Bench::Bench(std::size_t ordinal) : gpu(system.gpus.at(ordinal)) {}

Packet Bench::kernel(const std::string &name, std::uint64_t first, std::uint64_t second,
                     hsa_signal_t completion, Order order) {
  auto *slot =
      reinterpret_cast<std::uint64_t *>(arguments_.data()) + launches_++ % argument_slots * 2;
  slot[0] = first;
  slot[1] = second;
  return dispatch(code.address(name + ".kd"), slot, completion, order);
}

hsa_status_t Bench::copy(const void *to, const void *from, hsa_signal_t completion,
                         const std::vector<hsa_signal_t> &dependencies, std::size_t bytes) const {
  const auto agent_of = [&](const void *address) {
    hsa_amd_pointer_info_t info{sizeof info};
    check(hsa_amd_pointer_info(address, &info, nullptr, nullptr, nullptr));
    return info.agentOwner.handle == gpu.handle ? gpu : system.cpu;
  };
  return hsa_amd_memory_async_copy(
      const_cast<void *>(to), agent_of(to), from, agent_of(from), bytes, dependencies.size(),
      dependencies.empty() ? nullptr : dependencies.data(), completion);
}

int Bench::outcome(const Queue &queue, hsa_signal_t signal) {
  constexpr std::uint64_t ticks = 1'000'000;
  for (;;) {
    const hsa_signal_value_t value = hsa_signal_wait_scacquire(signal, HSA_SIGNAL_CONDITION_LT, 1,
                                                               ticks, HSA_WAIT_STATE_BLOCKED);
    if (value < 1)
      return value == 0 ? HSA_STATUS_SUCCESS : HSA_STATUS_ERROR;
    if (queue.error() != HSA_STATUS_SUCCESS)
      return queue.error();
    if (const hsa_amd_event_t *event = system_event())
      return event->event_type == HSA_AMD_GPU_MEMORY_FAULT_EVENT
                 ? int{HSA_STATUS_ERROR_MEMORY_FAULT}
                 : int{HSA_STATUS_ERROR_FATAL};
  }
}

int Bench::run(Packet packet) {
  const Signal done;
  packet.completion_signal = done;
  queue.submit(packet);
  return outcome(queue, done);
}

} // namespace gangway::harness::hsa

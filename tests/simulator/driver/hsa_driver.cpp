#include "tests/simulator/driver/any_driver.hpp"
#include "tests/simulator/driver/hsa_bench.hpp"

#include <deque>
#include <mutex>
#include <utility>

namespace gangway::harness::any {
namespace {

hsa_agent_t agent_of(const Gpu &gpu) { return hsa::use_runtime().gpus.at(gpu.ordinal()); }

void *pointer_to(Address address) { return reinterpret_cast<void *>(address); }

} // namespace

const Vocabulary driver = {.start_call = "hsa_init",
                           .allocate_call = "hsa_amd_memory_pool_allocate",
                           .release_call = "hsa_amd_memory_pool_free",
                           .visible_devices = "ROCR_VISIBLE_DEVICES",
                           .architectures = {"gfx90a", "gfx906", "gfx908"},
                           .foreign_architecture = "sm_70",
                           .foreign_fault = "cuInit:100",
                           .full_name = "hsa_status_error_out_of_resources",
                           .full = HSA_STATUS_ERROR_OUT_OF_RESOURCES,
                           .too_large = HSA_STATUS_ERROR_INVALID_ALLOCATION,
                           .bad_argument = HSA_STATUS_ERROR_INVALID_ARGUMENT,
                           .not_allocated = HSA_STATUS_ERROR_INVALID_ALLOCATION,
                           .not_started = HSA_STATUS_ERROR_NOT_INITIALIZED,
                           .in_a_child = HSA_STATUS_ERROR_OUT_OF_RESOURCES,
                           .bad_address = HSA_STATUS_ERROR_MEMORY_FAULT,
                           .trap = {HSA_STATUS_ERROR_EXCEPTION, HSA_STATUS_ERROR_EXCEPTION}};

std::string missing_tools() { return hsa::missing_assembler(); }
int start_driver() { return hsa::hsa_init(); }

int count_devices(int &count) {
  count = 0;
  const auto add = [](hsa_agent_t agent, void *total) {
    *static_cast<int *>(total) +=
        hsa::agent_info<int>(agent, HSA_AGENT_INFO_DEVICE) == HSA_DEVICE_TYPE_GPU ? 1 : 0;
    return HSA_STATUS_SUCCESS;
  };
  return hsa::hsa_iterate_agents(add, &count);
}

Gpu::Gpu(int ordinal) : ordinal_(ordinal) {
  static std::once_flag once;
  std::call_once(once, hsa::catch_system_events);
}

std::string Gpu::architecture() const { return hsa::name_of(agent_of(*this)); }
std::string Gpu::identity() const { return hsa::name_of(agent_of(*this), HSA_AMD_AGENT_INFO_UUID); }

bool Gpu::reaches_host_memory() const {
  bool reaches = false;
  check(hsa::hsa_system_get_info(HSA_AMD_SYSTEM_INFO_SVM_ACCESSIBLE_BY_DEFAULT, &reaches));
  return reaches;
}

std::size_t Gpu::total_bytes() const {
  std::size_t bytes = 0;
  check(hsa::hsa_amd_memory_pool_get_info(hsa::pool_of(agent_of(*this)),
                                          HSA_AMD_MEMORY_POOL_INFO_SIZE, &bytes));
  return bytes;
}

std::size_t Gpu::free_bytes() const {
  return hsa::agent_info<std::uint64_t>(agent_of(*this),
                                        simulator::hsa::agent_info_memory_available);
}

int Gpu::allocate(Address *address, std::size_t bytes) const {
  return hsa::hsa_amd_memory_pool_allocate(hsa::pool_of(agent_of(*this)), bytes, 0,
                                           reinterpret_cast<void **>(address));
}

int Gpu::release(Address address) const {
  return hsa::hsa_amd_memory_pool_free(pointer_to(address));
}

int Gpu::upload(Address to, const void *from, std::size_t bytes) const {
  return hsa::hsa_memory_copy(pointer_to(to), from, bytes);
}

int Gpu::download(void *to, Address from, std::size_t bytes) const {
  return hsa::hsa_memory_copy(to, pointer_to(from), bytes);
}

Address Gpu::pin(void *memory, std::size_t bytes) const {
  hsa_agent_t agent = agent_of(*this);
  void *address = nullptr;
  check(hsa::hsa_amd_memory_lock(memory, bytes, &agent, 1, &address));
  return hsa::address_of(address);
}

void Gpu::unpin(void *memory) const { check(hsa::hsa_amd_memory_unlock(memory)); }

/// Every kernel and copy gets a signal of its own, whose index is its mark.
struct Lanes::State {
  struct Order {
    hsa::Queue queue;
    /// What the next work must follow, besides the queue's packets.
    std::vector<hsa_signal_t> before;
    Mark last = 0;
  };

  explicit State(int ordinal) : bench(ordinal) { signals.emplace_back(0); }

  hsa_signal_t next_signal(Lane lane) {
    lanes[lane].last = signals.size();
    return signals.emplace_back();
  }

  void launch(Lane lane, const char *name, Address first_argument, Address second_argument) {
    Order &order = lanes[lane];
    if (!order.before.empty())
      order.queue.submit(hsa::barrier(std::exchange(order.before, {}), {}));
    order.queue.submit(bench.kernel(name, first_argument, second_argument, next_signal(lane)));
  }

  hsa::Bench bench;
  std::deque<hsa::Signal> signals;
  Order lanes[3] = {{hsa::Queue(bench.gpu)}, {hsa::Queue(bench.gpu)}, {hsa::Queue(bench.gpu)}};
};

Lanes::Lanes(const Gpu &gpu) : state_(std::make_unique<State>(gpu.ordinal())) {}

Lanes::~Lanes() {
  for (const Lane lane : {first, second, third})
    finish(lane);
}

volatile std::uint32_t *Lanes::pinned() const { return state_->bench.pinned.data(); }

void Lanes::append(Lane lane, Address word, std::uint32_t digit) {
  state_->launch(lane, "append", word, digit);
}

void Lanes::copy_word(Lane lane, Address to, Address from) {
  state_->launch(lane, "copy_word", to, from);
}

void Lanes::wait_for_host(Lane lane, Address words) {
  state_->launch(lane, "wait_for_host", words, 0);
}

void Lanes::rally(Lane lane, Address word, std::uint32_t skipped) {
  state_->launch(lane, "rally", word, skipped);
}

void Lanes::trap(Lane lane) { state_->launch(lane, "give_up", 0, 0); }

void Lanes::copy(Lane lane, Address to, Address from, std::size_t bytes) {
  std::vector<hsa_signal_t> &before = state_->lanes[lane].before;
  before.push_back(state_->signals[mark(lane)]);
  const hsa_signal_t done = state_->next_signal(lane);
  check(state_->bench.copy(pointer_to(to), pointer_to(from), done, before, bytes));
  before = {done};
}

Lanes::Mark Lanes::mark(Lane lane) { return state_->lanes[lane].last; }

void Lanes::follow(Lane lane, Mark mark) {
  state_->lanes[lane].before.push_back(state_->signals[mark]);
}

void Lanes::wait(Mark mark) { check(static_cast<int>(state_->signals[mark].wait())); }

bool Lanes::is_idle(Lane lane) { return state_->signals[mark(lane)].value() == 0; }

int Lanes::finish(Lane lane) {
  return hsa::Bench::outcome(state_->lanes[lane].queue, state_->signals[mark(lane)]);
}

} // namespace gangway::harness::any

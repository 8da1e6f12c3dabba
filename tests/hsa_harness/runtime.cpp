#include "tests/hsa_harness/runtime.hpp"

#include "tests/cuda_harness/new_process.hpp"

#include <dlfcn.h>
#include <sched.h>

#include <algorithm>
#include <array>
#include <bit>
#include <stdexcept>

namespace gangway::harness::hsa {
namespace {

const OpenedInNewProcesses opened(open_runtime);

std::atomic<const hsa_amd_event_t *> first_event;

void *symbol(void *library, const char *name) {
  void *address = dlsym(library, name);
  if (address == nullptr)
    throw std::runtime_error(std::string("libhsa-runtime64.so.1 lacks ") + name);
  return address;
}

template <class Handle>
hsa_status_t collect(Handle handle, void *list) {
  static_cast<std::vector<Handle> *>(list)->push_back(handle);
  return HSA_STATUS_SUCCESS;
}

System start_runtime() {
  open_runtime();
  check(hsa_init());
  std::vector<hsa_agent_t> agents;
  check(hsa_iterate_agents(collect<hsa_agent_t>, &agents));
  System system;
  for (const hsa_agent_t agent : agents) {
    const auto type = agent_info<hsa_device_type_t>(agent, HSA_AGENT_INFO_DEVICE);
    if (type == HSA_DEVICE_TYPE_GPU)
      system.gpus.push_back(agent);
    else if (type == HSA_DEVICE_TYPE_CPU && system.cpu.handle == 0)
      system.cpu = agent;
  }
  constexpr std::uint32_t fine = HSA_AMD_MEMORY_POOL_GLOBAL_FLAG_FINE_GRAINED;
  system.fine_pool = pool_of(system.cpu, fine);
  system.kernarg_pool = pool_of(system.cpu, fine | HSA_AMD_MEMORY_POOL_GLOBAL_FLAG_KERNARG_INIT);
  return system;
}

hsa_status_t load(hsa_agent_t gpu, const std::string &bytes, hsa_code_object_reader_t &reader,
                  hsa_executable_t &executable) {
  check(hsa_code_object_reader_create_from_memory(bytes.data(), bytes.size(), &reader));
  check(hsa_executable_create_alt(HSA_PROFILE_BASE, HSA_DEFAULT_FLOAT_ROUNDING_MODE_DEFAULT,
                                  nullptr, &executable));
  return hsa_executable_load_agent_code_object(executable, gpu, reader, nullptr, nullptr);
}

} // namespace

void open_runtime() {
  void *library = dlopen("libhsa-runtime64.so.1", RTLD_NOW);
  if (library == nullptr)
    throw std::runtime_error(std::string(dlerror()) +
                             "; for the software driver, put lib/gangway/simulator/hsa on "
                             "LD_LIBRARY_PATH");
#define GANGWAY_HARNESS_BIND(name) name = reinterpret_cast<decltype(name)>(symbol(library, #name));
  GANGWAY_SIMULATOR_HSA_FUNCTIONS(GANGWAY_HARNESS_BIND)
#undef GANGWAY_HARNESS_BIND
}

void check(hsa_status_t status, std::source_location where) {
  if (status == HSA_STATUS_SUCCESS)
    return;
  const char *text = "an unknown code";
  hsa_status_string(status, &text);
  throw std::runtime_error(std::string(where.file_name()) + ":" + std::to_string(where.line()) +
                           ": the runtime returned " + text);
}

const System &use_runtime() {
  static const System system = start_runtime();
  return system;
}

hsa_amd_memory_pool_t pool_of(hsa_agent_t agent, std::uint32_t flags) {
  std::vector<hsa_amd_memory_pool_t> pools;
  check(hsa_amd_agent_iterate_memory_pools(agent, collect<hsa_amd_memory_pool_t>, &pools));
  for (const hsa_amd_memory_pool_t pool : pools) {
    std::uint32_t found = 0;
    check(hsa_amd_memory_pool_get_info(pool, HSA_AMD_MEMORY_POOL_INFO_GLOBAL_FLAGS, &found));
    if (found == flags)
      return pool;
  }
  throw std::runtime_error("the agent has no pool with the flags " + std::to_string(flags));
}

std::string name_of(hsa_agent_t agent, int attribute) {
  return agent_info<std::array<char, 64>>(agent, attribute).data();
}

Memory::Memory(hsa_amd_memory_pool_t pool, std::size_t bytes,
               const std::vector<hsa_agent_t> &guests) {
  void *start = nullptr;
  check(hsa_amd_memory_pool_allocate(pool, bytes, 0, &start));
  words_ = static_cast<std::uint32_t *>(start);
  if (!guests.empty())
    check(hsa_amd_agents_allow_access(guests.size(), guests.data(), nullptr, start));
  check(hsa_amd_memory_fill(start, 0, bytes / sizeof *words_));
}

std::uint32_t Memory::read(std::size_t index) const {
  std::uint32_t word = 0;
  check(hsa_memory_copy(&word, words_ + index, sizeof word));
  return word;
}

void Memory::write(std::uint32_t word, std::size_t index) const {
  check(hsa_memory_copy(words_ + index, &word, sizeof word));
}

hsa_signal_value_t Signal::wait() const {
  hsa_signal_value_t value = 1;
  while (value >= 1)
    value = hsa_signal_wait_scacquire(handle_, HSA_SIGNAL_CONDITION_LT, 1, UINT64_MAX,
                                      HSA_WAIT_STATE_BLOCKED);
  return value;
}

Executable::Executable(hsa_agent_t gpu, std::string code_object)
    : gpu_(gpu), bytes_(std::move(code_object)) {
  check(load(gpu, bytes_, reader_, handle_));
  check(hsa_executable_freeze(handle_, nullptr));
}

Executable::~Executable() {
  hsa_executable_destroy(handle_);
  hsa_code_object_reader_destroy(reader_);
}

hsa_status_t Executable::try_loading(hsa_agent_t gpu, const std::string &code_object) {
  hsa_code_object_reader_t reader{};
  hsa_executable_t executable{};
  const hsa_status_t status = load(gpu, code_object, reader, executable);
  check(hsa_executable_destroy(executable));
  check(hsa_code_object_reader_destroy(reader));
  return status;
}

hsa_executable_symbol_t Executable::symbol(const std::string &name) const {
  hsa_executable_symbol_t found{};
  check(hsa_executable_get_symbol_by_name(handle_, name.c_str(), &gpu_, &found));
  return found;
}

std::uint64_t Executable::address(const std::string &name) const {
  std::uint64_t found = 0;
  check(hsa_executable_symbol_get_info(symbol(name),
                                       name.ends_with(".kd")
                                           ? HSA_EXECUTABLE_SYMBOL_INFO_KERNEL_OBJECT
                                           : HSA_EXECUTABLE_SYMBOL_INFO_VARIABLE_ADDRESS,
                                       &found));
  return found;
}

std::uint16_t Order::header(hsa_packet_type_t type) const {
  return type | (barrier ? 1 : 0) << HSA_PACKET_HEADER_BARRIER |
         acquire << HSA_PACKET_HEADER_SCACQUIRE_FENCE_SCOPE |
         release << HSA_PACKET_HEADER_SCRELEASE_FENCE_SCOPE;
}

Packet dispatch(std::uint64_t kernel, void *arguments, hsa_signal_t completion, Order order) {
  return {.header = order.header(HSA_PACKET_TYPE_KERNEL_DISPATCH),
          .setup = 1,
          .workgroup_size_x = 1,
          .workgroup_size_y = 1,
          .workgroup_size_z = 1,
          .grid_size_x = 1,
          .grid_size_y = 1,
          .grid_size_z = 1,
          .kernel_object = kernel,
          .kernarg_address = arguments,
          .completion_signal = completion};
}

Packet barrier(const std::vector<hsa_signal_t> &dependencies, hsa_signal_t completion, Order order,
               hsa_packet_type_t type) {
  hsa_barrier_and_packet_t packet{.header = order.header(type), .completion_signal = completion};
  if (dependencies.size() > std::size(packet.dep_signal))
    throw std::length_error("a barrier packet takes five signals");
  std::ranges::copy(dependencies, packet.dep_signal);
  return std::bit_cast<Packet>(packet);
}

Queue::Queue(hsa_agent_t gpu, hsa_queue_type_t type) {
  const auto record = [](hsa_status_t status, hsa_queue_t *, void *self) {
    static_cast<Queue *>(self)->error_ = status;
  };
  check(hsa_queue_create(gpu, agent_info<std::uint32_t>(gpu, HSA_AGENT_INFO_QUEUE_MIN_SIZE), type,
                         record, this, UINT32_MAX, UINT32_MAX, &queue_));
}

Queue::~Queue() {
  if (system_event() == nullptr)
    hsa_queue_destroy(queue_);
}

std::uint64_t Queue::reserve() const {
  const std::uint64_t index = hsa_queue_add_write_index_relaxed(queue_, 1);
  while (index - hsa_queue_load_read_index_scacquire(queue_) >= queue_->size)
    sched_yield();
  return index;
}

Packet &Queue::slot(std::uint64_t index) const {
  return static_cast<Packet *>(queue_->base_address)[index % queue_->size];
}

void Queue::publish(std::uint64_t index, const Packet &packet) const {
  Packet body = packet;
  body.header = HSA_PACKET_TYPE_INVALID;
  slot(index) = body;
  std::atomic_ref(slot(index).header).store(packet.header, std::memory_order_release);
}

void Queue::ring(std::uint64_t index) const {
  hsa_signal_store_screlease(queue_->doorbell_signal, static_cast<hsa_signal_value_t>(index));
}

void Queue::submit(const Packet &packet) const {
  const std::uint64_t index = reserve();
  publish(index, packet);
  ring(index);
}

void catch_system_events() {
  const auto record = [](const hsa_amd_event_t *event, void *) {
    static const hsa_amd_event_t first = *event;
    first_event = &first;
    return HSA_STATUS_SUCCESS;
  };
  use_runtime();
  check(hsa_amd_register_system_event_handler(record, nullptr));
}

const hsa_amd_event_t *system_event() { return first_event; }

} // namespace gangway::harness::hsa

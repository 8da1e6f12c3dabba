/// The HSA runtime as its tests see it: whichever libhsa-runtime64.so.1 is on the library path, so
/// that one binary tests the software driver and ROCr. Helpers throw when a call fails, which fails
/// the test; a call whose result is under test is made directly.
#pragma once

#include "simulator/hsa/api.hpp"

#include <atomic>
#include <source_location>
#include <string>
#include <vector>

namespace gangway::harness::hsa {

using simulator::hsa::address_of;

// NOLINTNEXTLINE(bugprone-macro-parentheses): the argument is a name that is being declared
#define GANGWAY_HARNESS_POINTER(name) inline decltype(&::name) name = nullptr;
GANGWAY_SIMULATOR_HSA_FUNCTIONS(GANGWAY_HARNESS_POINTER)
#undef GANGWAY_HARNESS_POINTER

/// Binds the pointers above, and calls nothing.
void open_runtime();
void check(hsa_status_t status, std::source_location where = std::source_location::current());

struct System {
  hsa_agent_t cpu{};
  std::vector<hsa_agent_t> gpus;
  hsa_amd_memory_pool_t fine_pool{};
  hsa_amd_memory_pool_t kernarg_pool{};
};

/// Starts the runtime, once for the process.
const System &use_runtime();

/// The agent's first pool with exactly these flags.
hsa_amd_memory_pool_t pool_of(hsa_agent_t agent,
                              std::uint32_t flags = HSA_AMD_MEMORY_POOL_GLOBAL_FLAG_COARSE_GRAINED);

template <class T>
T system_info(int attribute) {
  T value{};
  check(hsa_system_get_info(static_cast<hsa_system_info_t>(attribute), &value));
  return value;
}

template <class T>
T agent_info(hsa_agent_t agent, int attribute) {
  T value{};
  check(hsa_agent_get_info(agent, static_cast<hsa_agent_info_t>(attribute), &value));
  return value;
}

/// An attribute that is a text. A GPU's name is its processor, such as `gfx90a`.
std::string name_of(hsa_agent_t agent, int attribute = HSA_AGENT_INFO_NAME);

class Immovable {
public:
  Immovable() = default;
  Immovable(const Immovable &) = delete;
  Immovable &operator=(const Immovable &) = delete;
};

/// Memory from a pool, which its owner and the `guests` may touch.
class Memory : Immovable {
public:
  Memory(hsa_amd_memory_pool_t pool, std::size_t bytes,
         const std::vector<hsa_agent_t> &guests = {});
  ~Memory() { hsa_amd_memory_pool_free(words_); }

  std::uint32_t *data() const { return words_; }
  std::uint64_t address() const { return address_of(words_); }
  /// Reaches a word directly, which works only in host memory.
  volatile std::uint32_t &operator[](std::size_t index) const { return words_[index]; }
  /// These make a blocking copy.
  std::uint32_t read(std::size_t index = 0) const;
  void write(std::uint32_t word, std::size_t index = 0) const;

private:
  std::uint32_t *words_{};
};

class Signal : Immovable {
public:
  explicit Signal(hsa_signal_value_t value = 1) {
    check(hsa_signal_create(value, 0, nullptr, &handle_));
  }
  ~Signal() { hsa_signal_destroy(handle_); }

  operator hsa_signal_t() const { return handle_; }
  hsa_signal_value_t value() const { return hsa_signal_load_scacquire(handle_); }
  /// Waits until the value is below 1, and returns it.
  hsa_signal_value_t wait() const;

private:
  hsa_signal_t handle_{};
};

/// A code object, loaded and frozen.
class Executable : Immovable {
public:
  Executable(hsa_agent_t gpu, std::string code_object);
  ~Executable();

  /// The result of loading a code object, which is not kept.
  static hsa_status_t try_loading(hsa_agent_t gpu, const std::string &code_object);

  operator hsa_executable_t() const { return handle_; }
  hsa_code_object_reader_t reader() const { return reader_; }
  hsa_executable_symbol_t symbol(const std::string &name) const;
  /// The address of a variable, or of a kernel if the name ends in `.kd`.
  std::uint64_t address(const std::string &name) const;

private:
  hsa_agent_t gpu_;
  std::string bytes_;
  hsa_code_object_reader_t reader_{};
  hsa_executable_t handle_{};
};

/// A packet's header but for its type. The default is the safest.
struct Order {
  bool barrier = true;
  hsa_fence_scope_t acquire = HSA_FENCE_SCOPE_SYSTEM;
  hsa_fence_scope_t release = HSA_FENCE_SCOPE_SYSTEM;

  std::uint16_t header(hsa_packet_type_t type) const;
};

/// Any packet is passed as this one, which has the same size and header.
using Packet = hsa_kernel_dispatch_packet_t;

/// Makes a packet for one work-item.
Packet dispatch(std::uint64_t kernel, void *arguments, hsa_signal_t completion, Order order = {});
Packet barrier(const std::vector<hsa_signal_t> &dependencies, hsa_signal_t completion,
               Order order = {}, hsa_packet_type_t type = HSA_PACKET_TYPE_BARRIER_AND);

/// A queue of the smallest size, whose callback records its error.
class Queue : Immovable {
public:
  explicit Queue(hsa_agent_t gpu, hsa_queue_type_t type = HSA_QUEUE_TYPE_MULTI);
  /// A queue is left alone after a fault.
  ~Queue();

  operator hsa_queue_t *() const { return queue_; }
  hsa_queue_t *operator->() const { return queue_; }
  hsa_status_t error() const { return error_; }

  /// The steps of `submit`. `reserve` waits for room.
  std::uint64_t reserve() const;
  Packet &slot(std::uint64_t index) const;
  void publish(std::uint64_t index, const Packet &packet) const;
  void ring(std::uint64_t index) const;
  void submit(const Packet &packet) const;

private:
  hsa_queue_t *queue_{};
  std::atomic<hsa_status_t> error_{HSA_STATUS_SUCCESS};
};

/// From now on the process survives a memory fault or a GPU's reset.
void catch_system_events();
/// The first that was caught, or null.
const hsa_amd_event_t *system_event();

} // namespace gangway::harness::hsa

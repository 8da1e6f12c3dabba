/// All that the software HSA driver knows. There is one Driver, which is never destroyed.
#pragma once

#include "simulator/amdgpu/image.hpp"
#include "simulator/driver/call.hpp"
#include "simulator/hsa/api.hpp"

namespace gangway::simulator::hsa {

/// Few compute units, because GCC's runtime sets up a thread pool in every team of every launch.
inline constexpr std::uint32_t compute_units = 2;
inline constexpr std::uint32_t simds_per_compute_unit = 4;
inline constexpr std::uint32_t waves_per_compute_unit = 32;
inline constexpr std::uint32_t max_workgroup_size = 1024;
inline constexpr std::uint32_t max_group_bytes = 64 << 10;
/// The scratch memory of a wave, which its lanes share out: 8191 KiB, the most that the hardware's
/// field for it holds.
inline constexpr std::uint32_t max_wave_scratch_bytes = 8191 << 10;
inline constexpr std::uint32_t min_queue_size = 64;
/// GCC's plugin takes the largest queue that it can get, and every slot has to be initialised.
inline constexpr std::uint32_t max_queue_size = 4096;
inline constexpr std::uint64_t page_bytes = 4096;
inline constexpr std::uint64_t ticks_per_second = 1'000'000'000;

inline void require(bool condition, int code = HSA_STATUS_ERROR_INVALID_ARGUMENT) {
  if (!condition)
    throw Refusal{code};
}

inline void require(bool condition, int code, const char *reason) {
  if (!condition)
    throw ExplainedRefusal{code, reason};
}

#define GANGWAY_ENUMERATE(name) name,
enum class Entry {
  GANGWAY_SIMULATOR_HSA_FALLIBLE(GANGWAY_ENUMERATE)
      GANGWAY_SIMULATOR_HSA_ATOMIC_FUNCTIONS(GANGWAY_ENUMERATE)
};
#undef GANGWAY_ENUMERATE

/// Orders writes and fences. 0 stands for "never".
using LogicalTime = std::uint64_t;

struct Agent {
  bool is_gpu() const { return processor != nullptr; }
  /// The most private memory that a work-item of this GPU can have.
  std::uint32_t max_private_bytes() const { return max_wave_scratch_bytes / processor->wave_size; }

  std::uint64_t handle = 0;
  /// 0 for a CPU. A GPU keeps its number when others are hidden.
  std::uint32_t node = 0;
  const AmdProcessor *processor = nullptr;
  bool sram_ecc = false;
  /// For a GPU: the NUMA node that it is attached to.
  Agent *nearest_cpu = nullptr;
  std::vector<std::uint64_t> isas;
  std::vector<std::uint64_t> pools;
  std::uint64_t bytes_in_use = 0;
  /// After a memory fault or a reset, none of its work runs or completes.
  bool halted = false;
  /// The latest fence of at least each hsa_fence_scope_t.
  std::array<LogicalTime, 3> acquired{};
  std::array<LogicalTime, 3> released{};
  /// The latest copy in each of a GPU's rings. A ring runs its copies in order, so one that waits
  /// for a signal holds up all that are behind it.
  struct {
    Ticket to_device;
    Ticket to_host;
    Ticket within_device;
  } rings;
};

/// HSA's regions and AMD's memory pools are two views of these.
struct Pool {
  Agent *owner;
  hsa_amd_segment_t segment;
  std::uint32_t flags;
  std::uint64_t size;
};

/// Memory that the program got, or made known, through a call.
struct Block {
  enum class Origin { pool, image, lock, shared_virtual };

  bool is_open_to(const Agent &agent) const;

  Range range;
  Origin origin;
  Agent *owner;
  std::uint32_t flags;
  /// The GPUs, other than the owner, that may touch it.
  std::vector<Agent *> allowed_gpus;
  LogicalTime written_by_copy = 0;
  struct {
    LogicalTime moment = 0;
    const Agent *gpu = nullptr;
    std::string name;
  } written_by_kernel;
};

struct Executable {
  bool frozen = false;
  std::vector<std::shared_ptr<amdgpu::Image>> images;
  std::vector<std::uint64_t> readers;
  /// The symbols' handles, by agent (null for the program's own) and name.
  std::map<std::pair<const Agent *, std::string>, std::uint64_t> symbols;
};

struct ExecutableSymbol {
  std::uint64_t executable;
  const Agent *gpu;
  std::shared_ptr<amdgpu::Image> image;
  amdgpu::Symbol symbol;
};

struct EventHandler {
  hsa_amd_system_event_callback_t function;
  void *data;
};

struct Signal;
class Queue;

template <class Object, int invalid>
using Table = Handles<std::uint64_t, Object, invalid>;

/// What exists between the first `hsa_init` and the last `hsa_shut_down`.
struct Objects {
  bool xnack = false;
  bool profiles_copies = false;
  /// The first NUMA node. With several GPUs there is a second, which every other GPU is nearest to.
  Agent *cpu = nullptr;
  std::vector<Agent *> gpus;
  Table<Agent *, HSA_STATUS_ERROR_INVALID_AGENT> agents;
  Table<std::string, HSA_STATUS_ERROR_INVALID_ISA> isas;
  Table<Pool, HSA_STATUS_ERROR_INVALID_MEMORY_POOL> pools;
  std::map<std::uint64_t, Block> blocks;
  /// The locks of one host address. An unlock does not say which alias it means, so all stay until
  /// the last.
  struct Locks {
    std::vector<std::uint64_t> aliases;
    std::size_t count = 0;
  };
  std::map<std::uint64_t, Locks> locks;
  Table<std::shared_ptr<Signal>, HSA_STATUS_ERROR_INVALID_SIGNAL> signals;
  std::map<const hsa_queue_t *, std::shared_ptr<Queue>> queues;
  Table<std::vector<std::byte>, HSA_STATUS_ERROR_INVALID_CODE_OBJECT> code_objects;
  Table<std::span<const std::byte>, HSA_STATUS_ERROR_INVALID_CODE_OBJECT_READER> readers;
  Table<Executable, HSA_STATUS_ERROR_INVALID_EXECUTABLE> executables;
  Table<std::shared_ptr<const ExecutableSymbol>, HSA_STATUS_ERROR_INVALID_EXECUTABLE_SYMBOL>
      symbols;
  /// The kernels of frozen executables, by the address of their descriptor.
  std::map<std::uint64_t, std::shared_ptr<const ExecutableSymbol>> kernels;
  std::vector<EventHandler> event_handlers;
  bool memory_fault_delivered = false;
};

/// `mutex` guards the Objects, signals, queues and queued work.
struct Driver : DriverState, Objects {
  using DriverState::DriverState;

  void start();
  void stop();

  Block *block_at(std::uint64_t address);
  std::uint64_t bytes_free(const Agent &gpu) const { return settings.memory - gpu.bytes_in_use; }
  /// Refuses if a GPU lacks the room.
  void require_room(const Agent &owner, std::uint64_t bytes) const;
  void add_block(const Block &block);
  void remove_block(std::uint64_t start);

  /// These halt the GPU, and tell the system event handlers on the thread for callbacks.
  void raise_memory_fault(Agent &gpu, std::uint64_t address);
  void raise_reset(Agent &gpu);

  std::condition_variable signal_changed;
  unsigned users = 0;
  LogicalTime now = 0;
  /// Queued work may still point to an agent after a shut-down, so none is ever destroyed.
  std::deque<Agent> every_agent;
};

std::string uuid_of(const Agent &agent);

/// Refuses a call that reads ROCr's static objects, once the exit has destroyed them.
void require_live_statics();

/// Ends the process over a mistake that would crash or hang ROCr, and can't be refused.
[[noreturn]] void abort_with(std::string_view report);

} // namespace gangway::simulator::hsa

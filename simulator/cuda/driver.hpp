/// All that the software CUDA driver knows. There is one Driver, which is never destroyed.
#pragma once

#include "simulator/cuda/context.hpp"
#include "simulator/driver/call.hpp"
#include "simulator/ptx/limits.hpp"
#include "simulator/ptx/program.hpp"
#include "simulator/ptx/target.hpp"
#include "simulator/ptx/warp.hpp"

#include <unordered_map>
#include <utility>

namespace gangway::simulator::cuda {

/// Few multiprocessors, because GCC's runtime sets up a thread pool in every block of every launch.
inline constexpr int multiprocessors = 2;
inline constexpr int registers_per_multiprocessor = 65536;
/// The interpreter allocates no registers; this is a typical figure for GCC's kernels.
inline constexpr int registers_per_thread = 64;
inline constexpr int max_block_threads = 1024;
inline constexpr ptx::Triple max_block{1024, 1024, 64};
inline constexpr ptx::Triple max_grid{0x7fffffff, 65535, 65535};
inline constexpr int max_shared_bytes = 48 << 10;
inline constexpr int threads_per_multiprocessor = 2048;
inline constexpr int blocks_per_multiprocessor = 32;
/// An allocation of device memory takes a multiple of this.
inline constexpr std::uint64_t allocation_granule = 256;

inline void require(bool condition, CUresult code = CUDA_ERROR_INVALID_VALUE) {
  if (!condition)
    throw Refusal{code};
}

template <class Handle, class Object>
using Handles = simulator::Handles<Handle, Object, CUDA_ERROR_INVALID_HANDLE>;

struct Device {
  int physical_index = 0;
  int architecture = 0;
  bool prohibited = false;
  bool is_mig_instance = false;
  CUcontext primary = nullptr;
  unsigned primary_users = 0;
  /// These flags are only kept: they choose how a real driver waits and what it caches.
  unsigned primary_flags = 0;
};

struct Stream {
  std::shared_ptr<Context> context;
  std::shared_ptr<Queue> queue;
};

struct Event {
  std::shared_ptr<Context> context;
  bool timed = false;
  Ticket recorded;
  /// The time of the event, if its stream was idle: a GPU would not have put that off.
  std::optional<Scheduler::Clock::time_point> reached;
};

struct LoadedModule {
  std::shared_ptr<Context> context;
  std::shared_ptr<ptx::Program> program;
  std::unordered_map<const ptx::Function *, CUfunction> kernels;
};

struct Kernel {
  std::shared_ptr<Context> context;
  std::shared_ptr<ptx::Program> program;
  ptx::Function *function = nullptr;
  /// What cuFuncSetAttribute has allowed a launch.
  std::optional<std::size_t> max_dynamic_shared_bytes{};
  /// What each thread needs of local memory. Worked out at the first launch.
  std::optional<std::size_t> stack_bytes{};
};

/// The caller's buffer for a compiler's errors, and the option that tells how much was written.
struct ErrorLog {
  char *buffer = nullptr;
  std::size_t capacity = 0;
  void **length = nullptr;
};

struct LinkState {
  std::shared_ptr<Context> context;
  ErrorLog log;
  ptx::Modules modules;
  std::string image;
};

/// The fields are guarded by `mutex`.
struct Driver : DriverState {
  using DriverState::DriverState;

  /// Memory that any context of the device has allocated.
  std::uint64_t bytes_in_use(CUdevice device) const {
    std::uint64_t bytes = 0;
    for (const auto &[handle, context] : contexts)
      bytes += context->device == device ? context->allocated_bytes : 0;
    return bytes;
  }
  std::uint64_t bytes_free(CUdevice device) const {
    return settings.memory - std::min(settings.memory, bytes_in_use(device));
  }
  /// Every thread that the device can hold gets a stack, whatever the grid.
  void resize_stacks(Context &context, std::size_t bytes) const {
    const auto reserved_for = [](std::uint64_t each) {
      return (std::max(each, default_stack_bytes) - default_stack_bytes) * multiprocessors *
             threads_per_multiprocessor;
    };
    const std::uint64_t before = reserved_for(context.limit(CU_LIMIT_STACK_SIZE));
    require(bytes <= ptx::most_local_bytes);
    require(reserved_for(bytes) <= before + bytes_free(context.device), CUDA_ERROR_OUT_OF_MEMORY);
    context.allocated_bytes += reserved_for(bytes) - before;
    context.set_limit(CU_LIMIT_STACK_SIZE, bytes);
  }
  Device &device(CUdevice ordinal) {
    require(ordinal >= 0 && std::cmp_less(ordinal, devices.size()), CUDA_ERROR_INVALID_DEVICE);
    return devices[ordinal];
  }
  bool can_be_peers(CUdevice one, CUdevice other) const {
    return settings.peer_access && one != other;
  }
  /// The context of a live range, or null for host memory.
  std::shared_ptr<Context> device_context_of(const Range &range) const {
    for (const auto &[handle, context] : contexts)
      if (context.get() == range.owner && !range.on_host())
        return context;
    return nullptr;
  }

  bool initialized = false;
  std::vector<Device> devices;
  unsigned long long contexts_made = 0;
  /// How many each context has, from CUDA_DEVICE_MAX_CONNECTIONS.
  unsigned hardware_queues = 8;
  /// Destroyed contexts stay, to be told from handles that never were.
  Handles<CUcontext, std::shared_ptr<Context>> contexts;
  Handles<CUstream, Stream> streams;
  Handles<CUevent, Event> events;
  Handles<CUmodule, LoadedModule> modules;
  Handles<CUfunction, Kernel> kernels;
  Handles<CUlinkState, LinkState> links;
};

} // namespace gangway::simulator::cuda

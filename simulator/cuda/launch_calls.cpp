// Kernels: their limits, and launches.
#include "simulator/cuda/call.hpp"
#include "simulator/driver/running_kernel.hpp"
#include "simulator/ptx/launch.hpp"

#include <algorithm>
#include <cstring>

namespace gangway::simulator::cuda {
namespace {

CUresult code_for(KernelFault::Kind kind) {
  using enum KernelFault::Kind;
  switch (kind) {
  case illegal_address: return CUDA_ERROR_ILLEGAL_ADDRESS;
  case misaligned_address: return CUDA_ERROR_MISALIGNED_ADDRESS;
  case wrong_address_space: return CUDA_ERROR_INVALID_ADDRESS_SPACE;
  case illegal_instruction: return CUDA_ERROR_ILLEGAL_INSTRUCTION;
  case bad_function_pointer: return CUDA_ERROR_INVALID_PC;
  case stack_overflow: return CUDA_ERROR_HARDWARE_STACK_ERROR;
  case stuck: return CUDA_ERROR_LAUNCH_TIMEOUT;
  case trap: break;
  }
  return CUDA_ERROR_LAUNCH_FAILED;
}

/// How many blocks fit one multiprocessor, if they use no shared memory.
int blocks_by_threads(std::uint64_t threads) {
  // Registers run out before the multiprocessor's threads do.
  static_assert(registers_per_multiprocessor / registers_per_thread <= threads_per_multiprocessor);
  const std::uint64_t registers = ptx::round_up(threads, ptx::warp_size) * registers_per_thread;
  return std::min(static_cast<int>(registers_per_multiprocessor / registers),
                  blocks_per_multiprocessor);
}

int resident_blocks(std::uint64_t threads) { return multiprocessors * blocks_by_threads(threads); }

using Contexts = std::vector<std::shared_ptr<Context>>;

Contexts peers_of(const Driver &driver, const Context &context) {
  Contexts peers;
  for (const auto &[handle, other] : driver.contexts)
    if (context.peers.contains(other->id))
      peers.push_back(other);
  return peers;
}

MemoryView::Rights rights_of(const Context &context, const Contexts &peers) {
  return [&context, &peers](const Range &range, bool) {
    const auto owns = [&](const auto &peer) { return peer.get() == range.owner; };
    return range.owner == &context || range.on_host() || std::ranges::any_of(peers, owns)
               ? nullptr
               : "in the memory of another device or context";
  };
}

/// A queued kernel. It costs little until it starts.
struct QueuedKernel {
  bool step(Driver &driver) {
    Context &context = *kernel.context;
    try {
      if (!running)
        running.emplace(driver).start(
            ptx::grid_of(std::move(request), context.runtime, driver.counts.execution),
            rights_of(context, peers), driver.settings.shared_memory);
      return running->step();
    } catch (const KernelFault &fault) {
      context.runtime.flush_output();
      context.fail(code_for(fault.kind()), fault.what());
    } catch (const std::bad_alloc &) {
      context.fail(CUDA_ERROR_LAUNCH_FAILED, "the host has no memory left to run a kernel");
    }
    return true;
  }

  Kernel kernel;
  ptx::LaunchRequest request;
  /// The contexts whose memory was accessible at the launch.
  Contexts peers;
  std::optional<RunningKernel> running;
};

/// Deeper calls are not followed, so that the host's own stack is safe.
constexpr int most_depth = 64;

using Known = std::map<const ptx::Function *, std::size_t>;

std::size_t frame_bytes(ptx::Function &function) try {
  // Most functions have no frame, and need not be translated before they run.
  return function.source->body.contains(".local") ? function.program->code_of(function).local_bytes
                                                  : 0;
} catch (const ptx::BadCode &) {
  // Bad code is reported if it is ever called.
  return 0;
}

std::size_t deepest(ptx::Function &function, Known &known, int depth) {
  const auto [entry, is_new] = known.emplace(&function, 0);
  if (!is_new || depth > most_depth)
    return entry->second;
  std::size_t below = 0;
  for (const std::string_view name : function.source->outside_mentions)
    if (const ptx::Symbol *callee = function.program->resolve(function, name);
        callee != nullptr && callee->function != nullptr &&
        callee->function->module == function.module)
      below = std::max(below, deepest(*callee->function, known, depth + 1));
  return entry->second = frame_bytes(function) + below;
}

/// The local memory that one thread of a kernel needs: the frames along its deepest chain of direct
/// calls within its own PTX text. Recursion counts once.
std::size_t stack_bytes_of(ptx::Function &kernel) {
  Known known;
  return std::min<std::size_t>(deepest(kernel, known, 0), ptx::most_local_bytes);
}

struct PackedArguments {
  const std::byte *bytes = nullptr;
  std::size_t size = 0;
};

PackedArguments read_extra(void *const *extra) {
  PackedArguments packed;
  for (; reinterpret_cast<std::size_t>(*extra) != launch_end; extra += 2) {
    const auto marker = reinterpret_cast<std::size_t>(*extra);
    require((marker == launch_buffer_pointer || marker == launch_buffer_size) &&
            extra[1] != nullptr);
    if (marker == launch_buffer_pointer)
      packed.bytes = static_cast<const std::byte *>(extra[1]);
    else
      packed.size = *static_cast<const std::size_t *>(extra[1]);
  }
  require(packed.bytes != nullptr || packed.size == 0);
  return packed;
}

std::vector<std::uint64_t> copy_arguments(const ptx::FunctionSource &kernel, void *const *pointers,
                                          void *const *extra) {
  require(pointers == nullptr || extra == nullptr);
  require(pointers != nullptr || extra != nullptr || kernel.parameters.empty());
  const PackedArguments packed = extra != nullptr ? read_extra(extra) : PackedArguments{};
  std::vector<std::uint64_t> slots;
  std::uint64_t offset = 0;
  std::uint64_t alignment = 1;
  for (const ptx::Variable &parameter : kernel.parameters) {
    alignment = std::max(alignment, parameter.alignment);
    offset = ptx::round_up(offset, parameter.alignment);
    require(extra == nullptr || offset + parameter.size <= packed.size,
            CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES);
    const void *value = pointers != nullptr ? *pointers++ : packed.bytes + offset;
    require(value != nullptr);
    const std::size_t first = slots.size();
    slots.resize(first + ptx::slots_for(parameter.size));
    std::memcpy(slots.data() + first, value, parameter.size);
    offset += parameter.size;
  }
  require(packed.size <= ptx::round_up(offset, alignment), CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES);
  return slots;
}

std::size_t max_dynamic_shared_bytes(const Kernel &kernel) {
  return kernel.max_dynamic_shared_bytes.value_or(max_shared_bytes - kernel.function->shared_bytes);
}

void check_shape(const Kernel &kernel, const ptx::LaunchRequest &request) {
  for (std::size_t axis = 0; axis < 3; ++axis)
    require(request.grid[axis] >= 1 && request.grid[axis] <= max_grid[axis] &&
            request.block[axis] >= 1 && request.block[axis] <= max_block[axis]);
  require(ptx::volume(request.block) <= kernel.function->source->max_threads);
  require(request.dynamic_shared_bytes <= max_dynamic_shared_bytes(kernel));
}

} // namespace

CUresult cuFuncGetAttribute(int *value, CUenum attribute, CUfunction function) {
  return serve(Entry::cuFuncGetAttribute, [&](Call &call) {
    const Kernel &kernel = call.driver.kernels.at(function);
    if (attribute == CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK)
      out(value) = static_cast<int>(kernel.function->source->max_threads);
    else if (attribute == CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES)
      out(value) = static_cast<int>(kernel.function->shared_bytes);
    else if (attribute == CU_FUNC_ATTRIBUTE_NUM_REGS)
      out(value) = registers_per_thread;
    else if (attribute == CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES)
      out(value) = static_cast<int>(max_dynamic_shared_bytes(kernel));
    else
      throw Refusal{CUDA_ERROR_INVALID_VALUE};
  });
}

CUresult cuFuncSetAttribute(CUfunction function, CUenum attribute, int value) {
  return serve(Entry::cuFuncSetAttribute, [&](Call &call) {
    Kernel &kernel = call.driver.kernels.at(function);
    require(attribute == CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES && value >= 0);
    const auto bytes = static_cast<std::size_t>(value);
    const int most = ptx::target_for(call.driver.device(kernel.context->device).architecture)
                         .max_opt_in_shared_bytes;
    require(std::cmp_less_equal(kernel.function->shared_bytes + bytes, most));
    kernel.max_dynamic_shared_bytes = bytes;
  });
}

CUresult cuOccupancyMaxActiveBlocksPerMultiprocessor(int *blocks, CUfunction function, int threads,
                                                     std::size_t shared_bytes) {
  return serve(Entry::cuOccupancyMaxActiveBlocksPerMultiprocessor, [&](Call &call) {
    const Kernel &kernel = call.driver.kernels.at(function);
    require(threads > 0);
    // A shape that can't be launched is no error.
    const bool fits =
        threads <= max_block_threads && shared_bytes <= max_dynamic_shared_bytes(kernel);
    out(blocks) = fits ? blocks_by_threads(threads) : 0;
    const int architecture = call.driver.device(kernel.context->device).architecture;
    const std::uint64_t granule = architecture >= 80 ? 128 : 256;
    if (const std::uint64_t each = kernel.function->shared_bytes + shared_bytes; fits && each != 0)
      *blocks = std::min(*blocks, ptx::target_for(architecture).max_opt_in_shared_bytes /
                                      static_cast<int>(ptx::round_up(each, granule)));
  });
}

CUresult cuOccupancyMaxPotentialBlockSize(int *blocks, int *threads, CUfunction function,
                                          CUoccupancyB2DSize /*shared_for*/,
                                          std::size_t /*shared_bytes*/, int thread_limit) {
  return serve(Entry::cuOccupancyMaxPotentialBlockSize, [&](Call &call) {
    const auto most =
        static_cast<int>(call.driver.kernels.at(function).function->source->max_threads);
    require(thread_limit >= 0 && most > 0);
    out(threads) = thread_limit == 0 ? most : std::min(most, thread_limit);
    out(blocks) = resident_blocks(*threads);
  });
}

CUresult cuLaunchKernel(CUfunction function, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                        unsigned block_x, unsigned block_y, unsigned block_z, unsigned shared_bytes,
                        CUstream stream, void **parameters, void **extra) {
  return serve(Entry::cuLaunchKernel, [&](Call &call) {
    Driver &driver = call.driver;
    const Stream queue = call.healthy_stream(stream);
    const std::shared_ptr<Context> context = queue.context;
    Kernel &kernel = driver.kernels.at(function);
    require(kernel.context == context && kernel.function->source->is_kernel,
            CUDA_ERROR_INVALID_HANDLE);

    ptx::LaunchRequest request{
        kernel.function, {grid_x, grid_y, grid_z}, {block_x, block_y, block_z}, shared_bytes};
    check_shape(kernel, request);
    request.parameters = copy_arguments(*kernel.function->source, parameters, extra);
    if (!kernel.stack_bytes)
      kernel.stack_bytes = stack_bytes_of(*kernel.function);
    if (*kernel.stack_bytes > context->limit(CU_LIMIT_STACK_SIZE))
      driver.resize_stacks(*context, *kernel.stack_bytes);
    request.resident_blocks = resident_blocks(ptx::volume(request.block));
    for (const auto &[handle, module] : driver.modules)
      if (module.context == context)
        request.programs.push_back(module.program);
    context->runtime.flush_output();

    auto run =
        std::make_shared<QueuedKernel>(kernel, std::move(request), peers_of(driver, *context));
    context->enqueue(
        *queue.queue, [run = std::move(run), &driver] { return run->step(driver); }, nullptr,
        Scheduler::Kind::kernel);
  });
}

} // namespace gangway::simulator::cuda

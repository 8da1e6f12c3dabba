// Primary and created contexts, and each thread's stack of them.
#include "simulator/cuda/call.hpp"

#include <bit>

namespace gangway::simulator::cuda {
namespace {

std::shared_ptr<Context> create(Driver &driver, CUdevice ordinal) {
  require(!driver.device(ordinal).prohibited, CUDA_ERROR_UNKNOWN);
  return std::make_shared<Context>(ordinal, ++driver.contexts_made, driver.hardware_queues,
                                   driver.memory, driver.scheduler);
}

/// Work that has not run by now never does.
void destroy(Call &call, CUcontext handle) {
  Driver &driver = call.driver;
  const std::shared_ptr<Context> context = driver.contexts.at(handle);
  if (std::exchange(context->destroyed, true))
    return;
  context->fail(CUDA_ERROR_CONTEXT_IS_DESTROYED);
  call.wait_quietly(*context, context->all_work());
  const auto belongs = [&](const auto &object) { return object.context == context; };
  driver.streams.remove_if(belongs);
  driver.events.remove_if(belongs);
  driver.kernels.remove_if(belongs);
  driver.modules.remove_if(belongs);
  driver.links.remove_if(belongs);
  driver.memory.release_all(context.get());
  context->allocated_bytes = 0;
}

bool is_active(Driver &driver, const Device &device) {
  return device.primary != nullptr && !driver.contexts.at(device.primary)->destroyed;
}

void require_known_limit(CUenum limit) {
  require(limit >= CU_LIMIT_STACK_SIZE && limit <= CU_LIMIT_MALLOC_HEAP_SIZE,
          CUDA_ERROR_UNSUPPORTED_LIMIT);
}

} // namespace

CUresult cuDevicePrimaryCtxRetain(CUcontext *handle, CUdevice device) {
  return serve(Entry::cuDevicePrimaryCtxRetain, [&](Call &call) {
    require(handle != nullptr);
    Driver &driver = call.driver;
    Device &state = driver.device(device);
    // The handle outlives a reset.
    if (state.primary == nullptr)
      state.primary = driver.contexts.add(create(driver, device));
    else if (!is_active(driver, state))
      driver.contexts.at(state.primary) = create(driver, device);
    ++state.primary_users;
    *handle = state.primary;
  });
}

CUresult cuDevicePrimaryCtxRelease_v2(CUdevice device) {
  return serve(Entry::cuDevicePrimaryCtxRelease_v2, [&](Call &call) {
    Device &state = call.driver.device(device);
    require(state.primary_users > 0, CUDA_ERROR_INVALID_CONTEXT);
    if (--state.primary_users == 0)
      destroy(call, state.primary);
  });
}

CUresult cuDevicePrimaryCtxReset_v2(CUdevice device) {
  return serve(Entry::cuDevicePrimaryCtxReset_v2, [&](Call &call) {
    if (const Device &state = call.driver.device(device); state.primary != nullptr)
      destroy(call, state.primary);
  });
}

CUresult cuDevicePrimaryCtxGetState(CUdevice device, unsigned *flags, int *active) {
  return serve(Entry::cuDevicePrimaryCtxGetState, [&](Call &call) {
    out(active) = is_active(call.driver, call.driver.device(device)) ? 1 : 0;
    out(flags) = call.driver.device(device).primary_flags;
  });
}

CUresult cuDevicePrimaryCtxSetFlags_v2(CUdevice device, unsigned flags) {
  return serve(Entry::cuDevicePrimaryCtxSetFlags_v2, [&](Call &call) {
    Device &state = call.driver.device(device);
    // The low three bits choose at most one way to wait.
    require(flags <= 0xff && std::popcount(flags & 7) <= 1);
    state.primary_flags = flags;
  });
}

CUresult cuCtxCreate_v2(CUcontext *handle, unsigned flags, CUdevice device) {
  return serve(Entry::cuCtxCreate_v2, [&](Call &call) {
    require(handle != nullptr && flags <= 0xff);
    *handle = call.driver.contexts.add(create(call.driver, device));
    Call::context_stack().push_back(*handle);
  });
}

CUresult cuCtxDestroy_v2(CUcontext handle) {
  return serve(Entry::cuCtxDestroy_v2, [&](Call &call) {
    require(handle != nullptr);
    const Context &context = *call.driver.contexts.at(handle, CUDA_ERROR_INVALID_CONTEXT);
    require(!context.destroyed && call.driver.device(context.device).primary != handle,
            CUDA_ERROR_INVALID_CONTEXT);
    destroy(call, handle);
    if (auto &stack = Call::context_stack(); !stack.empty() && stack.back() == handle)
      stack.pop_back();
  });
}

CUresult cuCtxGetCurrent(CUcontext *handle) {
  return serve(Entry::cuCtxGetCurrent, [&](Call &) {
    out(handle) = Call::context_stack().empty() ? nullptr : Call::context_stack().back();
  });
}

CUresult cuCtxSetCurrent(CUcontext handle) {
  return serve(Entry::cuCtxSetCurrent, [&](Call &call) {
    if (handle != nullptr)
      call.driver.contexts.at(handle, CUDA_ERROR_INVALID_CONTEXT);
    std::vector<CUcontext> &stack = Call::context_stack();
    if (!stack.empty())
      stack.pop_back();
    if (handle != nullptr)
      stack.push_back(handle);
  });
}

CUresult cuCtxPushCurrent_v2(CUcontext handle) {
  return serve(Entry::cuCtxPushCurrent_v2, [&](Call &call) {
    require(handle != nullptr);
    call.driver.contexts.at(handle, CUDA_ERROR_INVALID_CONTEXT);
    Call::context_stack().push_back(handle);
  });
}

CUresult cuCtxPopCurrent_v2(CUcontext *handle) {
  return serve(Entry::cuCtxPopCurrent_v2, [&](Call &) {
    std::vector<CUcontext> &stack = Call::context_stack();
    require(!stack.empty(), CUDA_ERROR_INVALID_CONTEXT);
    if (handle != nullptr)
      *handle = stack.back();
    stack.pop_back();
  });
}

CUresult cuCtxGetDevice(CUdevice *device) {
  return serve(Entry::cuCtxGetDevice, [&](Call &call) {
    // GCC's plugin asks in order to learn that there is none.
    if (Call::context_stack().empty())
      call.result = CUDA_ERROR_INVALID_CONTEXT;
    else
      out(device) = call.any_context()->device;
  });
}

CUresult cuCtxGetId(CUcontext handle, unsigned long long *id) {
  return serve(Entry::cuCtxGetId, [&](Call &call) {
    const std::shared_ptr<Context> context =
        handle != nullptr ? call.driver.contexts.at(handle, CUDA_ERROR_INVALID_CONTEXT)
                          : call.any_context();
    require(!context->destroyed, CUDA_ERROR_CONTEXT_IS_DESTROYED);
    out(id) = context->id;
  });
}

CUresult cuCtxSynchronize() {
  return serve(Entry::cuCtxSynchronize, [&](Call &call) {
    const std::shared_ptr<Context> context = call.any_context();
    call.wait(*context, context->all_work());
  });
}

CUresult cuCtxGetLimit(std::size_t *value, CUenum limit) {
  return serve(Entry::cuCtxGetLimit, [&](Call &call) {
    require_known_limit(limit);
    out(value) = call.context()->limit(limit);
  });
}

CUresult cuCtxSetLimit(CUenum limit, std::size_t value) {
  return serve(Entry::cuCtxSetLimit, [&](Call &call) {
    require_known_limit(limit);
    if (limit == CU_LIMIT_STACK_SIZE)
      call.driver.resize_stacks(*call.context(), value);
    else
      require(call.context()->set_limit(limit, value));
  });
}

CUresult cuCtxEnablePeerAccess(CUcontext peer, unsigned flags) {
  return serve(Entry::cuCtxEnablePeerAccess, [&](Call &call) {
    const std::shared_ptr<Context> &other =
        call.driver.contexts.at(peer, CUDA_ERROR_INVALID_CONTEXT);
    const std::shared_ptr<Context> context = call.context();
    require(!other->destroyed && other != context, CUDA_ERROR_INVALID_CONTEXT);
    require(flags == 0);
    require(call.driver.can_be_peers(context->device, other->device),
            CUDA_ERROR_PEER_ACCESS_UNSUPPORTED);
    require(context->peers.insert(other->id).second, CUDA_ERROR_PEER_ACCESS_ALREADY_ENABLED);
  });
}

} // namespace gangway::simulator::cuda

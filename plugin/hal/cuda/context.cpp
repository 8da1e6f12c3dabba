#include "plugin/hal/cuda/context.hpp"

namespace gangway::cuda {
namespace {

/// What this thread had current when we last left it, which saves two driver calls for each copy
/// and launch. Asking for the current context's id is an
/// error on a thread that has none, and errors show in the vendor's tools.
thread_local CUcontext left_current = nullptr;

} // namespace

Result<Context> Context::open(const Library &library, CUdevice device, StockRuntime stock) {
  Context context(library, device, stock);
  CUcontext current = nullptr;
  if (stock == StockRuntime::libgomp)
    GANGWAY_TRY(library.cuCtxGetCurrent(&current));
  const bool has_own = current != nullptr && context.is_thread_on_this_gpu();
  // Only a retained primary context has a handle to compare with, and starting one takes memory.
  const bool may_be_primary = !has_own || GANGWAY_TRY(context.is_primary_active());
  if (may_be_primary)
    GANGWAY_TRY(library.cuDevicePrimaryCtxRetain(&context.handle_, device));
  if (has_own && current != context.handle_) {
    if (may_be_primary)
      GANGWAY_TRY(context.close());
    context.handle_ = current;
    context.is_primary_ = false;
  }
  if (library.cuCtxGetId.is_bound())
    if (Result<> asked = library.cuCtxGetId(context.handle_, &context.id_.emplace()); !asked) {
      // The first failure is the one to report.
      std::ignore = context.close();
      return std::unexpected(std::move(asked.error()));
    }
  return context;
}

Result<> Context::close() const {
  return is_primary_ ? library_.cuDevicePrimaryCtxRelease_v2(device_) : Result<>{};
}

/// False too if the thread's context has been destroyed.
bool Context::is_thread_on_this_gpu() const {
  CUdevice device = 0;
  return library_.cuCtxGetDevice(&device) && device == device_;
}

Result<bool> Context::is_primary_active() const {
  unsigned flags = 0;
  int is_active = 0;
  GANGWAY_TRY(library_.cuDevicePrimaryCtxGetState(device_, &flags, &is_active));
  return is_active != 0;
}

Result<> Context::check_not_reset() const {
  bool is_same = true;
  if (id_) {
    unsigned long long id = 0;
    GANGWAY_TRY(library_.cuCtxGetId(handle_, &id));
    is_same = id == *id_;
  } else if (is_primary_) {
    is_same = GANGWAY_TRY(is_primary_active());
  }
  if (is_same)
    return {};
  return std::unexpected(
      Failure::from_code(Vendor::cuda, CUDA_ERROR_CONTEXT_IS_DESTROYED, "a check of the context"));
}

bool Context::is_reset() const {
  const Result<> sound = check_not_reset();
  return !sound && sound.error().cause == Cause::context_destroyed;
}

Result<bool> Context::switch_to(Attachment attachment) const {
  // A reset takes pinned memory away too, so it must be known before any of that is touched.
  GANGWAY_TRY(check_not_reset());
  CUcontext current = nullptr;
  GANGWAY_TRY(library_.cuCtxGetCurrent(&current));
  if (current == handle_) {
    left_current = handle_;
    return false;
  }
  left_current = nullptr;
  bool keeps_current = attachment == Attachment::temporary;
  // GCC's plugin would work in another context of this GPU, after its blocking streams.
  if (!keeps_current && current != nullptr && stock_ == StockRuntime::libgomp &&
      is_thread_on_this_gpu()) {
    GANGWAY_TRY(library_.cuStreamSynchronize(nullptr));
    keeps_current = true;
  }
  if (keeps_current) {
    GANGWAY_TRY(library_.cuCtxPushCurrent_v2(handle_));
    return true;
  }
  GANGWAY_TRY(library_.cuCtxSetCurrent(handle_));
  left_current = handle_;
  return false;
}

Result<bool> Context::attach(Attachment attachment) const {
  // One call tells both that the context is current, and that it has not been reset.
  if (unsigned long long id = 0;
      left_current == handle_ && id_ && library_.cuCtxGetId(nullptr, &id) && id == *id_)
    return false;
  return switch_to(attachment);
}

Result<> Context::detach() const {
  CUcontext popped = nullptr;
  return library_.cuCtxPopCurrent_v2(&popped);
}

} // namespace gangway::cuda

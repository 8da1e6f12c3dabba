#include "simulator/cuda/call.hpp"

#include <pthread.h>

#include <cstdlib>

namespace gangway::simulator::cuda {
namespace {

#define GANGWAY_NAME(name, parameters) std::string_view(#name),
constexpr std::array entry_names{GANGWAY_SIMULATOR_CUDA_FUNCTIONS(GANGWAY_NAME)};
#undef GANGWAY_NAME

constexpr DriverApi api{Vendor::cuda, entry_names, entry_names.size(), CUDA_ERROR_OUT_OF_MEMORY,
                        CUDA_ERROR_UNKNOWN};

Driver &the_driver() {
  static Driver &driver = *new Driver(api);
  return driver;
}

bool needs_no_start(Entry entry) {
  return entry == Entry::cuGetErrorName || entry == Entry::cuGetErrorString ||
         entry == Entry::cuDriverGetVersion;
}

/// An injected code that a GPU would keep returning is kept here too.
CUresult inject(Call &call, CUresult code) {
  const Code *known = find_code(Vendor::cuda, code);
  if (known != nullptr && known->cause == Cause::kernel_fault && !Call::context_stack().empty())
    call.driver.contexts.at(Call::context_stack().back())->fail(code);
  return code;
}

} // namespace

void watch_process() {
  pthread_atfork(nullptr, nullptr, [] { the_driver().forked = true; });
  std::atexit([] { the_driver().exiting = true; });
}

CUresult serve(Entry entry, CallBody<Call> body) noexcept {
  const auto run = [&](std::string_view name, std::optional<int> injected) -> CUresult {
    Driver &driver = the_driver();
    if (driver.forked && !needs_no_start(entry)) {
      note_clean_up_in_child(name);
      return CUDA_ERROR_NOT_INITIALIZED;
    }
    if (!needs_no_start(entry) && (driver.exiting || driver.scheduler.in_callback()))
      return driver.exiting ? CUDA_ERROR_DEINITIALIZED : CUDA_ERROR_NOT_PERMITTED;
    if (entry == Entry::cuInit && !driver.bad_setting.empty()) {
      note(driver.bad_setting);
      return CUDA_ERROR_INVALID_VALUE;
    }
    // In a child, the lock may belong to a thread that the child does not have.
    Call call(driver, !driver.forked);
    if (injected && !driver.forked)
      return inject(call, *injected);
    if (!driver.initialized && entry != Entry::cuInit && !needs_no_start(entry))
      return CUDA_ERROR_NOT_INITIALIZED;
    body(call);
    return call.result;
  };
  return serve_call(api, static_cast<std::size_t>(entry), run);
}

std::vector<CUcontext> &Call::context_stack() {
  // Exit handlers call the driver after this thread's own objects have been destroyed, so the stack
  // is freed through a key, whose destructor runs only when a thread ends before the process.
  static const pthread_key_t key = [] {
    pthread_key_t created{};
    pthread_key_create(&created,
                       [](void *stack) { delete static_cast<std::vector<CUcontext> *>(stack); });
    return created;
  }();
  if (pthread_getspecific(key) == nullptr)
    pthread_setspecific(key, new std::vector<CUcontext>);
  return *static_cast<std::vector<CUcontext> *>(pthread_getspecific(key));
}

std::shared_ptr<Context> Call::any_context() {
  require(!context_stack().empty(), CUDA_ERROR_INVALID_CONTEXT);
  std::shared_ptr<Context> current = driver.contexts.at(context_stack().back());
  require(!current->destroyed, CUDA_ERROR_CONTEXT_IS_DESTROYED);
  return current;
}

std::shared_ptr<Context> Call::context() {
  std::shared_ptr<Context> current = any_context();
  require(current->error() == CUDA_SUCCESS, current->error());
  return current;
}

Stream Call::stream(CUstream handle) {
  if (reinterpret_cast<std::size_t>(handle) > per_thread_stream_handle) {
    // A reset destroys the streams too, and the context says so more clearly.
    if (!context_stack().empty())
      any_context();
    return driver.streams.at(handle);
  }
  const std::shared_ptr<Context> current = any_context();
  return {current, reinterpret_cast<std::size_t>(handle) == per_thread_stream_handle
                       ? current->this_threads_queue()
                       : current->legacy_queue()};
}

Stream Call::healthy_stream(CUstream handle) {
  Stream found = stream(handle);
  require(found.context->error() == CUDA_SUCCESS, found.context->error());
  return found;
}

void Call::count_as_wait() {
  if (!std::exchange(counted_, true))
    driver.counts.count_wait();
}

void Call::wait_quietly(Context &context, const std::vector<Ticket> &work) {
  count_as_wait();
  lock.unlock();
  driver.scheduler.wait(work);
  context.runtime.flush_output();
  lock.lock();
}

void Call::wait(Context &context, const std::vector<Ticket> &work) {
  wait_quietly(context, work);
  require(context.error() == CUDA_SUCCESS, context.error());
}

void Call::poll(Context &context, const std::vector<Ticket> &work) {
  count_as_wait();
  for (const Ticket &ticket : work)
    if (!driver.scheduler.query(ticket))
      result = CUDA_ERROR_NOT_READY;
  require(context.error() == CUDA_SUCCESS, context.error());
}

} // namespace gangway::simulator::cuda

gangway::simulator::DriverState &gangway::simulator::this_driver() { return cuda::the_driver(); }

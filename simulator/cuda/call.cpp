#include "simulator/cuda/call.hpp"

#include "simulator/engine/fault_plan.hpp"
#include "simulator/engine/note.hpp"

#include <pthread.h>

#include <cstdlib>

namespace gangway::simulator::cuda {
namespace {

#define GANGWAY_NAME(name, parameters) std::string_view(#name),
constexpr std::array entry_names{GANGWAY_SIMULATOR_CUDA_FUNCTIONS(GANGWAY_NAME)};
#undef GANGWAY_NAME

std::atomic<bool> forked;
std::atomic<bool> exiting;

struct Process {
  Driver driver;
  CallCounts counts{entry_names, driver.settings.call_counts_path};
  FaultPlan faults;
  std::string complaint;
};
std::atomic<const Process *> started_process;

Process &process() {
  static Process &instance = []() -> Process & {
    const auto settings = Settings::from_environment();
    auto *created = new Process{Driver(settings.value_or(Settings{}))};
    const auto faults =
        FaultPlan::parse(created->driver.settings.faults, Vendor::cuda, entry_names);
    if (!settings)
      created->complaint = settings.error();
    else if (!faults)
      created->complaint = "GANGWAY_SIM_FAULT: " + faults.error();
    else
      created->faults = *faults;
    started_process = created;
    return *created;
  }();
  return instance;
}

[[gnu::destructor]] void write_call_counts() {
  const Process *state = started_process;
  if (state != nullptr && !forked)
    state->counts.write();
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
  pthread_atfork(nullptr, nullptr, [] { forked = true; });
  std::atexit([] { exiting = true; });
}

CUresult serve_erased(Entry entry, void (*run)(const void *, Call &), const void *body) noexcept
    try {
  const auto index = static_cast<std::size_t>(entry);
  Process &state = process();
  const std::uint64_t occurrence = state.counts.count(index);
  if (forked) {
    // The lock may belong to a thread that the child does not have.
    if (!needs_no_start(entry)) {
      note_clean_up_in_child(entry_names.at(index));
      return CUDA_ERROR_NOT_INITIALIZED;
    }
    Driver unlocked{Settings{}};
    Call call(unlocked);
    run(body, call);
    return call.result;
  }
  if (!needs_no_start(entry) && (exiting || Scheduler::in_callback()))
    return exiting ? CUDA_ERROR_DEINITIALIZED : CUDA_ERROR_NOT_PERMITTED;
  if (entry == Entry::cuInit && !state.complaint.empty()) {
    note(state.complaint);
    return CUDA_ERROR_INVALID_VALUE;
  }

  Call call(state.driver);
  if (const std::optional<int> code = state.faults.code_for(index, occurrence))
    return inject(call, *code);
  if (!state.driver.initialized && entry != Entry::cuInit && !needs_no_start(entry))
    return CUDA_ERROR_NOT_INITIALIZED;
  run(body, call);
  return call.result;
} catch (const Refusal &refusal) {
  return refusal.code;
} catch (const std::bad_alloc &) {
  return CUDA_ERROR_OUT_OF_MEMORY;
} catch (const std::exception &error) {
  note(error.what());
  return CUDA_ERROR_UNKNOWN;
}

Call::~Call() {
  if (lock_.owns_lock())
    lock_.unlock();
  driver.scheduler.start_new_work();
}

CallCounts &Call::counts() { return process().counts; }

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

void Call::count_as_wait() {
  if (!std::exchange(counted_, true))
    process().counts.count_wait();
}

void Call::wait_quietly(Context &context, const std::vector<Ticket> &work) {
  count_as_wait();
  lock_.unlock();
  driver.scheduler.wait(work);
  context.flush_output();
  lock_.lock();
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

gangway::simulator::Checks &gangway::simulator::checks_of_this_driver() {
  return cuda::process().driver.checks;
}

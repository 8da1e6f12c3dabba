/// What every exported function goes through: counting, injected faults, the state of the process,
/// the driver's lock, and the turning of exceptions into codes.
#pragma once

#include "simulator/cuda/driver.hpp"
#include "simulator/engine/call_counts.hpp"

namespace gangway::simulator::cuda {

#define GANGWAY_DECLARE(name, parameters)                                                          \
  extern "C" [[gnu::visibility("default")]] CUresult name parameters;
GANGWAY_SIMULATOR_CUDA_FUNCTIONS(GANGWAY_DECLARE)
#undef GANGWAY_DECLARE

#define GANGWAY_ENUMERATE(name, parameters) name,
enum class Entry { GANGWAY_SIMULATOR_CUDA_FUNCTIONS(GANGWAY_ENUMERATE) };
#undef GANGWAY_ENUMERATE

/// One call in progress, holding the driver's lock. Its functions throw Refusal.
class Call {
public:
  explicit Call(Driver &state) : driver(state), lock_(state.mutex) {}
  Call(const Call &) = delete;
  Call &operator=(const Call &) = delete;
  ~Call();

  Driver &driver;
  /// For an answer that is not worth an exception.
  CUresult result = CUDA_SUCCESS;

  static CallCounts &counts();
  /// This thread's stack of contexts.
  static std::vector<CUcontext> &context_stack();
  /// The current context, which may have failed.
  std::shared_ptr<Context> any_context();
  /// The current context, which must not have failed.
  std::shared_ptr<Context> context();
  /// Null names the current context's legacy stream.
  Stream stream(CUstream handle);

  /// Waits without the lock. It does not report the context's error.
  void wait_quietly(Context &context, const std::vector<Ticket> &work);
  void wait(Context &context, const std::vector<Ticket> &work);
  /// Sets the result to NOT_READY if any of the work is unfinished.
  void poll(Context &context, const std::vector<Ticket> &work);
  /// Counts this call among those at which a real driver may keep the host waiting.
  void count_as_wait();

private:
  std::unique_lock<std::mutex> lock_;
  bool counted_ = false;
};

CUresult serve_erased(Entry entry, void (*run)(const void *body, Call &call),
                      const void *body) noexcept;

template <class Body>
CUresult serve(Entry entry, const Body &body) noexcept {
  return serve_erased(
      entry, [](const void *erased, Call &call) { (*static_cast<const Body *>(erased))(call); },
      &body);
}

/// Where a call puts a result.
template <class T>
T &out(T *pointer) {
  require(pointer != nullptr);
  return *pointer;
}

/// From now on a forked child, and whatever runs later at exit, finds the driver gone.
void watch_process();

} // namespace gangway::simulator::cuda

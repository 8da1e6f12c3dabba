/// The way into every exported function of the software CUDA driver.
#pragma once

#include "simulator/cuda/driver.hpp"

namespace gangway::simulator::cuda {

#define GANGWAY_DECLARE(name, parameters)                                                          \
  extern "C" [[gnu::visibility("default")]] CUresult name parameters;
GANGWAY_SIMULATOR_CUDA_FUNCTIONS(GANGWAY_DECLARE)
#undef GANGWAY_DECLARE

#define GANGWAY_ENUMERATE(name, parameters) name,
enum class Entry { GANGWAY_SIMULATOR_CUDA_FUNCTIONS(GANGWAY_ENUMERATE) };
#undef GANGWAY_ENUMERATE

/// One CUDA call in progress, on its caller's stack. Its functions throw Refusal.
class Call : public DriverCall<Driver, CUresult> {
public:
  using DriverCall::DriverCall;

  /// This thread's stack of contexts.
  static std::vector<CUcontext> &context_stack();
  /// The current context, which may have failed.
  std::shared_ptr<Context> any_context();
  /// The current context, which must not have failed.
  std::shared_ptr<Context> context();
  /// Null names the current context's legacy stream.
  Stream stream(CUstream handle);
  /// A stream whose context has not failed.
  Stream healthy_stream(CUstream handle);

  /// Waits without the lock. It does not report the context's error.
  void wait_quietly(Context &context, const std::vector<Ticket> &work);
  void wait(Context &context, const std::vector<Ticket> &work);
  /// Sets the result to NOT_READY if any of the work is unfinished.
  void poll(Context &context, const std::vector<Ticket> &work);
  /// Counts this call among those at which a real driver may keep the host waiting.
  void count_as_wait();

private:
  bool counted_ = false;
};

CUresult serve(Entry entry, CallBody<Call> body) noexcept;

/// Where a call puts a result.
template <class T>
T &out(T *pointer) {
  require(pointer != nullptr);
  return *pointer;
}

/// From now on a forked child, and whatever runs later at exit, finds the driver gone.
void watch_process();

} // namespace gangway::simulator::cuda

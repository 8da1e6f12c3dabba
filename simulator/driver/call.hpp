/// What every exported function of either driver goes through: counting, injected faults, the
/// driver's lock, checked handles, and the turning of exceptions into codes.
#pragma once

#include "simulator/driver/driver_state.hpp"
#include "simulator/engine/note.hpp"

#include <utility>

namespace gangway::simulator {

/// Thrown inside a driver's call, which then returns the code.
struct Refusal {
  int code;
};

/// A Refusal whose code alone would not tell the user what is wrong, so the reason is printed.
struct ExplainedRefusal {
  int code;
  std::string reason;
};

inline std::uintptr_t next_handle_number() {
  static std::uintptr_t last = 0x1000;
  return last += 16;
}

/// The live objects of one kind, oldest first. A handle is a number that is never used again, not a
/// pointer, so a stale or made-up one is refused with `invalid` and not followed. Guarded by the
/// driver's lock.
template <class Handle, class Object, int invalid>
class Handles {
public:
  Handle add(Object object) {
    return objects_.emplace(reinterpret_cast<Handle>(next_handle_number()), std::move(object))
        .first->first;
  }
  Object &at(Handle handle, int refusal = invalid) {
    const auto found = objects_.find(handle);
    if (found == objects_.end())
      throw Refusal{refusal};
    return found->second;
  }
  bool contains(Handle handle) const { return objects_.contains(handle); }
  void remove(Handle handle) { objects_.erase(handle); }
  void remove_if(auto condition) {
    std::erase_if(objects_, [&](const auto &entry) { return condition(entry.second); });
  }
  auto begin() const { return objects_.begin(); }
  auto end() const { return objects_.end(); }

private:
  std::map<Handle, Object> objects_;
};

/// Reports a forked child's call if it gives something up, since callers seldom
/// look at its code, and a real driver might take it from the parent.
inline void note_clean_up_in_child(std::string_view call) {
  const std::string name = formats::lower_case(call);
  for (const char *word :
       {"free", "destroy", "release_v2", "reset", "unload", "unregister", "unlock", "shut_down"})
    if (name.contains(word))
      return note("a forked child called " + std::string(call) + " on its parent's driver");
}

/// One call in progress, which holds the driver's lock. It lives on the calling thread's stack.
template <class Driver, class Status>
class DriverCall {
public:
  explicit DriverCall(Driver &state, bool locks = true)
      : driver(state),
        lock(locks ? std::unique_lock(state.mutex) : std::unique_lock<std::mutex>()) {}
  DriverCall(const DriverCall &) = delete;
  DriverCall &operator=(const DriverCall &) = delete;
  ~DriverCall() {
    if (lock.owns_lock())
      lock.unlock();
    if (!driver.forked)
      driver.scheduler.start_new_work();
  }

  Driver &driver;
  std::unique_lock<std::mutex> lock;
  /// What the call returns unless it throws.
  Status result{};
};

/// Refers to the lambda that does a call's work, for as long as the call lasts.
template <class Call>
class CallBody {
public:
  template <class Code>
  CallBody(const Code &code)
      : code_(&code),
        run_([](const void *erased, Call &call) { (*static_cast<const Code *>(erased))(call); }) {}
  void operator()(Call &call) const { run_(code_, call); }

private:
  const void *code_;
  void (*run_)(const void *code, Call &call);
};

/// Counts a call, and returns the status that `run` returns or throws. `run` gets the call's name,
/// and the code that `--fault` has chosen for it, if any.
template <class Run>
int serve_call(const DriverApi &api, std::size_t entry, const Run &run) noexcept try {
  return run(api.calls[entry], this_driver().count(entry));
} catch (const Refusal &refusal) {
  return refusal.code;
} catch (const ExplainedRefusal &refusal) {
  note(std::string(api.calls[entry]) + ": " + refusal.reason);
  return refusal.code;
} catch (const std::bad_alloc &) {
  return api.out_of_memory;
} catch (const std::exception &error) {
  note(error.what());
  return api.unknown_error;
}

} // namespace gangway::simulator

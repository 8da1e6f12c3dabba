#include "plugin/gcc/call_stack.hpp"

#include <unwind.h>

#include <algorithm>
#include <array>
#include <utility>

namespace gangway::gcc {
namespace {

std::uintptr_t number(const void *address) { return reinterpret_cast<std::uintptr_t>(address); }

const void *function_around(const void *return_address) {
  return _Unwind_FindEnclosingFunction(const_cast<void *>(return_address));
}

template <class Condition>
bool any_frame(Condition condition) {
  struct Search {
    Condition condition;
    bool found;
  } search{condition, false};
  _Unwind_Backtrace(
      [](_Unwind_Context *frame, void *data) {
        auto &state = *static_cast<Search *>(data);
        state.found = state.condition(frame);
        return state.found ? _URC_END_OF_STACK : _URC_NO_REASON;
      },
      &search);
  return search.found;
}

/// One way in which libgomp gets from the earlier call's function down to the present call.
struct Path {
  const void *earlier_return = nullptr;
  const void *present_return = nullptr;
  std::uintptr_t depth = 0;
  /// What lies where the earlier call's return address was: that of the function's call now.
  const void *pending_return = nullptr;

  bool operator==(const Path &) const = default;
};

/// Unwinding costs more than the rest of a region, so the paths that it has proved are kept.
thread_local constinit std::array<Path, 4> proved;

[[gnu::noinline]] bool prove(Caller earlier, const Path &path) {
  const std::uintptr_t function = number(function_around(earlier.return_address));
  // For a frame that has made a call, the unwinder's "CFA" is its stack pointer at that call.
  if (!any_frame([&](_Unwind_Context *frame) {
        return _Unwind_GetCFA(frame) == number(earlier.stack) &&
               _Unwind_GetRegionStart(frame) == function;
      }))
    return false;
  std::shift_right(proved.begin(), proved.end(), 1);
  proved.front() = path;
  return true;
}

} // namespace

bool is_called_by(Caller caller, const void *function) {
  return function != nullptr && function_around(caller.return_address) == function;
}

const void *find_caller_of(const void *function) {
  bool is_next = false;
  std::uintptr_t caller = 0;
  any_frame([&](_Unwind_Context *frame) {
    if (std::exchange(is_next, _Unwind_GetRegionStart(frame) == number(function)))
      caller = _Unwind_GetIP(frame);
    return caller != 0;
  });
  return reinterpret_cast<const void *>(caller);
}

bool is_within_same_construct(Caller earlier, Caller present) {
  if (number(present.stack) > number(earlier.stack))
    return false;
  const Path path{earlier.return_address, present.return_address,
                  number(earlier.stack) - number(present.stack),
                  static_cast<const void *const *>(earlier.stack)[-1]};
  return std::ranges::find(proved, path) != proved.end() || prove(earlier, path);
}

} // namespace gangway::gcc

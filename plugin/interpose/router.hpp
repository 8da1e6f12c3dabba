/// Finds the definitions that a program's calls would reach without the interposer.
#pragma once

#include "plugin/interpose/call.hpp"

#include <array>
#include <span>

/// Defines `name` at a symbol version. `binding` is "@@", or "@" to hide it from `dlsym`.
#define GANGWAY_INTERPOSE(symbol, name, binding, version)                                          \
  asm(".symver interposed_" #symbol ", " #name binding version);                                   \
  extern "C" [[gnu::visibility("default")]] Word interposed_##symbol

namespace gangway::interpose {

/// The way to one loaded runtime, which it keeps loaded. Never freed.
struct Route {
  static constexpr std::size_t most_functions = 128;

  /// The address of the runtime's marker.
  const void *runtime;
  void *handle;
  /// The runtime's definitions, by the function's index. Null for one that it lacks.
  std::array<void *, most_functions> next;
  /// libgangway.so's own record of this runtime.
  std::atomic<void *> record;
};

/// The routes to one kind of runtime. A process has several if libraries that were opened with
/// RTLD_LOCAL have brought their own. Thread-safe; it has no lock, since a caller may hold the
/// loader's, and it needs no constructor.
class Router {
public:
  /// `marker` is a name that only such a runtime exports, and that no profiler wraps. Its callers
  /// are known by `version`, or with null by each function's own. `adjust` sees each new route.
  constexpr Router(std::span<const Function> functions, const char *marker,
                   const char *version = nullptr, void (*adjust)(Route &) = nullptr)
      : functions_(functions), marker_(marker), version_(version), adjust_(adjust) {}

  /// Null if there is no such runtime for that caller.
  Route *route(std::size_t function, const void *caller) {
    Route *const route = only_route_.load(std::memory_order_acquire);
    return route != nullptr ? route : route_by_caller(function, caller);
  }
  /// The route's definition, or without a route that of any other library. Null if there is none.
  void *next(const Route *route, std::size_t function, const void *caller) const;
  /// Call when an object comes or goes: another may get its addresses.
  void forget_callers();

private:
  Route *route_by_caller(std::size_t function, const void *caller);
  /// These give a route's number, which is its index plus 1, or 0 for none.
  std::size_t find(const void *runtime) const;
  std::size_t add(const void *runtime);

  std::span<const Function> functions_;
  const char *marker_;
  const char *version_;
  void (*adjust_)(Route &);
  /// Set if the first runtime was in the global scope, where every caller finds it.
  std::atomic<Route *> only_route_{};
  std::array<std::atomic<Route *>, 16> routes_{};
  /// Each entry is the address of a caller's page, plus its route's number.
  std::array<std::atomic<std::uintptr_t>, 256> callers_{};
};

/// Loads libgangway.so. Null if the process already has another release's, which lacks that name.
void *libgangway_function(const char *name);
/// Prints an error, and ends the process as the loader does for a missing symbol.
[[noreturn]] void fail(const char *subject, const char *cause, const char *cure);
/// Ends the process for a call that no library takes.
[[noreturn]] void fail_to_find(const Function &function);

} // namespace gangway::interpose

/// How Gangway finds libomp, and what it asks of it about tasks. Thread-safe.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>

namespace gangway::llvm {

/// The compiler's record of a construct's place in the source.
struct SourceLocation {
  std::int32_t reserved[4];
  const char *text;
};

/// Null if no library has it. It takes the loader's lock, and leaves no error for `dlerror`.
void *find_in_libomp(const char *name);

/// libomp's record of one item of a `depend` clause.
struct Dependence {
  std::intptr_t address;
  std::size_t size;
  std::uint8_t kind;
};

/// Waits for the tasks on which an `interop` construct depends.
void wait_for_dependences(int count, Dependence *list);

/// The program's `omp_depend_t` objects.
struct DependObjects {
  int count;
  const Dependence *const *objects;
};

/// Makes the work a target task with these dependences, as a `nowait` construct is. In a forked
/// child and during the exit, it waits for them and does the work itself.
void start_target_task(DependObjects dependences, std::function<void()> work);

/// Waits for the `nowait` constructs that this thread has begun outside any parallel region, as
/// libomp itself does only after the drivers have shut down.
void await_initial_tasks();

int threads_in_team();
/// While the handle holds anything, libomp keeps the task unfinished, and polls. Null if it can't.
void **handle_of_present_task();

} // namespace gangway::llvm

#include "plugin/llvm/libomp/libomp.hpp"

#include "plugin/os/forks.hpp"
#include "plugin/process/fatal.hpp"
#include "plugin/process/shutdown.hpp"
#include "plugin/status/explain.hpp"

#include <dlfcn.h>
#include <memory>
#include <sys/single_threaded.h>
#include <vector>

namespace gangway::llvm {
namespace {

constexpr SourceLocation nowhere{{}, ";unknown;unknown;0;0;;"};

/// The one that the program's own calls reach, which may be another runtime's with libomp's ABI.
void *find_task_function(const char *name) {
  void *symbol = dlsym(RTLD_DEFAULT, name);
  return symbol != nullptr ? symbol : find_in_libomp(name);
}

template <class Function>
Function *from_libomp(const char *name) {
  void *symbol = find_task_function(name);
  if (symbol == nullptr)
    fatal_exit(ExitMode::abort,
               explain("a task can't be managed",
                       Failure::found(Cause::defect, std::string("no library defines ") + name,
                                      "link the program with LLVM's libomp")));
  return reinterpret_cast<Function *>(symbol);
}

int this_thread() {
  static auto *const number = from_libomp<int(const SourceLocation *)>("__kmpc_global_thread_num");
  return number(&nowhere);
}

/// libomp's record of a task, and what follows it where a compiler puts the private variables.
struct Task {
  void *libomps_own[5];
  /// libomp drops a task, and so leaks this, only on cancellation.
  std::function<void()> *work;
};

int run_task(int, Task *task) {
  const std::unique_ptr<std::function<void()>> work(task->work);
  (*work)();
  return 0;
}

} // namespace

void *find_in_libomp(const char *name) {
  // A library that was opened with RTLD_LOCAL keeps its libomp out of the global scope, and libgomp
  // may be in that, with the same names. The first name is Debian's; the second is LLVM's own,
  // which ROCm and conda-forge keep.
  void *symbol = nullptr;
  for (const char *const file : {"libomp.so.5", "libomp.so"})
    if (void *library = symbol == nullptr ? dlopen(file, RTLD_LAZY | RTLD_NOLOAD) : nullptr)
      symbol = dlsym(library, name);
  if (symbol == nullptr)
    symbol = dlsym(RTLD_DEFAULT, name);
  dlerror();
  return symbol;
}

void wait_for_dependences(int count, Dependence *list) {
  if (count <= 0 || list == nullptr)
    return;
  static auto *const wait =
      from_libomp<void(const SourceLocation *, int, int, Dependence *, int, Dependence *)>(
          "__kmpc_omp_wait_deps");
  wait(&nowhere, this_thread(), count, list, 0, nullptr);
}

void start_target_task(DependObjects dependences, std::function<void()> work) {
  const auto [count, objects] = dependences;
  // A copy, because libomp edits the list. The record before an object's first holds their number.
  std::vector<Dependence> list;
  for (int index = 0; objects != nullptr && index < count; ++index)
    list.insert(list.end(), objects[index], objects[index] + objects[index][-1].address);
  const auto length = static_cast<int>(list.size());
  // libomp's helper threads are not forked along, and the exit keeps other threads from a device.
  if (is_forked_child() || shutdown::has_begun()) {
    wait_for_dependences(length, list.data());
    work();
    return;
  }
  static auto *const make =
      from_libomp<Task *(const SourceLocation *, int, int, std::size_t, std::size_t,
                         int (*)(int, Task *), std::int64_t)>("__kmpc_omp_target_task_alloc");
  static auto *const start =
      from_libomp<int(const SourceLocation *, int, Task *, int, Dependence *, int, Dependence *)>(
          "__kmpc_omp_task_with_deps");
  constexpr int no_flags = 0;
  constexpr std::int64_t default_device = -1;
  const int thread = this_thread();
  Task *const task = make(&nowhere, thread, no_flags, sizeof(Task), 0, run_task, default_device);
  task->work = new std::function(std::move(work));
  start(&nowhere, thread, task, length, list.data(), 0, nullptr);
}

void await_initial_tasks() {
  // Such constructs run on helper threads.
  if (__libc_single_threaded != 0 || find_task_function("__kmpc_omp_taskwait") == nullptr)
    return;
  // libgomp may be in the process too, and has no such names.
  if (from_libomp<int(const SourceLocation *)>("__kmpc_in_parallel")(&nowhere) == 0)
    from_libomp<int(const SourceLocation *, int)>("__kmpc_omp_taskwait")(&nowhere, this_thread());
}

int threads_in_team() {
  static auto *const count = from_libomp<int(const SourceLocation *)>("__kmpc_bound_num_threads");
  return count(&nowhere);
}

void **handle_of_present_task() {
  static auto *const can_poll = from_libomp<bool(int)>("__kmpc_omp_has_task_team");
  static auto *const handle = from_libomp<void **(int)>("__kmpc_omp_get_target_async_handle_ptr");
  return can_poll(this_thread()) ? handle(this_thread()) : nullptr;
}

} // namespace gangway::llvm

#include "plugin/llvm/kernel_abi/registry.hpp"

#include "plugin/llvm/kernel_abi/messages.hpp"
#include "plugin/process/fatal.hpp"
#include "plugin/runtime/requirements.hpp"

#include <fmt/format.h>
#include <pthread.h>

namespace gangway::llvm {

Registry &registry() {
  static Registry *const instance = [] {
    // A child unregisters its libraries when it ends.
    const auto unlock = [] { registry().mutex.unlock(); };
    pthread_atfork([] { registry().mutex.lock(); }, unlock, unlock);
    return std::make_unique<Registry>().release();
  }();
  return *instance;
}

void register_requirements(std::int64_t flags) {
  if (flags == 0)
    return;
  constexpr std::int64_t must_agree =
      reverse_offload_clause | unified_address_clause | shared_memory_clause;
  const std::int64_t before = registry().clauses.fetch_or(flags);
  if (const std::int64_t differing = (before ^ flags) & must_agree; before != 0 && differing != 0) {
    print_inconsistency(requirement_names(as_requirements(differing & -differing)));
    fatal_exit(
        ExitMode::abort,
        explain("the program's parts have different requirements",
                Failure::found(Cause::unmet_requirement,
                               fmt::format("only some of them require {}",
                                           requirement_names(as_requirements(differing))),
                               "give every file with device constructs the same `omp requires`")));
  }
}

bool requires_shared_memory() {
  return (registry().clauses.load(std::memory_order_relaxed) & shared_memory_clause) != 0;
}

void register_library(const void *descriptor) {
  auto library = std::make_shared<const Library>(Library::read(descriptor));
  for (const std::int64_t flags : library->requirements)
    register_requirements(flags);
  const std::scoped_lock lock(registry().mutex);
  registry().libraries.push_back(std::move(library));
  ++registry().change;
}

bool has_library_from_20_or_later() {
  const std::scoped_lock lock(registry().mutex);
  return std::ranges::any_of(registry().libraries,
                             [](const auto &library) { return library->is_from_20_or_later; });
}

} // namespace gangway::llvm

#pragma once

#include "plugin/llvm/kernel_abi/library.hpp"

#include <atomic>
#include <mutex>

namespace gangway::llvm {

using Libraries = std::vector<std::shared_ptr<const Library>>;

/// The libraries that have registered images, and their `omp requires` clauses. One for the
/// process; never destroyed, since exit handlers unregister libraries. The functions are
/// thread-safe.
struct Registry {
  /// Guards the libraries. It is taken inside `dlopen`, so nothing blocks under it.
  std::mutex mutex;
  Libraries libraries;
  std::atomic<std::int64_t> clauses{0};
  /// Grows when a library is registered.
  std::atomic<std::uint64_t> change{1};

  std::pair<Libraries, std::uint64_t> snapshot() {
    const std::scoped_lock lock(mutex);
    return {libraries, change};
  }
};
Registry &registry();

/// Takes the compiler's descriptor. It starts no driver, since it runs in a constructor.
void register_library(const void *descriptor);
/// LLVM's bits for `omp requires`.
void register_requirements(std::int64_t flags);
bool requires_shared_memory();
/// Whether a registered library was built by LLVM 20 or later. It takes a lock.
bool has_library_from_20_or_later();

} // namespace gangway::llvm

/// Waits, through libomp, for the tasks that a routine or an `interop` construct depends on.
#pragma once

#include <cstddef>
#include <cstdint>

namespace gangway::llvm {

/// libomp's record of one item of a `depend` clause.
struct Dependence {
  std::intptr_t address;
  std::size_t size;
  std::uint8_t kind;
};

void wait_for_dependences(int count, Dependence *list);
/// Each is an `omp_depend_t`.
void wait_for_depend_objects(int count, const Dependence *const *objects);

} // namespace gangway::llvm

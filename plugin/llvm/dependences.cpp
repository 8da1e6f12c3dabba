#include "plugin/llvm/dependences.hpp"

#include "plugin/core/report.hpp"
#include "plugin/llvm/devices.hpp"
#include "plugin/llvm/items.hpp"

#include <dlfcn.h>

namespace gangway::llvm {
namespace {

template <class Function>
Function *from_libomp(const char *name) {
  void *symbol = dlsym(RTLD_DEFAULT, name);
  // A library that was opened with RTLD_LOCAL keeps its libomp to itself.
  if (symbol == nullptr)
    if (void *library = dlopen("libomp.so.5", RTLD_LAZY | RTLD_NOLOAD))
      symbol = dlsym(library, name);
  if (symbol == nullptr)
    abort_with(explain("a dependence can't be waited for",
                       Failure::found(Cause::defect, std::string("no library defines ") + name,
                                      "link the program with LLVM's libomp")));
  return reinterpret_cast<Function *>(symbol);
}

} // namespace

void wait_for_dependences(int count, Dependence *list) {
  if (count <= 0 || list == nullptr)
    return;
  static auto *const this_thread =
      from_libomp<int(const SourceLocation *)>("__kmpc_global_thread_num");
  static auto *const wait =
      from_libomp<void(const SourceLocation *, int, int, Dependence *, int, Dependence *)>(
          "__kmpc_omp_wait_deps");
  static constexpr SourceLocation nowhere{{}, ";unknown;unknown;0;0;;"};
  wait(&nowhere, this_thread(&nowhere), count, list, 0, nullptr);
}

void wait_for_depend_objects(int count, const Dependence *const *objects) {
  // A copy, because libomp edits the list. The record before an object's first holds their number.
  std::vector<Dependence> list;
  for (int index = 0; objects != nullptr && index < count; ++index)
    list.insert(list.end(), objects[index], objects[index] + objects[index][-1].address);
  wait_for_dependences(static_cast<int>(list.size()), list.data());
}

} // namespace gangway::llvm

#include "plugin/gcc/libgomp.hpp"

#include <dlfcn.h>

namespace gangway::gcc {

Libgomp Libgomp::holding(const void *address) {
  // A static libgomp is part of the executable, which can't be opened by name.
  Dl_info object{};
  void *handle =
      dladdr(address, &object) != 0 ? dlopen(object.dli_fname, RTLD_LAZY | RTLD_NOLOAD) : nullptr;
  // The handle is kept, so that libgomp stays loaded for as long as these pointers do.
  const auto own_symbol = [&](const char *name) -> void * {
    void *symbol = dlsym(handle != nullptr ? handle : RTLD_DEFAULT, name);
    Dl_info owner{};
    return symbol != nullptr && dladdr(symbol, &owner) != 0 && owner.dli_fbase == object.dli_fbase
               ? symbol
               : nullptr;
  };

  Libgomp libgomp;
  for (const char *marker : release_markers) {
    if (own_symbol(marker) == nullptr)
      break;
    ++libgomp.release;
  }
  libgomp.target_ext = reinterpret_cast<TargetFunction>(own_symbol("GOMP_target_ext"));
  libgomp.target_alloc = own_symbol("omp_target_alloc");
  libgomp.in_parallel = reinterpret_cast<int (*)()>(own_symbol("omp_in_parallel"));
  libgomp.nesting_level = reinterpret_cast<int (*)()>(own_symbol("omp_get_level"));
  libgomp.complete_task =
      reinterpret_cast<void (*)(void *)>(own_symbol("GOMP_PLUGIN_target_task_completion"));
  // The program must not find an error from these look-ups.
  dlerror();
  return libgomp;
}

} // namespace gangway::gcc

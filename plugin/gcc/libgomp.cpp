#include "plugin/gcc/libgomp.hpp"

#include <dlfcn.h>

#include <algorithm>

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

  Libgomp libgomp{.own_code = address};
  for (const char *marker : release_markers) {
    if (own_symbol(marker) == nullptr)
      break;
    ++libgomp.release;
  }
  const auto bind = [&]<class Pointer>(Pointer &pointer, const char *name) {
    pointer = reinterpret_cast<Pointer>(own_symbol(name));
  };
  bind(libgomp.target_ext, "GOMP_target_ext");
  std::ranges::transform(entry_names, libgomp.entries.begin(), own_symbol);
  bind(libgomp.default_device, "omp_get_default_device");
  bind(libgomp.register_image, "GOMP_offload_register_ver");
  bind(libgomp.openacc_alloc, "acc_malloc");
  bind(libgomp.debug, "GOMP_PLUGIN_debug");
  bind(libgomp.in_parallel, "omp_in_parallel");
  bind(libgomp.nesting_level, "omp_get_level");
  bind(libgomp.complete_task, "GOMP_PLUGIN_target_task_completion");
  bind(libgomp.run_on_host, "GOMP_PLUGIN_target_rev");
  bind(libgomp.attached_device, "GOMP_PLUGIN_acc_thread");
  bind(libgomp.openacc_thread, "GOMP_PLUGIN_goacc_thread");
  bind(libgomp.default_dimension, "GOMP_PLUGIN_acc_default_dim");
  bind(libgomp.send_event, "GOMP_PLUGIN_goacc_profiling_dispatch");
  // The program must not find an error from these look-ups.
  dlerror();
  return libgomp;
}

} // namespace gangway::gcc

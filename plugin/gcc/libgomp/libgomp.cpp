#include "plugin/gcc/libgomp/libgomp.hpp"

#include "plugin/image/loaded_objects.hpp"

#include <dlfcn.h>

#include <algorithm>
#include <array>

namespace gangway::gcc {
namespace {

/// A program that is not static has the C library among the objects that it was started with.
bool is_static_program() {
  void *const program = dlopen(nullptr, RTLD_LAZY);
  return program == nullptr || dlsym(program, "malloc") == nullptr;
}

} // namespace

int Libgomp::release_of(const std::function<bool(const char *)> &exports,
                        bool has_newer_interface) {
  // What each release from `oldest_release` on was the first to export.
  constexpr std::array markers{"omp_fulfill_event",      "GOMP_teams4",
                               "GOMP_PLUGIN_target_rev", "GOMP_target_map_indirect_ptr",
                               "GOMP_interop",           "omp_target_memset"};
  static_assert(markers.size() == newest_release - oldest_release + 1);
  if (has_newer_interface)
    return newest_release + 1;
  // A libgomp that is linked into a program may export nothing. Only 11 and 12 accept the version
  // that it is then told, and any other says that it does not.
  if (!exports("GOMP_target_ext"))
    return 12;
  const auto known = std::ranges::find_if_not(markers, exports) - markers.begin();
  return oldest_release - 1 + static_cast<int>(known);
}

Libgomp Libgomp::holding(const void *address) {
  if (is_static_program())
    return {.is_in_static_program = true, .own_code = address};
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

  Libgomp libgomp{.release =
                      release_of([&](const char *name) { return own_symbol(name) != nullptr; },
                                 image::object_contains(address, newer_interface)),
                  .device_copy_selects_gpu = own_symbol("acc_memcpy_device") != nullptr,
                  .own_code = address};
  const auto bind = [&]<class Pointer>(Pointer &pointer, const char *name) {
    pointer = reinterpret_cast<Pointer>(own_symbol(name));
  };
  bind(libgomp.target_ext, "GOMP_target_ext");
  bind(libgomp.count_devices, "omp_get_num_devices");
  bind(libgomp.is_present, "omp_target_is_present");
  bind(libgomp.default_device, "omp_get_default_device");
  bind(libgomp.debug, "GOMP_PLUGIN_debug");
  bind(libgomp.in_parallel, "omp_in_parallel");
  bind(libgomp.nesting_level, "omp_get_level");
  bind(libgomp.count_places, "omp_get_num_places");
  bind(libgomp.count_cores_of_place, "omp_get_place_num_procs");
  bind(libgomp.list_cores_of_place, "omp_get_place_proc_ids");
  bind(libgomp.start_task, "GOMP_task");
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

std::vector<int> Libgomp::cores_of_places() const {
  std::vector<int> cores;
  if (count_places == nullptr || count_cores_of_place == nullptr || list_cores_of_place == nullptr)
    return cores;
  for (int place = 0; place < count_places(); ++place) {
    const std::size_t known = cores.size();
    cores.resize(known + count_cores_of_place(place));
    list_cores_of_place(place, cores.data() + known);
  }
  return cores;
}

} // namespace gangway::gcc

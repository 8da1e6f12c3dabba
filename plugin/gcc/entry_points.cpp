// The functions that libgomp 11 to 16 look up in a plugin for OpenMP. Compiled once for each
// target.
#include "plugin/gcc/entry_points.hpp"

using namespace gangway::gcc;

namespace {

constexpr unsigned supports_openmp = 4;
constexpr unsigned supports_openacc = 8;

void run_in_background(int device, void *region, void *variables, void **arguments,
                       void *task) noexcept {
  face().run_in_background(device, region, variables, arguments, task);
}

} // namespace

/// libgomp runs `nowait` regions as ordinary ones if its `dlsym` finds nothing.
extern "C" decltype(&run_in_background) gangway_choose_async_run() noexcept {
  return face().can_run_in_background() ? run_in_background : nullptr;
}

// A macro, because it must be evaluated in the exported function itself.
#define GANGWAY_CALLER {__builtin_return_address(0), __builtin_dwarf_cfa()}

#pragma GCC visibility push(default)
extern "C" {

unsigned GOMP_OFFLOAD_version() noexcept { return face().version(GANGWAY_CALLER); }

const char *GOMP_OFFLOAD_get_name() noexcept { return target == Target::nvptx ? "nvptx" : "gcn"; }

unsigned GOMP_OFFLOAD_get_caps() noexcept { return supports_openmp | supports_openacc; }

int GOMP_OFFLOAD_get_type() noexcept { return static_cast<int>(target); }

int GOMP_OFFLOAD_get_num_devices(unsigned requirements) noexcept {
  return face().count_devices(requirements);
}

bool GOMP_OFFLOAD_init_device(int device) noexcept { return face().open(device); }

bool GOMP_OFFLOAD_fini_device(int device) noexcept { return face().close(device); }

int GOMP_OFFLOAD_load_image(int device, unsigned version, const void *image, AddressPair **table,
                            std::uint64_t **callers,
                            const std::uint64_t *indirect_functions) noexcept {
  return face().load(device, version, image, table, callers, indirect_functions);
}

bool GOMP_OFFLOAD_unload_image(int device, unsigned, const void *image) noexcept {
  return face().unload(device, image);
}

void *GOMP_OFFLOAD_alloc(int device, std::size_t bytes) noexcept {
  return face().allocate(device, bytes, GANGWAY_CALLER);
}

bool GOMP_OFFLOAD_free(int device, void *pointer) noexcept {
  return face().release(device, pointer);
}

bool GOMP_OFFLOAD_host2dev(int device, void *to, const void *from, std::size_t bytes) noexcept {
  return face().upload(device, to, from, bytes);
}

bool GOMP_OFFLOAD_dev2host(int device, void *to, const void *from, std::size_t bytes) noexcept {
  return face().download(device, to, from, bytes, GANGWAY_CALLER);
}

bool GOMP_OFFLOAD_dev2dev(int device, void *to, const void *from, std::size_t bytes) noexcept {
  return face().copy(device, to, from, bytes);
}

bool GOMP_OFFLOAD_memset(int device, void *to, int value, std::size_t bytes) noexcept {
  return face().fill(device, to, value, bytes);
}

// Never false: libgomp would run the host version on stale data, and then copy over its results.
bool GOMP_OFFLOAD_can_run(void *region) noexcept {
  face().begin_region(region, GANGWAY_CALLER);
  return true;
}

void GOMP_OFFLOAD_run(int, void *region, void *variables, void **arguments) noexcept {
  face().run(region, variables, arguments, GANGWAY_CALLER);
}

[[gnu::ifunc("gangway_choose_async_run")]] void GOMP_OFFLOAD_async_run(int device, void *region,
                                                                       void *variables,
                                                                       void **arguments,
                                                                       void *task) noexcept;

} // extern "C"
#pragma GCC visibility pop

// Defines all of libomptarget, so that libgangway.so can choose between Gangway's and the
// compiler's own, whichever of them the loader has found. Each function ends in a jump, and so a
// runtime still sees the program's return address.
#include "plugin/interpose/router.hpp"

#include <dlfcn.h>

#include <string_view>

namespace gangway::interpose {
namespace {

constexpr Function functions[] = {
#define FUNCTION(name, binding, version, words) {#name, version, words},
#include "libomptarget_functions.def"
// These follow, as in `Index`.
#include "libomp_functions.def"
#undef FUNCTION
};
static_assert(std::size(functions) <= Route::most_functions);

enum Index : std::size_t {
#define FUNCTION(name, ...) llvm_##name##_index,
#include "libomptarget_functions.def"
#undef FUNCTION
#define FUNCTION(name, ...) libomp_##name##_index,
#include "libomp_functions.def"
#undef FUNCTION
};

void let_gangway_choose(Route &route) {
  const auto choose = reinterpret_cast<decltype(&gangway_private_choose_omptarget_1)>(
      libgangway_function("gangway_private_choose_omptarget_1"));
  if (void *const chosen = choose != nullptr ? choose(route.runtime) : nullptr)
    for (std::size_t index = 0; index < std::size(functions); ++index)
      if (void *const definition = dlsym(chosen, functions[index].name))
        route.next[index] = definition;
}

constinit Router router(functions, "__tgt_mapper_num_components", "VERS1.0", let_gangway_choose);

Word nothing() { return 0; }

/// libomp looks some names up, and calls those that it finds, as does a program with a weak
/// reference. Without libomptarget these give what libomp would then have done itself: it takes
/// host memory, and asks libgomp for the count.
void *stand_in_for(Index index) {
  const std::string_view name = functions[index].name;
  if (index == llvm___tgt_register_lib_index)
    fail_to_find(functions[index]);
  if (name.starts_with("llvm_omp_target_alloc_"))
    return reinterpret_cast<void *>(std::malloc);
  if (name.starts_with("llvm_omp_target_free_"))
    return reinterpret_cast<void *>(std::free);
  void *count = nullptr;
  if (Dl_info libgomp; index == llvm___tgt_get_num_devices_index &&
                       dladdr(dlsym(RTLD_NEXT, "GOMP_PLUGIN_fatal"), &libgomp) != 0)
    count = dlsym(dlopen(libgomp.dli_fname, RTLD_LAZY | RTLD_NOLOAD), "omp_get_num_devices");
  dlerror();
  return count != nullptr ? count : reinterpret_cast<void *>(nothing);
}

void *destination(Index index, const void *caller) {
  if (index == llvm___tgt_register_lib_index || index == llvm___tgt_unregister_lib_index)
    router.forget_callers();
  void *const next = router.next(router.route(index, caller), index, caller);
  return next != nullptr ? next : stand_in_for(index);
}

} // namespace

#define WORDS_6(TYPE) TYPE a, TYPE b, TYPE c, TYPE d, TYPE e, TYPE f
#define WORDS_7(TYPE) WORDS_6(TYPE), TYPE g
#define WORDS_9(TYPE) WORDS_7(TYPE), TYPE h, TYPE i
#define WORDS_10(TYPE) WORDS_9(TYPE), TYPE j
#define WORDS_11(TYPE) WORDS_10(TYPE), TYPE k
#define WORDS_12(TYPE) WORDS_11(TYPE), TYPE l
#define WORDS_13(TYPE) WORDS_12(TYPE), TYPE m

#define DEFINE(symbol, name, binding, version, WORDS)                                              \
  GANGWAY_INTERPOSE(symbol, name, binding, version)(WORDS(Word)) {                                 \
    void *const next = destination(symbol##_index, __builtin_return_address(0));                   \
    return reinterpret_cast<Word (*)(WORDS(Word))>(next)(WORDS());                                 \
  }

#define FUNCTION(name, binding, version, n) DEFINE(llvm_##name, name, binding, version, WORDS_##n)
#include "libomptarget_functions.def"
#undef FUNCTION
#define FUNCTION(name, binding, version, n) DEFINE(libomp_##name, name, binding, version, WORDS_##n)
#include "libomp_functions.def"

} // namespace gangway::interpose

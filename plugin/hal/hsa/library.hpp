/// The part of the HSA runtime that the plugin uses. All of it is in ROCm 5.2, and none of it is
/// deprecated. The signatures come from the headers; nothing is linked.
#pragma once

#include "plugin/hal/device_pointer.hpp"
#include "plugin/os/vendor_library.hpp"

// The headers leave this mark empty. With it, the compiler warns of a deprecated function below.
#define HSA_DEPRECATED __attribute__((deprecated))
#include <hsa/hsa.h>
#include <hsa/hsa_ext_amd.h>

#include <vector>

namespace gangway::hsa {

// clang-format off
#define GANGWAY_HSA_FUNCTIONS(X) \
  X(hsa_init) X(hsa_system_get_info) X(hsa_iterate_agents) X(hsa_agent_get_info) \
  X(hsa_agent_iterate_isas) X(hsa_isa_get_info_alt) \
  X(hsa_amd_agent_iterate_memory_pools) X(hsa_amd_memory_pool_get_info) \
  X(hsa_amd_memory_pool_allocate) X(hsa_amd_memory_pool_free) X(hsa_amd_agents_allow_access) \
  X(hsa_amd_agent_memory_pool_get_info) X(hsa_amd_pointer_info) \
  X(hsa_amd_memory_lock) X(hsa_amd_memory_unlock) \
  X(hsa_memory_copy) X(hsa_amd_memory_async_copy) X(hsa_amd_memory_async_copy_rect) \
  X(hsa_amd_memory_fill) \
  X(hsa_code_object_reader_create_from_memory) X(hsa_code_object_reader_destroy) \
  X(hsa_executable_create_alt) X(hsa_executable_load_agent_code_object) X(hsa_executable_freeze) \
  X(hsa_executable_get_symbol_by_name) X(hsa_executable_symbol_get_info) X(hsa_executable_destroy) \
  X(hsa_queue_create) X(hsa_queue_destroy) X(hsa_queue_add_write_index_relaxed) \
  X(hsa_queue_load_read_index_scacquire) \
  X(hsa_signal_create) X(hsa_signal_destroy) X(hsa_signal_silent_store_relaxed) \
  X(hsa_signal_store_screlease) X(hsa_signal_load_relaxed) X(hsa_signal_wait_scacquire) \
  X(hsa_amd_profiling_set_profiler_enabled) X(hsa_amd_profiling_async_copy_enable) \
  X(hsa_amd_profiling_get_dispatch_time) X(hsa_amd_profiling_get_async_copy_time) \
  X(hsa_amd_register_system_event_handler)
// clang-format on

/// Newer than ROCm 5.2's headers.
inline constexpr int agent_info_memory_available = 0xa015;
inline constexpr int agent_info_timestamp_frequency = 0xa016;
inline constexpr int agent_info_nearest_cpu = 0xa113;
inline constexpr int agent_info_memory_properties = 0xa114;
inline constexpr int hardware_exception_event = 1;

template <class Signature>
using Function = VendorFunction<Vendor::hsa, hsa_status_t, Signature>;

/// libhsa-runtime64.so.1, opened with dlopen and never closed. Immutable once open.
struct Library {
  Result<> open();

  /// The file that the loader chose; empty if it found none.
  std::string path;
  Labeller labeller;
// NOLINTNEXTLINE(bugprone-macro-parentheses): the argument is a member's name
#define GANGWAY_HSA_MEMBER(name) Function<decltype(::name)> name{#name};
  GANGWAY_HSA_FUNCTIONS(GANGWAY_HSA_MEMBER)
#undef GANGWAY_HSA_MEMBER
};

/// True late in an exit, when the runtime's static destructors may have run.
bool may_have_lost_statics();

inline void *native_pointer(DevicePointer pointer) {
  return reinterpret_cast<void *>(address_of(pointer));
}

/// The value that a `get_info` function gives for these arguments.
template <class Value, class Signature, class... Arguments>
Result<Value> ask(const Function<Signature> &get_info, Arguments... arguments) {
  Value value{};
  GANGWAY_TRY(get_info(arguments..., &value));
  return value;
}

/// Collects the items that an `iterate` function visits.
template <class Item, class Signature, class... Arguments>
Result<std::vector<Item>> list(const Function<Signature> &iterate, Arguments... arguments) {
  std::vector<Item> items;
  const auto collect = [](Item item, void *data) noexcept {
    try {
      static_cast<std::vector<Item> *>(data)->push_back(item);
    } catch (const std::bad_alloc &) {
      return HSA_STATUS_ERROR;
    }
    return HSA_STATUS_SUCCESS;
  };
  GANGWAY_TRY(iterate(arguments..., collect, &items));
  return items;
}

} // namespace gangway::hsa

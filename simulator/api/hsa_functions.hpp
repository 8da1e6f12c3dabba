/// The names that the software HSA driver exports. Their signatures are those of HSA's headers.
#pragma once

// clang-format off

/// The functions that return a status, and so can be made to fail.
#define GANGWAY_SIMULATOR_HSA_STATUS_FUNCTIONS(X) \
  X(hsa_init) X(hsa_shut_down) X(hsa_status_string) X(hsa_system_get_info) \
  X(hsa_amd_register_system_event_handler) \
  X(hsa_iterate_agents) X(hsa_agent_get_info) X(hsa_agent_iterate_isas) X(hsa_isa_get_info_alt) \
  X(hsa_agent_iterate_regions) X(hsa_region_get_info) X(hsa_amd_agent_iterate_memory_pools) \
  X(hsa_amd_memory_pool_get_info) X(hsa_amd_agent_memory_pool_get_info) \
  X(hsa_memory_allocate) X(hsa_memory_free) X(hsa_memory_assign_agent) \
  X(hsa_amd_memory_pool_allocate) X(hsa_amd_memory_pool_free) X(hsa_amd_agents_allow_access) \
  X(hsa_amd_memory_lock) X(hsa_amd_memory_unlock) X(hsa_amd_pointer_info) \
  X(hsa_amd_svm_attributes_set) X(hsa_amd_svm_attributes_get) \
  X(hsa_memory_copy) X(hsa_amd_memory_fill) X(hsa_amd_memory_async_copy) \
  X(hsa_amd_memory_async_copy_rect) \
  X(hsa_amd_profiling_set_profiler_enabled) X(hsa_amd_profiling_async_copy_enable) \
  X(hsa_amd_profiling_get_dispatch_time) X(hsa_amd_profiling_get_async_copy_time) \
  X(hsa_signal_create) X(hsa_amd_signal_create) X(hsa_signal_destroy) \
  X(hsa_amd_signal_async_handler) X(hsa_queue_create) X(hsa_queue_destroy) \
  X(hsa_code_object_deserialize) X(hsa_code_object_destroy) \
  X(hsa_code_object_reader_create_from_memory) X(hsa_code_object_reader_destroy) \
  X(hsa_executable_create) X(hsa_executable_create_alt) X(hsa_executable_destroy) \
  X(hsa_executable_load_code_object) X(hsa_executable_load_agent_code_object) \
  X(hsa_executable_global_variable_define) X(hsa_executable_freeze) X(hsa_executable_validate) \
  X(hsa_executable_get_symbol) X(hsa_executable_get_symbol_by_name) \
  X(hsa_executable_iterate_symbols) X(hsa_executable_iterate_agent_symbols) \
  X(hsa_executable_symbol_get_info)

/// What `--fault` may name: those, and the running of a queued kernel or copy.
#define GANGWAY_SIMULATOR_HSA_FALLIBLE(X) \
  GANGWAY_SIMULATOR_HSA_STATUS_FUNCTIONS(X) X(hsa_queued_kernel) X(hsa_queued_copy)

/// Each memory order of an atomic operation, under its present and its deprecated name.
#define GANGWAY_HSA_LOAD_ORDERS(X, stem) X(stem##_relaxed) X(stem##_scacquire) X(stem##_acquire)
#define GANGWAY_HSA_STORE_ORDERS(X, stem) X(stem##_relaxed) X(stem##_screlease) X(stem##_release)
#define GANGWAY_HSA_ALL_ORDERS(X, stem) \
  GANGWAY_HSA_LOAD_ORDERS(X, stem) X(stem##_screlease) X(stem##_release) \
  X(stem##_scacq_screl) X(stem##_acq_rel)

#define GANGWAY_SIMULATOR_HSA_ATOMIC_FUNCTIONS(X) \
  GANGWAY_HSA_LOAD_ORDERS(X, hsa_signal_load) GANGWAY_HSA_LOAD_ORDERS(X, hsa_signal_wait) \
  GANGWAY_HSA_STORE_ORDERS(X, hsa_signal_store) \
  X(hsa_signal_silent_store_relaxed) X(hsa_signal_silent_store_screlease) \
  GANGWAY_HSA_ALL_ORDERS(X, hsa_signal_exchange) GANGWAY_HSA_ALL_ORDERS(X, hsa_signal_cas) \
  GANGWAY_HSA_ALL_ORDERS(X, hsa_signal_add) GANGWAY_HSA_ALL_ORDERS(X, hsa_signal_subtract) \
  GANGWAY_HSA_ALL_ORDERS(X, hsa_signal_and) GANGWAY_HSA_ALL_ORDERS(X, hsa_signal_or) \
  GANGWAY_HSA_ALL_ORDERS(X, hsa_signal_xor) \
  GANGWAY_HSA_LOAD_ORDERS(X, hsa_queue_load_read_index) \
  GANGWAY_HSA_LOAD_ORDERS(X, hsa_queue_load_write_index) \
  GANGWAY_HSA_STORE_ORDERS(X, hsa_queue_store_write_index) \
  GANGWAY_HSA_ALL_ORDERS(X, hsa_queue_add_write_index) \
  GANGWAY_HSA_ALL_ORDERS(X, hsa_queue_cas_write_index)

#define GANGWAY_SIMULATOR_HSA_FUNCTIONS(X) \
  GANGWAY_SIMULATOR_HSA_STATUS_FUNCTIONS(X) GANGWAY_SIMULATOR_HSA_ATOMIC_FUNCTIONS(X)

// clang-format on

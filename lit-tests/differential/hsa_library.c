// The foreign library on HSA: asynchronous copies, each after the thread's last, with own signals.
#include "driver_calls.h"
#include "library.h"

#include <hsa/hsa.h>
#include <hsa/hsa_ext_amd.h>
#include <pthread.h>
#include <stdlib.h>

#define FUNCTION(name) ((__typeof__(&(name)))function_in("libhsa-runtime64.so.1", #name))
#define CALL(name, ...) require(#name, FUNCTION(name)(__VA_ARGS__))

enum { most_signals = 256, agent_info_memory_available = 0xA015 };

static hsa_agent_t cpu, gpus[most_devices];
static unsigned gpu_count;
static hsa_amd_memory_pool_t host_pool;
static _Thread_local hsa_signal_t signals[most_signals];
static _Thread_local unsigned signal_count;

static hsa_status_t note_agent(hsa_agent_t agent, void *unused) {
  (void)unused;
  hsa_device_type_t type;
  CALL(hsa_agent_get_info, agent, HSA_AGENT_INFO_DEVICE, &type);
  if (type == HSA_DEVICE_TYPE_CPU)
    cpu = agent;
  else if (gpu_count < most_devices)
    gpus[gpu_count++] = agent;
  return HSA_STATUS_SUCCESS;
}

static hsa_status_t note_pool(hsa_amd_memory_pool_t pool, void *unused) {
  (void)unused;
  uint32_t flags = 0;
  CALL(hsa_amd_memory_pool_get_info, pool, HSA_AMD_MEMORY_POOL_INFO_GLOBAL_FLAGS, &flags);
  if (!host_pool.handle && (flags & HSA_AMD_MEMORY_POOL_GLOBAL_FLAG_FINE_GRAINED))
    host_pool = pool;
  return HSA_STATUS_SUCCESS;
}

static void start_driver(void) {
  require("hsa_init", FUNCTION(hsa_init)());
  CALL(hsa_iterate_agents, note_agent, NULL);
  CALL(hsa_amd_agent_iterate_memory_pools, cpu, note_pool, NULL);
}

static void start_once(void) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, start_driver);
}

void *library_allocate_host(size_t bytes) {
  start_once();
  void *memory = NULL;
  CALL(hsa_amd_memory_pool_allocate, host_pool, bytes, 0, &memory);
  CALL(hsa_amd_agents_allow_access, gpu_count, gpus, NULL, memory);
  return memory;
}

void library_free_host(void *memory) { CALL(hsa_amd_memory_pool_free, memory); }

void library_copy(int device, enum stream stream, enum direction direction, void *to,
                  const void *from, size_t bytes) {
  (void)stream;
  if (signal_count == most_signals)
    library_wait();
  hsa_signal_t *done = &signals[signal_count++];
  const unsigned earlier = done != signals;
  CALL(hsa_signal_create, 1, 0, NULL, done);
  CALL(hsa_amd_memory_async_copy, to, direction == to_host ? cpu : gpus[device], from,
       direction == to_host ? gpus[device] : cpu, bytes, earlier, earlier ? done - 1 : NULL, *done);
}

void library_wait(void) {
  // The last comes first, since its copy needs the signals before it.
  while (signal_count > 0) {
    const hsa_signal_t signal = signals[--signal_count];
    hsa_signal_value_t value = 1;
    while (value > 0)
      value = FUNCTION(hsa_signal_wait_scacquire)(signal, HSA_SIGNAL_CONDITION_LT, 1, UINT64_MAX,
                                                  HSA_WAIT_STATE_BLOCKED);
    require("a copy's signal", value);
    CALL(hsa_signal_destroy, signal);
  }
}

size_t library_free_bytes(int device) {
  start_once();
  uint64_t bytes = 0;
  CALL(hsa_agent_get_info, gpus[device], (hsa_agent_info_t)agent_info_memory_available, &bytes);
  return bytes;
}

// What the system, its agents and their instruction sets are.
#include "simulator/hsa/call.hpp"

#include <unistd.h>

namespace gangway::simulator::hsa {
namespace {

constexpr std::size_t name_bytes = 64;
constexpr std::array<std::uint16_t, 3> max_workgroup{1024, 1024, 1024};
constexpr hsa_dim3_t max_grid{UINT32_MAX, UINT32_MAX, UINT32_MAX};
using Extensions = std::array<std::uint8_t, 128>;

void describe_system(const Driver &driver, int attribute, Answer answer) {
  switch (attribute) {
  case HSA_SYSTEM_INFO_VERSION_MAJOR:
  case HSA_SYSTEM_INFO_VERSION_MINOR: return answer.put<std::uint16_t>(1);
  case HSA_SYSTEM_INFO_TIMESTAMP:
    return answer.put<std::uint64_t>(
        std::chrono::nanoseconds(Scheduler::Clock::now().time_since_epoch()).count());
  case HSA_SYSTEM_INFO_TIMESTAMP_FREQUENCY: return answer.put<std::uint64_t>(ticks_per_second);
  case HSA_SYSTEM_INFO_SIGNAL_MAX_WAIT: return answer.put<std::uint64_t>(UINT64_MAX);
  case HSA_SYSTEM_INFO_ENDIANNESS: return answer.put<int>(HSA_ENDIANNESS_LITTLE);
  case HSA_SYSTEM_INFO_MACHINE_MODEL: return answer.put<int>(HSA_MACHINE_MODEL_LARGE);
  case HSA_SYSTEM_INFO_EXTENSIONS: return answer.put<Extensions>({});
  case HSA_AMD_SYSTEM_INFO_BUILD_VERSION: return answer.put<const char *>("Gangway");
  case HSA_AMD_SYSTEM_INFO_SVM_SUPPORTED: return answer.put<bool>(true);
  case HSA_AMD_SYSTEM_INFO_SVM_ACCESSIBLE_BY_DEFAULT:
    return answer.put<bool>(driver.xnack || driver.gpus.empty());
  case system_info_xnack_enabled: return answer.put<bool>(driver.xnack);
  default: throw Refusal{HSA_STATUS_ERROR_INVALID_ARGUMENT};
  }
}

std::string product_name(const Agent &agent) {
  return agent.is_gpu() ? "Gangway software device (" + std::string(agent.processor->name) + ")"
                        : "Gangway software host";
}

/// The attributes that are 32-bit numbers, and 0 for the CPU.
std::uint32_t number_of_gpu(const Agent &agent, int attribute) {
  switch (attribute) {
  case HSA_AGENT_INFO_FEATURE: return HSA_AGENT_FEATURE_KERNEL_DISPATCH;
  case HSA_AGENT_INFO_DEVICE: return HSA_DEVICE_TYPE_GPU;
  case HSA_AGENT_INFO_WAVEFRONT_SIZE: return agent.is_gpu() ? agent.processor->wave_size : 0;
  case HSA_AGENT_INFO_WORKGROUP_MAX_SIZE: return max_workgroup_size;
  case HSA_AGENT_INFO_GRID_MAX_SIZE: return UINT32_MAX;
  case HSA_AGENT_INFO_QUEUES_MAX: return 128;
  case HSA_AGENT_INFO_QUEUE_MIN_SIZE: return min_queue_size;
  case HSA_AGENT_INFO_QUEUE_MAX_SIZE: return max_queue_size;
  case HSA_AGENT_INFO_NODE:
  case HSA_AMD_AGENT_INFO_DRIVER_NODE_ID: return agent.node;
  case HSA_AMD_AGENT_INFO_BDFID: return agent.node << 8;
  case HSA_AMD_AGENT_INFO_MAX_WAVES_PER_CU: return waves_per_compute_unit;
  case HSA_AMD_AGENT_INFO_NUM_SIMDS_PER_CU: return simds_per_compute_unit;
  case HSA_AMD_AGENT_INFO_NUM_SHADER_ENGINES:
  case HSA_AMD_AGENT_INFO_NUM_SHADER_ARRAYS_PER_SE: return 1;
  case HSA_AMD_AGENT_INFO_CHIP_ID:
  case HSA_AMD_AGENT_INFO_ASIC_REVISION:
  case HSA_AMD_AGENT_INFO_DOMAIN: return 0;
  default: throw Refusal{HSA_STATUS_ERROR_INVALID_ARGUMENT};
  }
}

void describe_agent(const Driver &driver, const Agent &agent, int attribute, Answer answer) {
  const bool gpu = agent.is_gpu();
  switch (attribute) {
  case HSA_AGENT_INFO_NAME:
    return answer.put_text(gpu ? std::string(agent.processor->name) : product_name(agent),
                           name_bytes);
  case HSA_AGENT_INFO_VENDOR_NAME: return answer.put_text(gpu ? "AMD" : "CPU", name_bytes);
  case HSA_AMD_AGENT_INFO_PRODUCT_NAME: return answer.put_text(product_name(agent), name_bytes);
  case HSA_AMD_AGENT_INFO_UUID: return answer.put_text(uuid_of(agent), uuid_of(agent).size() + 1);
  case HSA_AGENT_INFO_VERSION_MAJOR:
  case HSA_AGENT_INFO_VERSION_MINOR: return answer.put<std::uint16_t>(1);
  case HSA_AGENT_INFO_MACHINE_MODEL: return answer.put<int>(HSA_MACHINE_MODEL_LARGE);
  case HSA_AGENT_INFO_PROFILE: return answer.put<int>(gpu ? HSA_PROFILE_BASE : HSA_PROFILE_FULL);
  case HSA_AGENT_INFO_DEFAULT_FLOAT_ROUNDING_MODE:
    return answer.put<int>(HSA_DEFAULT_FLOAT_ROUNDING_MODE_NEAR);
  case HSA_AGENT_INFO_QUEUE_TYPE: return answer.put<int>(HSA_QUEUE_TYPE_MULTI);
  case HSA_AGENT_INFO_WORKGROUP_MAX_DIM:
    return answer.put<decltype(max_workgroup)>(gpu ? max_workgroup : decltype(max_workgroup){});
  case HSA_AGENT_INFO_GRID_MAX_DIM: return answer.put<hsa_dim3_t>(gpu ? max_grid : hsa_dim3_t{});
  case HSA_AGENT_INFO_CACHE_SIZE: return answer.put<std::array<std::uint32_t, 4>>({});
  case HSA_AGENT_INFO_ISA: return answer.put<hsa_isa_t>({gpu ? agent.isas.front() : 0});
  case HSA_AGENT_INFO_EXTENSIONS: return answer.put<Extensions>({});
  case HSA_AMD_AGENT_INFO_CACHELINE_SIZE: return answer.put<std::uint32_t>(64);
  case HSA_AMD_AGENT_INFO_MAX_CLOCK_FREQUENCY: return answer.put<std::uint32_t>(1000);
  case HSA_AMD_AGENT_INFO_COMPUTE_UNIT_COUNT:
    return answer.put<std::uint32_t>(gpu ? compute_units : sysconf(_SC_NPROCESSORS_ONLN));
  case HSA_AMD_AGENT_INFO_COOPERATIVE_QUEUES: return answer.put<bool>(false);
  case HSA_AMD_AGENT_INFO_SVM_DIRECT_HOST_ACCESS: return answer.put<bool>(!gpu);
  case agent_info_memory_available:
    require(gpu);
    return answer.put<std::uint64_t>(driver.bytes_free(agent));
  case agent_info_timestamp_frequency:
    // A GPU's is that of `s_memrealtime`.
    return answer.put<std::uint64_t>(gpu ? 100'000'000 : ticks_per_second);
  case agent_info_nearest_cpu:
    return answer.put<hsa_agent_t>({gpu ? agent.nearest_cpu->handle : 0});
  case agent_info_memory_properties:
    return answer.put<std::uint64_t>(gpu && driver.settings.apu ? 1U << memory_property_is_apu : 0);
  default:
    const std::uint32_t number = number_of_gpu(agent, attribute);
    return answer.put<std::uint32_t>(gpu ? number : 0);
  }
}

void describe_isa(const std::string &name, int attribute, Answer answer) {
  switch (attribute) {
  // Unlike a symbol's name, this one has its terminator counted.
  case HSA_ISA_INFO_NAME_LENGTH: return answer.put<std::uint32_t>(name.size() + 1);
  case HSA_ISA_INFO_NAME: return answer.put_text(name, name.size() + 1);
  case HSA_ISA_INFO_MACHINE_MODELS: return answer.put<std::array<bool, 2>>({false, true});
  case HSA_ISA_INFO_PROFILES: return answer.put<std::array<bool, 2>>({true, false});
  case HSA_ISA_INFO_WORKGROUP_MAX_DIM: return answer.put<decltype(max_workgroup)>(max_workgroup);
  case HSA_ISA_INFO_WORKGROUP_MAX_SIZE: return answer.put<std::uint32_t>(max_workgroup_size);
  case HSA_ISA_INFO_GRID_MAX_DIM: return answer.put<hsa_dim3_t>(max_grid);
  case HSA_ISA_INFO_GRID_MAX_SIZE: return answer.put<std::uint64_t>(UINT64_MAX);
  default: throw Refusal{HSA_STATUS_ERROR_INVALID_ARGUMENT};
  }
}

} // namespace

extern "C" {

hsa_status_t hsa_system_get_info(hsa_system_info_t attribute, void *value) {
  return serve(Entry::hsa_system_get_info,
               [&](Call &call) { describe_system(call.driver, attribute, Answer(value)); });
}

hsa_status_t hsa_iterate_agents(hsa_status_t (*callback)(hsa_agent_t, void *), void *data) {
  return serve(Entry::hsa_iterate_agents, [&](Call &call) {
    require(callback != nullptr);
    std::vector<std::uint64_t> handles;
    for (const auto &[handle, agent] : call.driver.agents)
      handles.push_back(handle);
    call.visit(handles, [&](std::uint64_t handle) { return callback({handle}, data); });
  });
}

hsa_status_t hsa_agent_get_info(hsa_agent_t agent, hsa_agent_info_t attribute, void *value) {
  return serve(Entry::hsa_agent_get_info, [&](Call &call) {
    describe_agent(call.driver, call.agent(agent), attribute, Answer(value));
  });
}

hsa_status_t hsa_agent_iterate_isas(hsa_agent_t agent, hsa_status_t (*callback)(hsa_isa_t, void *),
                                    void *data) {
  return serve(Entry::hsa_agent_iterate_isas, [&](Call &call) {
    require(callback != nullptr);
    call.visit(call.agent(agent).isas,
               [&](std::uint64_t handle) { return callback({handle}, data); });
  });
}

hsa_status_t hsa_isa_get_info_alt(hsa_isa_t isa, hsa_isa_info_t attribute, void *value) {
  return serve(Entry::hsa_isa_get_info_alt, [&](Call &call) {
    describe_isa(call.driver.isas.at(isa.handle), attribute, Answer(value));
  });
}

} // extern "C"
} // namespace gangway::simulator::hsa

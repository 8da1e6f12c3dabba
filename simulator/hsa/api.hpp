/// HSA's interface: ROCr's headers, and the values that came after its release 5.2.
#pragma once

#include "simulator/api/hsa_functions.hpp"

#include <hsa/hsa.h>
#include <hsa/hsa_ext_amd.h>

#include <cstdint>

namespace gangway::simulator::hsa {

inline constexpr int status_out_of_registers = 45;
inline constexpr int system_info_xnack_enabled = 0x206;
inline constexpr int agent_info_memory_available = 0xA015;
inline constexpr int agent_info_timestamp_frequency = 0xA016;
inline constexpr int agent_info_nearest_cpu = 0xA113;
inline constexpr int agent_info_memory_properties = 0xA114;
/// The index of a bit in that attribute's 8 bytes.
inline constexpr int memory_property_is_apu = 1;
inline constexpr int pool_info_location = 17;
inline constexpr int hardware_exception_event = 1;

/// Stands in the place of `hsa_amd_event_t::memory_fault` when a GPU was reset.
struct HardwareException {
  hsa_agent_t agent;
  std::uint32_t reset_type = 1;  ///< "other"
  std::uint32_t reset_cause = 1; ///< a hang
};

inline std::uint64_t address_of(const volatile void *pointer) {
  return reinterpret_cast<std::uint64_t>(pointer);
}

} // namespace gangway::simulator::hsa

// Start-up, the names of errors, and what the devices are.
#include "plugin/status/codes.hpp"
#include "simulator/cuda/call.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <limits>

namespace gangway::simulator::cuda {
namespace {

CUuuid uuid_of(int physical_index) {
  CUuuid uuid{};
  std::memcpy(uuid.bytes, "?Gangway device", sizeof uuid.bytes);
  uuid.bytes[0] = static_cast<char>(physical_index);
  return uuid;
}

std::string uuid_text(int physical_index) {
  std::string text = "GPU";
  int position = 0;
  for (const char byte : uuid_of(physical_index).bytes) {
    const bool starts_group =
        position == 0 || (position >= 4 && position <= 10 && position % 2 == 0);
    text += fmt::format("{}{:02x}", starts_group ? "-" : "", static_cast<unsigned char>(byte));
    ++position;
  }
  return text;
}

struct Visible {
  std::vector<int> indices;
  bool is_mig = false;
};

/// CUDA_VISIBLE_DEVICES lists indices or the starts of UUIDs, and ends at the first bad entry. With
/// `MIG-` for `GPU-`, a device stands for a MIG instance, and a process gets only one of those.
Visible visible_devices(int count) {
  const char *list = std::getenv("CUDA_VISIBLE_DEVICES");
  std::vector<int> visible;
  for (int index = 0; list == nullptr && index < count; ++index)
    visible.push_back(index);
  for (const std::string_view item : formats::split(list != nullptr ? list : "", ',')) {
    const bool is_mig = item.starts_with("MIG-");
    std::vector<int> matches;
    for (int index = 0; index < count; ++index)
      if (item == std::to_string(index) || ((is_mig || item.starts_with("GPU-")) &&
                                            uuid_text(index).substr(3).starts_with(item.substr(3))))
        matches.push_back(index);
    if (matches.size() != 1)
      break;
    if (is_mig)
      return {matches, true};
    require(std::ranges::count(visible, matches[0]) == 0, CUDA_ERROR_INVALID_DEVICE);
    visible.push_back(matches[0]);
  }
  return {visible};
}

int attribute_of(const Driver &driver, const Device &device, CUenum attribute) {
  switch (attribute) {
  case CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK: return max_block_threads;
  case CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X:
  case CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Y:
  case CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Z:
    return static_cast<int>(max_block[attribute - CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X]);
  case CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X:
  case CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Y:
  case CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Z:
    return static_cast<int>(max_grid[attribute - CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X]);
  case CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK: return max_shared_bytes;
  case CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN:
  case CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_MULTIPROCESSOR:
    return ptx::target_for(device.architecture).max_opt_in_shared_bytes;
  case CU_DEVICE_ATTRIBUTE_WARP_SIZE: return 32;
  case CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_BLOCK:
  case CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_MULTIPROCESSOR: return registers_per_multiprocessor;
  case CU_DEVICE_ATTRIBUTE_CLOCK_RATE: return 1'000'000;
  case CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT: return multiprocessors;
  case CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR: return threads_per_multiprocessor;
  case CU_DEVICE_ATTRIBUTE_MAX_BLOCKS_PER_MULTIPROCESSOR: return blocks_per_multiprocessor;
  case CU_DEVICE_ATTRIBUTE_GPU_OVERLAP:
  case CU_DEVICE_ATTRIBUTE_MANAGED_MEMORY:
  case CU_DEVICE_ATTRIBUTE_CONCURRENT_MANAGED_ACCESS:
  case CU_DEVICE_ATTRIBUTE_CAN_MAP_HOST_MEMORY:
  case CU_DEVICE_ATTRIBUTE_CONCURRENT_KERNELS:
  case CU_DEVICE_ATTRIBUTE_UNIFIED_ADDRESSING: return 1;
  case CU_DEVICE_ATTRIBUTE_PCI_BUS_ID: return 0x81 + device.physical_index;
  case CU_DEVICE_ATTRIBUTE_PCI_DEVICE_ID:
  case CU_DEVICE_ATTRIBUTE_PCI_DOMAIN_ID:
  case CU_DEVICE_ATTRIBUTE_INTEGRATED: return 0;
  case CU_DEVICE_ATTRIBUTE_ASYNC_ENGINE_COUNT: return 2;
  case CU_DEVICE_ATTRIBUTE_COMPUTE_MODE: return device.prohibited ? CU_COMPUTEMODE_PROHIBITED : 0;
  case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR: return device.architecture / 10;
  case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR: return device.architecture % 10;
  case CU_DEVICE_ATTRIBUTE_PAGEABLE_MEMORY_ACCESS: return driver.settings.shared_memory ? 1 : 0;
  default: throw Refusal{CUDA_ERROR_INVALID_VALUE};
  }
}

void describe_error(CUresult code, const char **text, const char *Code::*field) {
  const Code *known = find_code(Vendor::cuda, code);
  out(text) = known != nullptr ? known->*field : nullptr;
  require(known != nullptr);
}

} // namespace

CUresult cuInit(unsigned flags) {
  return serve(Entry::cuInit, [&](Call &call) {
    require(flags == 0);
    Driver &driver = call.driver;
    if (driver.initialized)
      return;
    const auto entry_for = [](const auto &list, std::size_t index) {
      return list[std::min(index, list.size() - 1)];
    };
    const Visible visible = visible_devices(driver.settings.devices);
    for (const int index : visible.indices)
      driver.devices.push_back({index, entry_for(driver.settings.architectures.cuda, index),
                                entry_for(driver.settings.prohibited, index), visible.is_mig});
    require(!driver.devices.empty(), CUDA_ERROR_NO_DEVICE);
    if (const char *queues = std::getenv("CUDA_DEVICE_MAX_CONNECTIONS"))
      driver.hardware_queues =
          formats::parse_number(queues, 1, 32).value_or(driver.hardware_queues);
    watch_process();
    driver.initialized = true;
  });
}

CUresult cuDriverGetVersion(int *version) {
  return serve(Entry::cuDriverGetVersion, [&](Call &) { out(version) = 13000; });
}

/// NVIDIA's private interfaces. NVRTC 13 does without them, but crashes if it can't ask.
CUresult cuGetExportTable(const void **table, const CUuuid *) {
  return serve(Entry::cuGetExportTable, [&](Call &call) {
    out(table) = nullptr;
    call.result = CUDA_ERROR_NOT_SUPPORTED;
  });
}

CUresult cuGetErrorName(CUresult code, const char **name) {
  return serve(Entry::cuGetErrorName, [&](Call &) { describe_error(code, name, &Code::name); });
}

CUresult cuGetErrorString(CUresult code, const char **text) {
  return serve(Entry::cuGetErrorString,
               [&](Call &) { describe_error(code, text, &Code::meaning); });
}

CUresult cuDeviceGet(CUdevice *device, int ordinal) {
  return serve(Entry::cuDeviceGet, [&](Call &call) {
    call.driver.device(ordinal);
    out(device) = ordinal;
  });
}

CUresult cuDeviceGetCount(int *count) {
  return serve(Entry::cuDeviceGetCount,
               [&](Call &call) { out(count) = static_cast<int>(call.driver.devices.size()); });
}

CUresult cuDeviceGetName(char *name, int length, CUdevice device) {
  return serve(Entry::cuDeviceGetName, [&](Call &call) {
    require(name != nullptr && length > 0);
    *fmt::format_to_n(name, length - 1, "Gangway software device (sm_{})",
                      call.driver.device(device).architecture)
         .out = '\0';
  });
}

CUresult cuDeviceGetUuid_v2(CUuuid *uuid, CUdevice device) {
  return serve(Entry::cuDeviceGetUuid_v2,
               [&](Call &call) { out(uuid) = uuid_of(call.driver.device(device).physical_index); });
}

/// The first version gives a MIG instance the id of its card, which is the first one here.
extern "C" [[gnu::visibility("default")]] CUresult cuDeviceGetUuid(CUuuid *uuid, CUdevice device) {
  return serve(Entry::cuDeviceGetUuid_v2, [&](Call &call) {
    const Device &state = call.driver.device(device);
    out(uuid) = uuid_of(state.is_mig_instance ? 0 : state.physical_index);
  });
}

CUresult cuDeviceGetAttribute(int *value, CUenum attribute, CUdevice device) {
  return serve(Entry::cuDeviceGetAttribute, [&](Call &call) {
    out(value) = attribute_of(call.driver, call.driver.device(device), attribute);
  });
}

CUresult cuDeviceCanAccessPeer(int *can, CUdevice device, CUdevice peer) {
  return serve(Entry::cuDeviceCanAccessPeer, [&](Call &call) {
    call.driver.device(device);
    call.driver.device(peer);
    out(can) = call.driver.can_be_peers(device, peer) ? 1 : 0;
  });
}

CUresult cuDeviceTotalMem_v2(std::size_t *bytes, CUdevice device) {
  return serve(Entry::cuDeviceTotalMem_v2, [&](Call &call) {
    call.driver.device(device);
    out(bytes) = call.driver.settings.memory;
  });
}

/// LLVM 16 and 18 bind the older name, whose sizes have 32 bits.
extern "C" [[gnu::visibility("default")]] CUresult cuDeviceTotalMem(unsigned *bytes,
                                                                    CUdevice device) {
  return serve(Entry::cuDeviceTotalMem_v2, [&](Call &call) {
    call.driver.device(device);
    out(bytes) = static_cast<unsigned>(
        std::min<std::uint64_t>(call.driver.settings.memory, std::numeric_limits<unsigned>::max()));
  });
}

} // namespace gangway::simulator::cuda

#include "plugin/cuda/driver.hpp"

#include "plugin/cuda/device.hpp"
#include "plugin/cuda/machine.hpp"

#include <fmt/format.h>

#include <cstdlib>

namespace gangway::cuda {

/// The codes of a failed start are vague, so this adds what the machine's files say.
Failure CudaDriver::with_findings(Failure failure) const {
  const Machine machine = inspect_machine();
  if (failure.code && !library_.path.empty())
    failure.detail += fmt::format("the driver library is {}\n", library_.path);
  if (failure.cause == Cause::broken_installation && !machine.module_version.empty())
    failure.detail += fmt::format("the kernel module's version is {}\n", machine.module_version);
  const bool may_be_a_node = failure.cause == Cause::no_device ||
                             failure.cause == Cause::no_access ||
                             failure.code == CUDA_ERROR_UNKNOWN;
  if (may_be_a_node && machine.obstacle && machine.hidden_by.empty()) {
    failure.detail += machine.obstacle->what + '\n';
    // With no library, the device nodes are not the first thing to mend.
    if (!library_.path.empty())
      failure.cure = machine.obstacle->cure;
  }
  if (const char *list = std::getenv("CUDA_VISIBLE_DEVICES");
      list != nullptr && failure.cause == Cause::no_device)
    failure.detail += fmt::format("CUDA_VISIBLE_DEVICES is '{}'\n", list);
  return failure;
}

Result<> CudaDriver::start() {
  Result<> started = library_.open();
  if (started)
    started = library_.cuInit(0);
  if (!started)
    return std::unexpected(with_findings(started.error()));
  return {};
}

Result<int> CudaDriver::count() {
  int count = 0;
  if (const Result<> counted = library_.cuDeviceGetCount(&count); !counted)
    return std::unexpected(with_findings(counted.error()));
  if (count <= 0)
    return std::unexpected(with_findings(Failure::found(
        Cause::no_device, "cuDeviceGetCount counted no device",
        "check CUDA_VISIBLE_DEVICES, and that the job or container was given a GPU")));
  return count;
}

Result<DeviceFacts> CudaDriver::describe(int ordinal) {
  CUdevice device = 0;
  GANGWAY_TRY(library_.cuDeviceGet(&device, ordinal));
  const auto attribute = [&](CUenum which) -> Result<int> {
    int value = 0;
    GANGWAY_TRY(library_.cuDeviceGetAttribute(&value, which, device));
    return value;
  };
  char name[256] = {};
  GANGWAY_TRY(library_.cuDeviceGetName(name, sizeof name - 1, device));
  DeviceFacts facts{.ordinal = ordinal, .name = name};
  GANGWAY_TRY(library_.cuDeviceTotalMem_v2(&facts.memory_bytes, device));
  facts.capability = 10 * GANGWAY_TRY(attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR));
  facts.capability += GANGWAY_TRY(attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR));
  facts.architecture = fmt::format("sm_{}", facts.capability);
  facts.multiprocessors = GANGWAY_TRY(attribute(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT));
  facts.registers_per_multiprocessor =
      GANGWAY_TRY(attribute(CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_MULTIPROCESSOR));
  facts.clock_kilohertz = GANGWAY_TRY(attribute(CU_DEVICE_ATTRIBUTE_CLOCK_RATE));
  facts.unified_addresses = GANGWAY_TRY(attribute(CU_DEVICE_ATTRIBUTE_UNIFIED_ADDRESSING)) != 0;
  facts.reaches_host_memory =
      GANGWAY_TRY(attribute(CU_DEVICE_ATTRIBUTE_PAGEABLE_MEMORY_ACCESS)) != 0;
  facts.prohibited =
      GANGWAY_TRY(attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_MODE)) == CU_COMPUTEMODE_PROHIBITED;
  return facts;
}

Result<std::unique_ptr<Backend>> CudaDriver::open(int ordinal) {
  return open_device(library_, ordinal);
}

bool CudaDriver::gpu_in_machine() const {
  const Machine machine = inspect_machine();
  return machine.has_gpu && machine.hidden_by.empty();
}

} // namespace gangway::cuda

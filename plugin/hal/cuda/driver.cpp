#include "plugin/hal/cuda/driver.hpp"

#include "plugin/hal/cuda/device.hpp"
#include "plugin/hal/cuda/system_probe.hpp"

#include <fmt/core.h>

namespace gangway::cuda {
namespace {

class CudaDriver final : public Driver {
public:
  Vendor vendor() const override { return Vendor::cuda; }
  SystemProbe probe() const override { return probe_system(); }
  const std::string &library_path() const override { return library_.path; }

  Result<> start() override {
    GANGWAY_TRY(library_.open());
    return library_.cuInit(0);
  }

  /// Of several MIG instances the driver shows only the first, so the list names the rank's while
  /// `cuInit` reads it. Whole GPUs all stay visible, for copies between them.
  Result<> start_bound(unsigned local_rank) override {
    const std::vector<std::string> instances = listed_mig_instances();
    return instances.size() < 2 ? start()
                                : start_with_only(instances[local_rank % instances.size()]);
  }

  Result<int> count() override {
    int count = 0;
    GANGWAY_TRY(library_.cuDeviceGetCount(&count));
    if (count <= 0)
      return std::unexpected(Failure::found(
          Cause::no_device, "cuDeviceGetCount counted no device",
          "check CUDA_VISIBLE_DEVICES, and that the job or container was given a GPU"));
    return count;
  }

  Result<DeviceInfo> describe(int ordinal) override {
    CUdevice device = 0;
    GANGWAY_TRY(library_.cuDeviceGet(&device, ordinal));
    const auto attribute = [&](CUenum which) -> Result<int> {
      int value = 0;
      GANGWAY_TRY(library_.cuDeviceGetAttribute(&value, which, device));
      return value;
    };
    char name[256] = {};
    GANGWAY_TRY(library_.cuDeviceGetName(name, sizeof name - 1, device));
    DeviceInfo info{.ordinal = ordinal, .name = name};
    GANGWAY_TRY(library_.cuDeviceTotalMem_v2(&info.memory_bytes, device));
    info.capability = 10 * GANGWAY_TRY(attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR));
    info.capability += GANGWAY_TRY(attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR));
    info.architecture = fmt::format("sm_{}", info.capability);
    const int domain = GANGWAY_TRY(attribute(CU_DEVICE_ATTRIBUTE_PCI_DOMAIN_ID));
    const int bus = GANGWAY_TRY(attribute(CU_DEVICE_ATTRIBUTE_PCI_BUS_ID));
    const int slot = GANGWAY_TRY(attribute(CU_DEVICE_ATTRIBUTE_PCI_DEVICE_ID));
    info.pci_address = pci_address(domain, bus << 8 | slot << 3);
    info.multiprocessors = GANGWAY_TRY(attribute(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT));
    info.registers_per_multiprocessor =
        GANGWAY_TRY(attribute(CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_MULTIPROCESSOR));
    info.clock_kilohertz = GANGWAY_TRY(attribute(CU_DEVICE_ATTRIBUTE_CLOCK_RATE));
    info.unified_addresses = GANGWAY_TRY(attribute(CU_DEVICE_ATTRIBUTE_UNIFIED_ADDRESSING)) != 0;
    info.reaches_host_memory =
        GANGWAY_TRY(attribute(CU_DEVICE_ATTRIBUTE_PAGEABLE_MEMORY_ACCESS)) != 0;
    info.prohibited =
        GANGWAY_TRY(attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_MODE)) == CU_COMPUTEMODE_PROHIBITED;
    return info;
  }

  Result<Identity> identify(int ordinal) override {
    CUdevice device = 0;
    GANGWAY_TRY(library_.cuDeviceGet(&device, ordinal));
    CUuuid id{};
    GANGWAY_TRY(library_.cuDeviceGetUuid(&id, device));
    int version = 0;
    GANGWAY_TRY(library_.cuDriverGetVersion(&version));
    Identity identity{"GPU", fmt::format("CUDA Driver {}.{}", version / 1000, version % 1000 / 10)};
    // As nvidia-smi prints it.
    for (int index = 0; const char byte : id.bytes) {
      const bool starts_group = index == 0 || (index >= 4 && index <= 10 && index % 2 == 0);
      identity.unique_id +=
          fmt::format("{}{:02x}", starts_group ? "-" : "", static_cast<unsigned char>(byte));
      ++index;
    }
    return identity;
  }

  Result<std::unique_ptr<Backend>> open(int ordinal, StockRuntime stock) override {
    return open_device(library_, ordinal, stock);
  }

private:
  Library library_;
};

} // namespace

std::unique_ptr<Driver> make_driver() { return std::make_unique<CudaDriver>(); }

} // namespace gangway::cuda

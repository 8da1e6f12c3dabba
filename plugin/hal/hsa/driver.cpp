#include "plugin/hal/hsa/driver.hpp"

#include "formats/environment.hpp"
#include "plugin/hal/hsa/device.hpp"
#include "plugin/hal/hsa/pools.hpp"
#include "plugin/hal/hsa/system_probe.hpp"

#include <algorithm>

namespace gangway::hsa {
namespace {

/// LLVM's runtime takes the default in place of a value that it can't read, so that is no error.
std::uint64_t llvm_setting(const char *name, std::uint64_t usual) {
  return formats::parse_number(formats::variable(name), 0, UINT32_MAX).value_or(usual);
}

/// A GPU has few slots for the hardware queues of all processes, and takes turns once they are
/// full.
unsigned most_hardware_queues() {
  return std::clamp<std::uint64_t>(llvm_setting("LIBOMPTARGET_AMDGPU_NUM_HSA_QUEUES", 4), 1,
                                   DeviceInfo{}.most_kernels);
}

/// How long a wait spins before it sleeps, as the stock runtime's does. GCC's sleeps at once.
std::chrono::microseconds spin_time(StockRuntime stock) {
  return std::chrono::microseconds(
      stock == StockRuntime::libomptarget
          ? llvm_setting("LIBOMPTARGET_AMDGPU_STREAM_BUSYWAIT", 2'000'000)
          : 0);
}

class HsaDriver final : public Driver {
public:
  Vendor vendor() const override { return Vendor::hsa; }
  SystemProbe probe() const override { return probe_system(); }
  const std::string &library_path() const override { return library_.path; }

  Result<> start() override {
    GANGWAY_TRY(library_.open());
    Result<> started = library_.hsa_init();
    // That is the runtime's word for every failure to reach the kernel driver.
    if (!started && started.error().cause == Cause::out_of_memory)
      started.error().cause = Cause::no_device;
    return started;
  }

  /// The list is narrowed only while `hsa_init` reads it. A runtime that is already up ignores it.
  Result<> start_bound(unsigned local_rank) override {
    const std::vector<std::size_t> visible = visible_gpus();
    return visible.size() < 2
               ? start()
               : start_with_only(std::to_string(visible[local_rank % visible.size()]));
  }

  Result<int> count() override {
    gpus_.clear();
    processors_.clear();
    for (const hsa_agent_t agent : GANGWAY_TRY(list<hsa_agent_t>(library_.hsa_iterate_agents))) {
      const auto type = GANGWAY_TRY(attribute<hsa_device_type_t>(agent, HSA_AGENT_INFO_DEVICE));
      if (type == HSA_DEVICE_TYPE_CPU)
        processors_.push_back(agent);
      else if (type == HSA_DEVICE_TYPE_GPU)
        gpus_.push_back(agent);
    }
    if (gpus_.empty())
      return std::unexpected(Failure::found(
          Cause::no_device, "hsa_iterate_agents lists no GPU",
          "check ROCR_VISIBLE_DEVICES, that the job or container was given a GPU, and that this "
          "ROCm is new enough to know it"));
    return static_cast<int>(gpus_.size());
  }

  Result<DeviceInfo> describe(int ordinal) override {
    const hsa_agent_t gpu = gpus_.at(ordinal);
    DeviceInfo info{.vendor = Vendor::hsa, .ordinal = ordinal, .unified_addresses = true};
    for (const hsa_isa_t isa : GANGWAY_TRY(list<hsa_isa_t>(library_.hsa_agent_iterate_isas, gpu)))
      info.instruction_sets.push_back(GANGWAY_TRY(name_of(isa)));
    // The processor's own comes first, and then the generic ones that it also runs.
    if (!info.instruction_sets.empty())
      info.architecture = info.instruction_sets.front();
    // It fills 64 bytes, which need not end in a zero.
    info.name =
        GANGWAY_TRY(attribute<std::array<char, 65>>(gpu, HSA_AMD_AGENT_INFO_PRODUCT_NAME)).data();
    if (info.name.empty())
      info.name = "the AMD GPU";
    const auto domain = GANGWAY_TRY(attribute<std::uint32_t>(gpu, HSA_AMD_AGENT_INFO_DOMAIN));
    info.pci_address =
        pci_address(domain, GANGWAY_TRY(attribute<std::uint32_t>(gpu, HSA_AMD_AGENT_INFO_BDFID)));
    info.multiprocessors = static_cast<int>(
        GANGWAY_TRY(attribute<std::uint32_t>(gpu, HSA_AMD_AGENT_INFO_COMPUTE_UNIT_COUNT)));
    info.memory_bytes = GANGWAY_TRY(find_gpu_memory(library_, gpu)).bytes;
    info.reaches_host_memory = GANGWAY_TRY(
        ask<bool>(library_.hsa_system_get_info, HSA_AMD_SYSTEM_INFO_SVM_ACCESSIBLE_BY_DEFAULT));
    info.is_apu = GANGWAY_TRY(is_apu(gpu));
    info.most_kernels = most_hardware_queues();
    return info;
  }

  Result<Identity> identify(int ordinal) override {
    const std::string id =
        GANGWAY_TRY(attribute<std::array<char, 65>>(gpus_.at(ordinal), HSA_AMD_AGENT_INFO_UUID))
            .data();
    const auto part = [&](hsa_system_info_t which) {
      return ask<std::uint16_t>(library_.hsa_system_get_info, which);
    };
    std::string driver =
        "HSA Runtime " + std::to_string(GANGWAY_TRY(part(HSA_SYSTEM_INFO_VERSION_MAJOR)));
    driver += "." + std::to_string(GANGWAY_TRY(part(HSA_SYSTEM_INFO_VERSION_MINOR)));
    // That is the runtime's word for a GPU that has none.
    return Identity{
        id != "GPU-XX" ? id : "", driver,
        GANGWAY_TRY(attribute<std::array<char, 65>>(gpus_.at(ordinal), HSA_AGENT_INFO_NAME))
            .data()};
  }

  Result<std::unique_ptr<Backend>> open(int ordinal, StockRuntime stock) override {
    return open_device(library_, pinned_, peers_, gpus_.at(ordinal), processors_,
                       {stock, most_hardware_queues(), spin_time(stock)});
  }

private:
  /// AMD's attributes have an enumeration of their own.
  template <class Value>
  Result<Value> attribute(hsa_agent_t agent, int which) const {
    return ask<Value>(library_.hsa_agent_get_info, agent, static_cast<hsa_agent_info_t>(which));
  }

  /// The attribute is a set of 64 bits, of which bit 1 marks an APU.
  Result<bool> is_apu(hsa_agent_t gpu) const {
    auto properties = attribute<std::array<std::uint8_t, 8>>(gpu, agent_info_memory_properties);
    // Before ROCm 6.1 the runtime does not know it.
    if (!properties && properties.error().code == HSA_STATUS_ERROR_INVALID_ARGUMENT)
      return false;
    return (GANGWAY_TRY(std::move(properties)).front() & 1U << 1) != 0;
  }

  /// The ISA's name, without the triple that it starts with, `amdgcn-amd-amdhsa--`.
  Result<std::string> name_of(hsa_isa_t isa) const {
    const auto length = GANGWAY_TRY(
        ask<std::uint32_t>(library_.hsa_isa_get_info_alt, isa, HSA_ISA_INFO_NAME_LENGTH));
    // Some releases count the final zero, and some don't.
    std::vector<char> letters(length + 1);
    GANGWAY_TRY(library_.hsa_isa_get_info_alt(isa, HSA_ISA_INFO_NAME, letters.data()));
    const std::string name = letters.data();
    const std::size_t end_of_triple = name.find("--");
    return end_of_triple != std::string::npos ? name.substr(end_of_triple + 2) : name;
  }

  Library library_;
  std::vector<hsa_agent_t> gpus_;
  std::vector<hsa_agent_t> processors_;
  PinnedMemory pinned_{library_, gpus_};
  PeerAccess peers_{library_, gpus_};
};

} // namespace

std::unique_ptr<Driver> make_driver() { return std::make_unique<HsaDriver>(); }

} // namespace gangway::hsa

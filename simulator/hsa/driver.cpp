#include "simulator/hsa/driver.hpp"

#include "simulator/engine/note.hpp"
#include "simulator/hsa/queue.hpp"

#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>

namespace gangway::simulator::hsa {
namespace {

std::string uuid_of_node(std::uint32_t node) {
  constexpr std::string_view digits = "0123456789abcdef";
  return std::string("GPU-") + digits[node / 16] + digits[node % 16] + "47616e67776179";
}

/// ROCR_VISIBLE_DEVICES lists indices or the starts of UUIDs, and ends at the first entry that is
/// bad or repeated.
std::vector<std::uint32_t> visible_nodes(std::uint32_t count) {
  const char *list = std::getenv("ROCR_VISIBLE_DEVICES");
  std::vector<std::uint32_t> visible;
  for (std::uint32_t node = 1; list == nullptr && node <= count; ++node)
    visible.push_back(node);
  const std::string lowered = formats::lower_case(list != nullptr ? list : "");
  for (const std::string_view item : formats::split(lowered, ',')) {
    std::vector<std::uint32_t> matches;
    for (std::uint32_t node = 1; node <= count; ++node)
      if (formats::parse_number(item, 0, count).value_or(count) == node - 1 ||
          (item.size() > 4 && formats::lower_case(uuid_of_node(node)).starts_with(item)))
        matches.push_back(node);
    if (matches.size() != 1 || std::ranges::count(visible, matches[0]) != 0)
      break;
    visible.push_back(matches[0]);
  }
  return visible;
}

const AmdCard &card_of(const Settings &settings, std::uint32_t node) {
  const std::vector<AmdCard> &cards = settings.architectures.amd;
  return cards[std::min<std::size_t>(node, cards.size()) - 1];
}

/// The kernel driver keeps one mode for the process, and switches it on only if every GPU of the
/// machine, hidden or not, can have it.
bool choose_xnack(const Settings &settings) {
  bool wanted = settings.shared_memory;
  for (int node = 1; node <= settings.devices; ++node) {
    if (!card_of(settings, node).processor->has_xnack)
      return false;
    wanted = card_of(settings, node).xnack.value_or(wanted);
  }
  const char *variable = std::getenv("HSA_XNACK");
  const std::string_view request = variable != nullptr ? variable : "";
  return request == "1" || (wanted && request != "0");
}

Agent &add_agent(Driver &driver, std::uint32_t node) {
  Agent &agent = driver.every_agent.emplace_back();
  agent.handle = driver.agents.add(&agent);
  agent.node = node;
  return agent;
}

Agent &add_cpu(Driver &driver) {
  Agent &cpu = add_agent(driver, 0);
  const std::uint64_t size = sysconf(_SC_PHYS_PAGES) * page_bytes;
  constexpr std::uint32_t fine = HSA_AMD_MEMORY_POOL_GLOBAL_FLAG_FINE_GRAINED;
  constexpr std::uint32_t coarse = HSA_AMD_MEMORY_POOL_GLOBAL_FLAG_COARSE_GRAINED;
  for (const std::uint32_t flags :
       {fine, fine | HSA_AMD_MEMORY_POOL_GLOBAL_FLAG_KERNARG_INIT, coarse})
    cpu.pools.push_back(driver.pools.add({&cpu, HSA_AMD_SEGMENT_GLOBAL, flags, size}));
  return cpu;
}

void add_gpu(Driver &driver, std::uint32_t node, Agent &nearest_cpu) {
  const AmdCard &card = card_of(driver.settings, node);
  const AmdProcessor &processor = *card.processor;
  Agent &gpu = add_agent(driver, node);
  gpu.processor = &processor;
  gpu.nearest_cpu = &nearest_cpu;
  gpu.sram_ecc = card.sram_ecc.value_or(processor.has_sram_ecc);
  const auto add_isa = [&](std::string_view name, bool has_sram_ecc) {
    std::string target = "amdgcn-amd-amdhsa--" + std::string(name);
    if (has_sram_ecc)
      target += gpu.sram_ecc ? ":sramecc+" : ":sramecc-";
    if (processor.has_xnack)
      target += driver.xnack ? ":xnack+" : ":xnack-";
    gpu.isas.push_back(driver.isas.add(target));
  };
  add_isa(processor.name, processor.has_sram_ecc);
  if (!processor.generic.empty())
    add_isa(processor.generic, processor.generic_has_sram_ecc);
  gpu.pools = {
      driver.pools.add({&gpu, HSA_AMD_SEGMENT_GLOBAL,
                        HSA_AMD_MEMORY_POOL_GLOBAL_FLAG_COARSE_GRAINED, driver.settings.memory}),
      driver.pools.add({&gpu, HSA_AMD_SEGMENT_GROUP, 0, max_group_bytes})};
  driver.gpus.push_back(&gpu);
}

/// A GPU hands out its memory by the page.
std::uint64_t cost_of(const Agent &owner, std::uint64_t bytes) {
  return owner.is_gpu() ? (bytes + page_bytes - 1) / page_bytes * page_bytes : 0;
}

void deliver(Driver &driver, const hsa_amd_event_t &event, const char *what) {
  driver.scheduler.submit_callback({}, [handlers = driver.event_handlers, event, what] {
    bool handled = false;
    for (const EventHandler &handler : handlers)
      handled = handler.function(&event, handler.data) == HSA_STATUS_SUCCESS || handled;
    if (!handled)
      abort_with(std::string("no system event handler accepted the ") + what +
                 ", so the process is aborted, as by ROCr");
    return true;
  });
}

std::atomic<bool> statics_are_destroyed;

/// Stands for ROCr's static objects, which are made when the library is loaded, and not by
/// `hsa_init`. Exit handlers that are older than the load come after their destructors.
const struct Statics {
  ~Statics() { statics_are_destroyed = true; }
} statics;

} // namespace

void require_live_statics() {
  require(!statics_are_destroyed, HSA_STATUS_ERROR,
          "the exit has run the library's static destructors, so ROCr up to 6.2 would use freed "
          "memory");
}

std::string uuid_of(const Agent &agent) {
  return agent.is_gpu() ? uuid_of_node(agent.node) : "CPU-XX";
}

void abort_with(std::string_view report) {
  note(report);
  std::abort();
}

bool Block::is_open_to(const Agent &agent) const {
  return owner == &agent || (!owner->is_gpu() && !agent.is_gpu()) ||
         std::ranges::count(allowed_gpus, &agent) != 0;
}

void Driver::start() {
  xnack = choose_xnack(settings);
  cpu = &add_cpu(*this);
  Agent &second_cpu = settings.devices > 1 ? add_cpu(*this) : *cpu;
  for (const std::uint32_t node : visible_nodes(settings.devices))
    add_gpu(*this, node, node % 2 == 0 ? second_cpu : *cpu);
}

void Driver::stop() {
  for (const auto &[address, queue] : queues)
    queue->close();
  for (const auto &[handle, agent] : agents)
    agent->halted = true;
  while (!blocks.empty())
    remove_block(blocks.begin()->first);
  static_cast<Objects &>(*this) = {};
}

Block *Driver::block_at(std::uint64_t address) {
  const auto after = blocks.upper_bound(address);
  if (after == blocks.begin() || !std::prev(after)->second.range.holds(address, 1))
    return nullptr;
  return &std::prev(after)->second;
}

void Driver::require_room(const Agent &owner, std::uint64_t bytes) const {
  require(cost_of(owner, bytes) <= bytes_free(owner), HSA_STATUS_ERROR_OUT_OF_RESOURCES);
}

void Driver::add_block(const Block &block) {
  blocks.emplace(block.range.start, block);
  block.owner->bytes_in_use += cost_of(*block.owner, block.range.size);
}

void Driver::remove_block(std::uint64_t start) {
  const Block block = std::move(blocks.extract(start).mapped());
  block.owner->bytes_in_use -= cost_of(*block.owner, block.range.size);
  if (block.origin != Block::Origin::image)
    memory.release(start);
}

void Driver::raise_memory_fault(Agent &gpu, std::uint64_t address) {
  gpu.halted = true;
  if (std::exchange(memory_fault_delivered, true))
    return;
  hsa_amd_event_t event{HSA_AMD_GPU_MEMORY_FAULT_EVENT};
  event.memory_fault = {
      {gpu.handle}, address / page_bytes * page_bytes, HSA_AMD_MEMORY_FAULT_PAGE_NOT_PRESENT};
  deliver(*this, event, "memory fault");
}

void Driver::raise_reset(Agent &gpu) {
  gpu.halted = true;
  const HardwareException exception{{gpu.handle}};
  hsa_amd_event_t event{};
  std::memcpy(&event.event_type, &hardware_exception_event, sizeof event.event_type);
  std::memcpy(&event.memory_fault, &exception, sizeof exception);
  deliver(*this, event, "GPU's reset");
}

} // namespace gangway::simulator::hsa

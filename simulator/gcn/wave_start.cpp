// A wave's first state, as "Initial Kernel Execution State" in LLVM's AMDGPUUsage gives it.
#include "simulator/gcn/code_cache.hpp"
#include "simulator/gcn/dispatch.hpp"
#include "simulator/gcn/kernel_descriptor.hpp"
#include "simulator/gcn/wave.hpp"

#include <algorithm>

namespace gangway::simulator::gcn {
namespace {

constexpr auto junk = static_cast<std::uint32_t>(junk_word);

/// The upper half of the buffer descriptor that ROCr makes for scratch memory. Its last word says:
/// 32-bit unsigned elements, interleaved over 64 lanes, indexed by the lane's number.
std::uint64_t scratch_format(std::uint64_t bytes) {
  return std::uint64_t{0x00ea4fac} << 32 | bytes;
}
constexpr std::uint64_t interleaves = std::uint64_t{1} << 63;

} // namespace

Wave::Wave(Surroundings &surroundings, unsigned index)
    : counter(surroundings.request->kernel->address + surroundings.descriptor->entry_offset),
      mode(surroundings.descriptor->mode()), surroundings_(surroundings), index_(index) {
  const DispatchRequest &request = *surroundings.request;
  // Each wave has an allocation of its own, so that a stack that overflows faults.
  if (const std::uint64_t bytes = (std::uint64_t{request.private_bytes} + 3) / 4 * 4 * wave_size) {
    const std::optional<Range> range =
        request.memory->allocate(MemoryKind::device, request.owner, bytes);
    if (!range)
      throw KernelFault(KernelFault::Kind::stack_overflow,
                        "the host has no room for " + std::to_string(bytes) +
                            " bytes of scratch memory for each wave");
    scratch_ = *range;
  }
  allocate_registers();
  set_scalar_registers();
  set_item_ids();
}

Wave::~Wave() {
  if (scratch_.size != 0)
    surroundings_.request->memory->release(scratch_.start);
}

void Wave::allocate_registers() {
  const KernelDescriptor &descriptor = *surroundings_.descriptor;
  unsigned vectors = descriptor.vector_granules() * 4;
  unsigned accumulators = code().processor() == "gfx908" ? vectors : 0;
  if (code().processor() == "gfx90a") {
    const unsigned both = descriptor.vector_granules() * 8;
    vectors = std::min(both, descriptor.accumulation_offset());
    accumulators = std::min(both - vectors, 256U);
  }
  allocation_ = {static_cast<std::uint16_t>(
                     std::min<unsigned>(descriptor.scalar_registers(), slot::general_scalars)),
                 static_cast<std::uint16_t>(vectors), static_cast<std::uint16_t>(accumulators)};
  std::fill_n(&words[0], slot::vectors + vectors * wave_size, junk);
  std::fill_n(&words[slot::accumulators], accumulators * wave_size, junk);
  std::fill(&words[slot::zero], &words[slot::vectors], 0);
  words[slot::scc] = junk & 1;
}

void Wave::set_scalar_registers() {
  const DispatchRequest &request = *surroundings_.request;
  const KernelDescriptor &descriptor = *surroundings_.descriptor;
  // The kernel adds the wave's offset to the base.
  const auto scratch_offset = static_cast<std::uint32_t>(index_ * scratch_.size);
  const std::uint64_t scratch_base = scratch_.start - scratch_offset;

  Slot next = 0;
  using enum KernelDescriptor::Preset;
  const std::pair<KernelDescriptor::Preset, std::uint64_t> pairs[] = {
      {scratch_buffer, scratch_base | interleaves},
      {scratch_buffer, scratch_format(static_cast<std::uint32_t>(scratch_offset + scratch_.size))},
      {packet, request.packet},
      {queue, request.queue},
      {arguments, request.arguments},
      {dispatch_id, request.dispatch_id},
      {flat_scratch, scratch_base}};
  for (const auto &[preset, bits] : pairs)
    if (descriptor.wants(preset)) {
      set_pair(next, bits);
      next += 2;
    }
  if (descriptor.wants(private_bytes))
    words[next] = static_cast<std::uint32_t>(scratch_.size / wave_size);

  next = static_cast<Slot>(descriptor.preset_registers());
  for (unsigned dimension = 0; dimension < 3; ++dimension)
    if (descriptor.wants_group_id(dimension))
      words[next++] = surroundings_.group_id[dimension];
  if (descriptor.wants_group_info())
    words[next++] = (index_ == 0 ? 1U << 31 : 0) | surroundings_.waves();
  if (descriptor.wants_scratch())
    words[next] = scratch_offset;
}

void Wave::set_item_ids() {
  const unsigned lanes = std::min(wave_size, surroundings_.items() - index_ * wave_size);
  set_pair(slot::exec, all_lanes >> (wave_size - lanes));
  const bool packs = code().processor() == "gfx90a";
  const unsigned dimensions = std::min(surroundings_.descriptor->item_id_dimensions(), 3U);
  const Triple size = surroundings_.group_size;
  const unsigned first = index_ * wave_size;
  Triple id{first % size[0], first / size[0] % size[1], first / size[0] / size[1]};
  for (unsigned lane = 0; lane < lanes; ++lane) {
    words[slot::vectors + lane] = 0;
    for (unsigned dimension = 0; dimension < dimensions; ++dimension) {
      if (packs)
        words[slot::vectors + lane] |= id[dimension] << 10 * dimension;
      else
        words[slot::vectors + dimension * wave_size + lane] = id[dimension];
    }
    for (unsigned dimension = 0; dimension < 3 && ++id[dimension] == size[dimension]; ++dimension)
      id[dimension] = 0;
  }
}

} // namespace gangway::simulator::gcn

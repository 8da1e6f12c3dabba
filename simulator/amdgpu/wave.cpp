#include "simulator/amdgpu/wave.hpp"

#include "simulator/amdgpu/code_cache.hpp"
#include "simulator/amdgpu/dispatch.hpp"
#include "simulator/amdgpu/kernel_descriptor.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace gangway::simulator::amdgpu {
namespace {

constexpr auto junk = static_cast<std::uint32_t>(junk_word);

/// The upper half of the buffer descriptor that ROCr makes for scratch memory. Its last word says:
/// 32-bit unsigned elements, interleaved over 64 lanes, indexed by the lane's number.
std::uint64_t scratch_format(std::uint64_t bytes) {
  return std::uint64_t{0x00ea4fac} << 32 | bytes;
}
constexpr std::uint64_t interleaves = std::uint64_t{1} << 63;

} // namespace

/// The first state is that of "Initial Kernel Execution State" in LLVM's AMDGPUUsage.
Wave::Wave(TeamContext &team, unsigned index)
    : counter(team.request->kernel->address + team.descriptor->entry_offset),
      mode(team.descriptor->mode()), team_(team), index_(index) {
  const DispatchRequest &request = *team.request;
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
    team_.request->memory->release(scratch_.start);
}

void Wave::allocate_registers() {
  const KernelDescriptor &descriptor = *team_.descriptor;
  unsigned vectors = descriptor.vector_granules() * 4;
  unsigned accumulators =
      code().target().accumulators == Target::Accumulators::own_file ? vectors : 0;
  if (code().target().accumulators == Target::Accumulators::after_vectors) {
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
  const DispatchRequest &request = *team_.request;
  const KernelDescriptor &descriptor = *team_.descriptor;
  // The kernel adds the wave's offset to the base.
  const auto scratch_offset = static_cast<std::uint32_t>(index_ * scratch_.size);
  const std::uint64_t scratch_base = scratch_.start - scratch_offset;

  SlotIndex next = 0;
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

  next = static_cast<SlotIndex>(descriptor.preset_registers());
  for (unsigned dimension = 0; dimension < 3; ++dimension)
    if (descriptor.wants_group_id(dimension))
      words[next++] = team_.group_id[dimension];
  if (descriptor.wants_group_info())
    words[next++] = (index_ == 0 ? 1U << 31 : 0) | team_.waves();
  if (descriptor.wants_scratch())
    words[next] = scratch_offset;
}

void Wave::set_item_ids() {
  const unsigned lanes = std::min(wave_size, team_.items() - index_ * wave_size);
  set_pair(slot::exec, all_lanes >> (wave_size - lanes));
  const bool packs = code().target().packs_item_ids;
  const unsigned dimensions = std::min(team_.descriptor->item_id_dimensions(), 3U);
  const Triple size = team_.group_size;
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

[[gnu::noinline]] void run_and_go_on(Wave &wave, const Instruction &instruction) {
  instruction.run(wave, instruction);
  go_on(wave, instruction);
}

void Wave::run_slice(MemoryView &memory) {
  memory_ = &memory;
  constexpr std::size_t slice = 2000;
  for (std::size_t steps = 0; steps < slice && state == State::ready;) {
    if (!code_->holds(counter)) [[unlikely]] {
      if (code_at(counter) == nullptr)
        throw KernelFault(KernelFault::Kind::bad_function_pointer,
                          fmt::format("a wave has left the image's code\n  {}, {}", name(),
                                      backtrace(counter, 12)),
                          counter);
      code_ = code_at(counter);
    }
    const Block &block = code_->block_at(counter);
    if (!block.needs.fit_in(allocation_))
      fail_for_registers(block);
    counter = block.end;
    steps += block.cost;
    block.instructions.front().step(*this, block.instructions.front());
  }
}

CodeCache *Wave::code_at(std::uint64_t address) const {
  if (team_.code->holds(address))
    return team_.code;
  for (const std::shared_ptr<Image> &image : team_.request->other_images)
    if (image->code().holds(address))
      return &image->code();
  return nullptr;
}

void Wave::require_code_at(const Instruction &instruction, std::uint64_t target) const {
  if (!code().holds(target) && code_at(target) == nullptr)
    fail(instruction, KernelFault::Kind::bad_function_pointer,
         fmt::format("jump to {:#x}, which is not in the image's code", target), no_lane, target);
}

void Wave::call(const Instruction &instruction, std::uint64_t target) {
  require_code_at(instruction, target);
  // Calls that never return must not use up the host's memory.
  constexpr std::size_t deepest = 1 << 16;
  if (return_addresses_.size() == deepest)
    return_addresses_.erase(return_addresses_.begin(), return_addresses_.begin() + deepest / 2);
  return_addresses_.push_back(counter);
  counter = target;
}

void Wave::jump(const Instruction &instruction, std::uint64_t target) {
  require_code_at(instruction, target);
  if (!return_addresses_.empty() && return_addresses_.back() == target)
    return_addresses_.pop_back();
  counter = target;
}

std::string Wave::name() const {
  return fmt::format("work-group ({}), wave {}", fmt::join(team_.group_id, ", "), index_);
}

std::string Wave::backtrace(std::uint64_t address, std::size_t depth) const {
  const auto home = [&](std::uint64_t place) -> CodeCache & {
    return code_at(place) != nullptr ? *code_at(place) : code();
  };
  std::string text = "in " + home(address).place_of(address);
  if (const std::string instruction = home(address).text_at(address); !instruction.empty())
    text += fmt::format(" ({})", instruction);
  for (std::size_t level = 1; level <= return_addresses_.size(); ++level) {
    if (level == depth)
      return text + "\n    ...";
    const std::uint64_t call = return_addresses_[return_addresses_.size() - level] - 4;
    text += "\n    called from " + home(call).place_of(call);
  }
  return text;
}

AccessSite Wave::access_site(const Instruction &instruction, unsigned lane) const {
  return {&instruction, [this, &instruction, lane] {
            const std::uint64_t address = code().address_of(instruction);
            return FaultLocation{.lane_id =
                                     LaneId{team_.group_id[0], index_, lane % wave_size, wave_size},
                                 .place = backtrace(address, 12),
                                 .source_line = code().lines.at(address)};
          }};
}

void Wave::fail(const Instruction &instruction, KernelFault::Kind kind, std::string_view what,
                unsigned lane, std::uint64_t address) const {
  FaultLocation location = access_site(instruction, lane).describe();
  location.what = what;
  throw KernelFault(kind,
                    fmt::format("{}\n  {}{}, {}", what, name(),
                                lane == no_lane ? "" : fmt::format(", lane {}", lane),
                                location.place),
                    address, location);
}

void Wave::fail_for_registers(const Block &block) const {
  std::size_t first = 0;
  while (block.needs_of_each[first].fit_in(allocation_))
    ++first;
  fail(block.instructions[first], KernelFault::Kind::illegal_instruction,
       fmt::format("a register lies beyond those that the kernel's descriptor allocates: {} "
                   "scalar, {} vector and {} accumulation registers",
                   allocation_.scalars, allocation_.vectors, allocation_.accumulators));
}

std::string Wave::position() const {
  const bool waits = state == State::at_barrier;
  return fmt::format("\n  {} {} {}", name(), waits ? "waits at a barrier" : "spins",
                     backtrace(waits ? counter - 4 : counter, 4));
}

std::uint64_t Wave::fingerprint() const {
  std::uint64_t hash = counter;
  const auto mix = [&](SlotIndex first, unsigned count) {
    for (const std::uint32_t word : std::span(words).subspan(first, count))
      hash = (std::rotl(hash, 23) ^ word) * 0x9e3779b97f4a7c15;
  };
  mix(0, slot::vectors + allocation_.vectors * wave_size);
  mix(slot::accumulators, allocation_.accumulators * wave_size);
  return hash;
}

} // namespace gangway::simulator::amdgpu

#include "simulator/gcn/wave.hpp"

#include "simulator/gcn/code_cache.hpp"
#include "simulator/gcn/dispatch.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace gangway::simulator::gcn {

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
  if (surroundings_.code->holds(address))
    return surroundings_.code;
  for (const std::shared_ptr<Image> &image : surroundings_.request->other_images)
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
  return fmt::format("work-group ({}), wave {}", fmt::join(surroundings_.group_id, ", "), index_);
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

Culprit Wave::blame(const Instruction &instruction, unsigned lane) const {
  return {&instruction, [this, &instruction, lane] {
            const std::uint64_t address = code().address_of(instruction);
            return Scene{.actor =
                             Actor{surroundings_.group_id[0], index_, lane % wave_size, wave_size},
                         .place = backtrace(address, 12),
                         .source_line = code().lines.at(address)};
          }};
}

void Wave::fail(const Instruction &instruction, KernelFault::Kind kind, std::string_view what,
                unsigned lane, std::uint64_t address) const {
  Scene scene = blame(instruction, lane).describe();
  scene.what = what;
  throw KernelFault(kind,
                    fmt::format("{}\n  {}{}, {}", what, name(),
                                lane == no_lane ? "" : fmt::format(", lane {}", lane), scene.place),
                    address, scene);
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
  const auto mix = [&](Slot first, unsigned count) {
    for (const std::uint32_t word : std::span(words).subspan(first, count))
      hash = (std::rotl(hash, 23) ^ word) * 0x9e3779b97f4a7c15;
  };
  mix(0, slot::vectors + allocation_.vectors * wave_size);
  mix(slot::accumulators, allocation_.accumulators * wave_size);
  return hash;
}

} // namespace gangway::simulator::gcn

#include "simulator/ptx/launch.hpp"

#include <fmt/format.h>

namespace gangway::simulator::ptx {

Launch::Launch(LaunchRequest request, Services &services, const MemoryView &memory)
    : request_(std::move(request)), services_(services), crew_(memory, request_.host_threads) {}

bool Launch::run_round() {
  Program &program = *request_.kernel->program;
  while (resident_.size() < request_.resident_blocks && next_block_ < volume(request_.grid)) {
    const std::size_t shared_bytes = program.static_shared_bytes() + request_.dynamic_shared_bytes;
    resident_.push_back(std::make_unique<Block>(
        Surroundings{&services_, request_.grid, request_.block, request_.dynamic_shared_bytes,
                     coordinates(next_block_++, request_.grid),
                     std::vector(shared_bytes, std::byte{junk_byte}), request_.programs},
        program.code_of(*request_.kernel), request_.parameters));
    progress_.note_progress();
  }
  crew_.take_turns(resident_.size(), [this](std::size_t index, MemoryView &memory) {
    Block &block = *resident_[index];
    const Block::State state = block.run_round(memory);
    if (state == Block::State::deadlocked)
      throw KernelFault(KernelFault::Kind::stuck,
                        "stuck: every warp of a block waits for another" + block.position());
    return state == Block::State::running && !block.polled();
  });
  std::erase_if(resident_, [](const auto &block) { return block->is_finished(); });
  return resident_.empty() && next_block_ == volume(request_.grid);
}

void Launch::watch_for_spinning() {
  if (!progress_.wants_sample())
    return;
  for (const auto &block : resident_)
    for (const Warp &warp : block->warps())
      if (warp.state() == Warp::State::ready && !progress_.has_seen_new_state())
        progress_.see(warp.fingerprint());
  if (!progress_.ends_sample_stuck(request_.stuck_after))
    return;
  std::string report = fmt::format("stuck: no warp has made progress for {} s "
                                   "(GANGWAY_SIM_STUCK_SECONDS sets the limit)",
                                   request_.stuck_after.count());
  for (const auto &block : resident_)
    report += block->position();
  throw KernelFault(KernelFault::Kind::stuck, report);
}

bool Launch::step() try {
  if (run_round())
    return true;
  watch_for_spinning();
  return false;
} catch (const KernelFault &fault) {
  throw fault.in_kernel(request_.kernel->source->name);
}

} // namespace gangway::simulator::ptx

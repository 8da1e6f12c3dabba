#include "simulator/ptx/launch.hpp"

#include <fmt/format.h>

namespace gangway::simulator::ptx {

Launch::Launch(LaunchRequest request, Services &services, MemoryView memory)
    : request_(std::move(request)), services_(services), memory_(std::move(memory)) {}

bool Launch::run_round() {
  Program &program = *request_.kernel->program;
  while (resident_.size() < request_.resident_blocks && next_block_ < volume(request_.grid)) {
    const std::size_t shared_bytes = program.static_shared_bytes() + request_.dynamic_shared_bytes;
    resident_.emplace_back(Surroundings{&services_, &memory_, request_.grid, request_.block,
                                        request_.dynamic_shared_bytes,
                                        coordinates(next_block_++, request_.grid),
                                        std::vector(shared_bytes, std::byte{junk_byte})},
                           program.code_of(*request_.kernel), request_.parameters);
    progress_.note_progress();
  }
  for (auto block = resident_.begin(); block != resident_.end();) {
    const Block::State state = block->run_round();
    if (state == Block::State::deadlocked)
      throw KernelFault(KernelFault::Kind::stuck,
                        "stuck: every warp of a block waits for another" + block->position());
    block = state == Block::State::finished ? resident_.erase(block) : std::next(block);
  }
  return resident_.empty() && next_block_ == volume(request_.grid);
}

void Launch::watch_for_spinning() {
  if (!progress_.wants_sample())
    return;
  for (const Block &block : resident_)
    for (const Warp &warp : block.warps())
      if (warp.state() == Warp::State::ready && !progress_.has_seen_new_state())
        progress_.see(warp.fingerprint());
  if (!progress_.ends_sample_stuck(request_.stuck_after))
    return;
  std::string report = fmt::format("stuck: no warp has made progress for {} s "
                                   "(GANGWAY_SIM_STUCK_SECONDS sets the limit)",
                                   request_.stuck_after.count());
  for (const Block &block : resident_)
    report += block.position();
  throw KernelFault(KernelFault::Kind::stuck, report);
}

bool Launch::step() try {
  memory_.refresh();
  if (run_round())
    return true;
  watch_for_spinning();
  return false;
} catch (const KernelFault &fault) {
  throw KernelFault(fault.kind(),
                    fmt::format("kernel {}: {}", request_.kernel->source->name, fault.what()));
}

} // namespace gangway::simulator::ptx

// Says where a warp stands, for the reports of faults and of stuck kernels.
#include "simulator/ptx/program.hpp"
#include "simulator/ptx/warp.hpp"

#include <fmt/format.h>

namespace gangway::simulator::ptx {
namespace {

std::string source_line_of(const Instruction &instruction) {
  const Function &function = *instruction.code->function;
  const Module &module = function.program->module_of(function);
  if (const auto after = module.source_lines.upper_bound(instruction.ptx_line);
      after != module.source_lines.begin()) {
    const SourcePlace &place = std::prev(after)->second;
    return place.file != nullptr ? fmt::format("{}:{}", *place.file, place.line) : "";
  }
  const auto &files = module.files;
  const auto file = files.find(instruction.source_file);
  return file != files.end() ? fmt::format("{}:{}", file->second, instruction.source_line) : "";
}

std::string place_of(const Instruction &instruction) {
  const std::string line = source_line_of(instruction);
  return fmt::format("{} ({})", instruction.code->function->source->name,
                     line.empty() ? fmt::format("line {} of its PTX", instruction.ptx_line) : line);
}

} // namespace

std::string Warp::backtrace(const Instruction *at, SlotIndex frame, unsigned lane,
                            int depth) const {
  std::string text = fmt::format("in {}", place_of(*at));
  while ((at = reinterpret_cast<const Instruction *>(registers.peek(frame + caller_slot, lane))) !=
         nullptr) {
    if (--depth == 0)
      return text + "\n    ...";
    text += fmt::format("\n    called from {}", place_of(*at));
    frame -= at->code->slots;
  }
  return text;
}

Culprit Warp::blame(const Instruction *at, unsigned lane) const {
  return {at, [this, at, lane] {
            return Scene{.actor = Actor{surroundings_.block_index[0], index_, lane, warp_size},
                         .place = backtrace(at, registers.frame(), lane, 12),
                         .source_line = source_line_of(*at)};
          }};
}

void Warp::fail(const Instruction *at, unsigned lane, KernelFault::Kind kind, std::string_view what,
                std::uint64_t address) const {
  Scene scene = blame(at, lane).describe();
  scene.what = what;
  const Triple thread = coordinates(index_ * warp_size + lane, surroundings_.block);
  throw KernelFault(kind,
                    fmt::format("{}\n  block ({}), thread ({}), {}", what,
                                fmt::join(surroundings_.block_index, ", "), fmt::join(thread, ", "),
                                scene.place),
                    address, scene);
}

std::string Warp::position() const {
  std::string text;
  for (const Strand &strand : strands_) {
    std::string activity = "spins";
    if (strand.wait == Wait::lanes)
      activity = fmt::format("waits for lanes {:#010x}", strand.awaited & live_ & ~strand.lanes);
    else if (strand.wait == Wait::barrier && strand.arrival.threads == 0)
      activity = fmt::format("waits at barrier {} for the whole block", strand.arrival.barrier);
    else if (strand.wait == Wait::barrier)
      activity = fmt::format("waits at barrier {} for {} threads", strand.arrival.barrier,
                             strand.arrival.threads);
    text += fmt::format(
        "\n  block ({}), warp {}{} {} {}", fmt::join(surroundings_.block_index, ", "), index_,
        strand.lanes == live_ ? "" : fmt::format(", lanes {:#010x},", strand.lanes), activity,
        backtrace(strand.next, strand.frame, first_lane(strand.lanes), 3));
  }
  return text;
}

std::uint64_t Warp::fingerprint() const {
  std::uint64_t sum = 0;
  for (const Strand &strand : strands_) {
    auto hash = reinterpret_cast<std::uint64_t>(strand.next);
    for (SlotIndex slot = 0; slot < strand.frame + strand.next->code->slots; ++slot)
      for_each_lane(strand.lanes, [&](unsigned lane) {
        hash = (std::rotl(hash, 23) ^ registers.peek(slot, lane)) * 0x9e3779b97f4a7c15;
      });
    sum += hash;
  }
  return sum;
}

} // namespace gangway::simulator::ptx

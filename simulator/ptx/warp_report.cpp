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

AccessSite Warp::access_site(const Instruction *at, unsigned lane) const {
  return {at, [this, at, lane] {
            return FaultLocation{.lane_id = LaneId{team_.block_index[0], index_, lane, warp_size},
                                 .place = backtrace(at, registers.frame(), lane, 12),
                                 .source_line = source_line_of(*at)};
          }};
}

void Warp::fail(const Instruction *at, unsigned lane, KernelFault::Kind kind, std::string_view what,
                std::uint64_t address) const {
  FaultLocation location = access_site(at, lane).describe();
  location.what = what;
  const Triple thread = coordinates(index_ * warp_size + lane, team_.block);
  throw KernelFault(kind,
                    fmt::format("{}\n  block ({}), thread ({}), {}", what,
                                fmt::join(team_.block_index, ", "), fmt::join(thread, ", "),
                                location.place),
                    address, location);
}

std::string Warp::position() const {
  std::string text;
  for (const LaneGroup &group : groups_) {
    std::string activity = "spins";
    if (group.wait == Wait::lanes)
      activity = fmt::format("waits for lanes {:#010x}", group.awaited & live_ & ~group.lanes);
    else if (group.wait == Wait::barrier && group.arrival.threads == 0)
      activity = fmt::format("waits at barrier {} for the whole block", group.arrival.barrier);
    else if (group.wait == Wait::barrier)
      activity = fmt::format("waits at barrier {} for {} threads", group.arrival.barrier,
                             group.arrival.threads);
    text +=
        fmt::format("\n  block ({}), warp {}{} {} {}", fmt::join(team_.block_index, ", "), index_,
                    group.lanes == live_ ? "" : fmt::format(", lanes {:#010x},", group.lanes),
                    activity, backtrace(group.next, group.frame, first_lane(group.lanes), 3));
  }
  return text;
}

std::uint64_t Warp::fingerprint() const {
  std::uint64_t sum = 0;
  for (const LaneGroup &group : groups_) {
    auto hash = reinterpret_cast<std::uint64_t>(group.next);
    for (SlotIndex slot = 0; slot < group.frame + group.next->code->slots; ++slot)
      for_each_lane(group.lanes, [&](unsigned lane) {
        hash = (std::rotl(hash, 23) ^ registers.peek(slot, lane)) * 0x9e3779b97f4a7c15;
      });
    sum += hash;
  }
  return sum;
}

} // namespace gangway::simulator::ptx

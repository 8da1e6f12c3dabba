#include "simulator/ptx/warp.hpp"

#include "simulator/ptx/limits.hpp"

#include <algorithm>

namespace gangway::simulator::ptx {
namespace {

constexpr std::size_t deepest_stack = 1 << 18;
/// How often diverged lanes may poll before those that wait to reconverge with them are let go.
constexpr unsigned most_polls_while_diverged = 256;

/// Register stacks are kept for the thread's next warps, or a short launch would spend most of its
/// time faulting in fresh ones. The list is never destroyed: to register a destructor would take
/// the loader's lock, which a library's constructor holds while it waits for its kernel.
thread_local std::vector<Registers> &spare_registers = *new std::vector<Registers>;
constexpr std::size_t most_spare_registers = 128;

} // namespace

Warp::Warp(TeamContext &team, unsigned index, const Code &kernel,
           std::span<const std::uint64_t> parameters)
    : team_(team), index_(index) {
  if (!spare_registers.empty()) {
    registers = std::move(spare_registers.back());
    spare_registers.pop_back();
  }
  const std::uint64_t threads = volume(team.block) - std::uint64_t{index} * warp_size;
  live_ = threads >= warp_size ? all_lanes : (LaneMask{1} << threads) - 1;
  registers.reserve(kernel.slots);
  registers.set_frame(0);
  registers.select(live_, live_);
  registers.write(zero_slot, 0);
  registers.write(caller_slot, 0);
  for (SlotIndex slot = 0; slot < parameters.size(); ++slot)
    registers.write(first_result_slot + slot, parameters[slot]);
  set_aside(kernel.instructions.data());
}

Warp::~Warp() {
  if (spare_registers.size() < most_spare_registers)
    spare_registers.push_back(std::move(registers));
}

Warp::LaneGroup Warp::current(const Instruction *next) const {
  return {registers.active(), next, registers.frame(), local_frame_, join_};
}

const Instruction *Warp::set_aside(const Instruction *next) {
  groups_.push_back(current(next));
  return nullptr;
}

const Instruction *Warp::resume() {
  if (polls_ > most_polls_while_diverged)
    abandon_joins();
  auto group = std::ranges::find(groups_, Wait::nothing, &LaneGroup::wait);
  if (group == groups_.end()) {
    if (!unblock())
      return nullptr;
    group = std::ranges::find(groups_, Wait::nothing, &LaneGroup::wait);
  }
  const Instruction *next = group->next;
  registers.select(group->lanes, live_);
  registers.set_frame(group->frame);
  local_frame_ = group->local_frame;
  join_ = group->join;
  groups_.erase(group);
  return next;
}

void Warp::run_slice(MemoryView &memory) {
  memory_ = &memory;
  budget_ = slice_budget;
  while (budget_ > 0) {
    const Instruction *next = resume();
    if (next == nullptr)
      return;
    if (join_ == no_join) {
      do
        next = next->run(*this, next);
      while (next != nullptr);
      continue;
    }
    const LaneGroup meeting = joins_[join_].merged;
    while (next != nullptr && (next != meeting.next || registers.frame() != meeting.frame))
      next = next->run(*this, next);
    if (next != nullptr) {
      joins_[join_].merged.lanes |= registers.active();
      complete_joins(join_);
    }
  }
}

const Instruction *Warp::diverge(const Instruction *at, LaneMask lanes, const Instruction *theirs,
                                 const Instruction *others) {
  const bool has_join = join_ != no_join && joins_[join_].merged.next == at->reconvergence &&
                        joins_[join_].merged.frame == registers.frame();
  if (at->reconvergence != nullptr && !has_join) {
    Join join{current(at->reconvergence), registers.active()};
    join.merged.lanes = 0;
    auto place = std::ranges::find(joins_, 0U, &Join::expected);
    if (place == joins_.end())
      place = joins_.insert(place, join);
    *place = join;
    join_ = static_cast<int>(place - joins_.begin());
  }
  set_aside(theirs);
  groups_.back().lanes &= lanes;
  set_aside(others);
  groups_.back().lanes &= ~lanes;
  --budget_;
  return nullptr;
}

void Warp::complete_joins(int join) {
  for (; join != no_join && joins_[join].merged.lanes == joins_[join].expected;
       join = joins_[join].merged.join) {
    Join &complete = joins_[join];
    if (complete.merged.join == no_join)
      polls_ = 0;
    if (complete.expected != 0) {
      groups_.push_back(complete.merged);
      complete.expected = complete.merged.lanes = 0;
      return;
    }
  }
}

void Warp::abandon_joins() {
  for (const Join &join : joins_)
    if (join.merged.lanes != 0)
      groups_.push_back(join.merged);
  joins_.clear();
  for (LaneGroup &group : groups_)
    group.join = no_join;
  polls_ = 0;
  gather();
}

/// Merges the groups that wait for each other at one place. True if any of them can go on.
bool Warp::gather() {
  bool woken = false;
  for (std::size_t index = 0; index < groups_.size(); ++index) {
    if (groups_[index].wait != Wait::lanes)
      continue;
    LaneGroup &first = groups_[index];
    for (std::size_t later = groups_.size() - 1; later > index; --later) {
      const LaneGroup &other = groups_[later];
      if (other.wait == Wait::lanes && other.next == first.next && other.frame == first.frame &&
          other.local_frame == first.local_frame && other.join == first.join) {
        first.lanes |= other.lanes;
        first.awaited |= other.awaited;
        groups_.erase(groups_.begin() + static_cast<std::ptrdiff_t>(later));
      }
    }
    if ((first.awaited & live_ & ~first.lanes) == 0) {
      first.wait = Wait::nothing;
      woken = true;
    }
  }
  return woken;
}

/// Lets groups go on that wait for each other at different places. True if there are any.
bool Warp::meet_apart() {
  for (const LaneGroup &group : groups_) {
    const auto takes_part = [awaited = group.awaited](const LaneGroup &other) {
      return other.wait == Wait::lanes && other.meets_anywhere && other.awaited == awaited;
    };
    LaneMask missing = group.awaited & live_;
    for (const LaneGroup &other : groups_)
      missing &= takes_part(other) ? ~other.lanes : all_lanes;
    if (!takes_part(group) || missing != 0)
      continue;
    for (LaneGroup &other : groups_)
      if (takes_part(other)) {
        other.wait = Wait::nothing;
        ++other.next;
      }
    return true;
  }
  return false;
}

/// No group can run. Makes one able to, or else sets the state in which the warp stays.
bool Warp::unblock() {
  if (gather())
    return true;
  if (std::ranges::any_of(joins_, [](const Join &join) { return join.merged.lanes != 0; }) ||
      std::ranges::count(groups_, Wait::lanes, &LaneGroup::wait) > 1) {
    abandon_joins();
    if (std::ranges::count(groups_, Wait::nothing, &LaneGroup::wait) != 0 || meet_apart())
      return true;
  }
  if (groups_.empty()) {
    state_ = State::finished;
    return false;
  }
  state_ = State::at_barrier;
  arrival_ = groups_.front().arrival;
  for (const LaneGroup &group : groups_) {
    if (group.wait != Wait::barrier || group.arrival.barrier != arrival_.barrier)
      state_ = State::stuck;
    arrival_.voters |= group.arrival.voters;
    arrival_.true_votes |= group.arrival.true_votes;
  }
  return false;
}

const Instruction *Warp::await_lanes(const Instruction *at, LaneMask lanes, bool anywhere) {
  set_aside(at);
  groups_.back().wait = Wait::lanes;
  groups_.back().awaited = lanes;
  groups_.back().meets_anywhere = anywhere;
  gather();
  return nullptr;
}

const Instruction *Warp::await_barrier(const Instruction *at, const BarrierArrival &arrival) {
  set_aside(at);
  groups_.back().wait = Wait::barrier;
  groups_.back().arrival = arrival;
  return nullptr;
}

std::optional<BarrierArrival> Warp::partial_arrival(unsigned barrier) const {
  if (state_ != State::stuck)
    return std::nullopt;
  std::optional<BarrierArrival> arrival;
  for (const LaneGroup &group : groups_) {
    if (group.wait != Wait::barrier)
      return std::nullopt;
    if (group.arrival.barrier != barrier)
      continue;
    if (!group.arrival.independent)
      return std::nullopt;
    if (!arrival)
      arrival = group.arrival;
    arrival->voters |= group.arrival.voters;
    arrival->true_votes |= group.arrival.true_votes;
  }
  return arrival;
}

void Warp::leave_barrier(unsigned barrier) {
  // Lanes that came to the barrier apart leave it together, if they are at the same place.
  for (LaneGroup &group : groups_) {
    if (group.arrival.barrier != barrier)
      continue;
    ++group.next;
    group.wait = Wait::lanes;
    group.awaited = 0;
  }
  gather();
  state_ = State::ready;
}

void Warp::note_polling(int cost) {
  team_.polled = true;
  budget_ = std::max(budget_ - cost, 1);
  if (join_ != no_join)
    ++polls_;
}

const Instruction *Warp::exit() {
  live_ &= ~registers.active();
  for (int join = join_; join != no_join; join = joins_[join].merged.join)
    joins_[join].expected &= live_;
  complete_joins(join_);
  gather();
  return nullptr;
}

const Instruction *Warp::enter(const Instruction *call, const Code &callee) {
  const SlotIndex base = call->code->slots;
  const std::size_t top = std::size_t{registers.frame()} + base + callee.slots;
  local_frame_ += call->code->local_bytes;
  if (top > deepest_stack || local_frame_ + callee.local_bytes > most_local_bytes)
    fail(call, first_lane(registers.active()), KernelFault::Kind::stack_overflow,
         "the call stack overflowed");
  registers.reserve(top);
  registers.write(base + zero_slot, 0);
  registers.write(base + caller_slot, reinterpret_cast<std::uint64_t>(call));
  // C lets a call through a pointer pass more or fewer arguments than the function has.
  const std::vector<Operand> &arguments = call->call->arguments;
  const std::size_t count = std::min<std::size_t>(arguments.size(), callee.parameter_slots);
  for (SlotIndex slot = 0; slot < count; ++slot)
    registers.copy(base + first_result_slot + callee.result_slots + slot, arguments[slot]);
  registers.set_frame(registers.frame() + base);
  return --budget_ > 0 ? callee.instructions.data() : set_aside(callee.instructions.data());
}

const Instruction *Warp::leave(const Instruction *at) {
  const Operand caller{caller_slot};
  const std::uint64_t first = registers.read(caller, first_lane(registers.active()));
  if (registers.varying(caller) != 0) {
    LaneMask same = 0;
    for_each_lane(registers.active(), [&](unsigned lane) {
      same |= registers.read(caller, lane) == first ? LaneMask{1} << lane : 0;
    });
    if (same != registers.active())
      return diverge(at, same, at, at);
  }
  const auto *call = reinterpret_cast<const Instruction *>(first);
  if (call == nullptr)
    return exit();
  if (dynamic_stack.is_used()) [[unlikely]]
    dynamic_stack.leave(registers.active(), registers.frame());
  const SlotIndex base = call->code->slots;
  registers.set_frame(registers.frame() - base);
  local_frame_ -= call->code->local_bytes;
  const std::vector<SlotIndex> &results = call->call->results;
  const std::size_t count = std::min<std::size_t>(results.size(), at->code->result_slots);
  for (SlotIndex slot = 0; slot < count; ++slot)
    registers.copy(results[slot], {base + first_result_slot + slot});
  return call + 1;
}

std::byte *Warp::local(const Instruction *at, unsigned lane, std::uint64_t offset, unsigned bytes) {
  const std::uint64_t top = local_frame_ + at->code->local_bytes;
  if (offset >= top || offset + bytes > top)
    return dynamic_stack.locate(lane, offset, bytes);
  if (local_.size() < top * warp_size)
    local_.resize(top * warp_size, std::byte{junk_byte});
  return &local_[local_index(lane, offset)];
}

} // namespace gangway::simulator::ptx

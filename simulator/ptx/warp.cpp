#include "simulator/ptx/warp.hpp"

#include "simulator/ptx/limits.hpp"

#include <algorithm>

namespace gangway::simulator::ptx {
namespace {

constexpr std::size_t deepest_stack = 1 << 18;
/// How often parted lanes may poll before those that wait to rejoin them are let go.
constexpr unsigned patience = 256;

/// A launch would otherwise spend most of its time faulting in fresh register stacks. The threads
/// that run kernels never end, and to register a destructor would take the loader's lock, which a
/// library's constructor holds while it waits for its kernel.
thread_local std::vector<Registers> &spare_registers = *new std::vector<Registers>;
constexpr std::size_t most_spare_registers = 128;

} // namespace

Warp::Warp(Surroundings &surroundings, unsigned index, const Code &kernel,
           std::span<const std::uint64_t> parameters)
    : surroundings_(surroundings), index_(index) {
  if (!spare_registers.empty()) {
    registers = std::move(spare_registers.back());
    spare_registers.pop_back();
  }
  const std::uint64_t threads = volume(surroundings.block) - std::uint64_t{index} * warp_size;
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

Warp::Strand Warp::current(const Instruction *next) const {
  return {registers.active(), next, registers.frame(), local_frame_, join_};
}

const Instruction *Warp::set_aside(const Instruction *next) {
  strands_.push_back(current(next));
  return nullptr;
}

const Instruction *Warp::resume() {
  if (polls_ > patience)
    abandon_joins();
  auto strand = std::ranges::find(strands_, Wait::nothing, &Strand::wait);
  if (strand == strands_.end()) {
    if (!unblock())
      return nullptr;
    strand = std::ranges::find(strands_, Wait::nothing, &Strand::wait);
  }
  const Instruction *next = strand->next;
  registers.select(strand->lanes, live_);
  registers.set_frame(strand->frame);
  local_frame_ = strand->local_frame;
  join_ = strand->join;
  strands_.erase(strand);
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
    const Strand meeting = joins_[join_].merged;
    while (next != nullptr && (next != meeting.next || registers.frame() != meeting.frame))
      next = next->run(*this, next);
    if (next != nullptr) {
      joins_[join_].merged.lanes |= registers.active();
      complete_joins(join_);
    }
  }
}

const Instruction *Warp::part(const Instruction *at, LaneMask lanes, const Instruction *theirs,
                              const Instruction *others) {
  const bool has_join = join_ != no_join && joins_[join_].merged.next == at->rejoin &&
                        joins_[join_].merged.frame == registers.frame();
  if (at->rejoin != nullptr && !has_join) {
    Join join{current(at->rejoin), registers.active()};
    join.merged.lanes = 0;
    auto place = std::ranges::find(joins_, 0U, &Join::expected);
    if (place == joins_.end())
      place = joins_.insert(place, join);
    *place = join;
    join_ = static_cast<int>(place - joins_.begin());
  }
  set_aside(theirs);
  strands_.back().lanes &= lanes;
  set_aside(others);
  strands_.back().lanes &= ~lanes;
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
      strands_.push_back(complete.merged);
      complete.expected = complete.merged.lanes = 0;
      return;
    }
  }
}

void Warp::abandon_joins() {
  for (const Join &join : joins_)
    if (join.merged.lanes != 0)
      strands_.push_back(join.merged);
  joins_.clear();
  for (Strand &strand : strands_)
    strand.join = no_join;
  polls_ = 0;
  gather();
}

/// Merges the strands that wait for each other at one place. True if any of them can go on.
bool Warp::gather() {
  bool woken = false;
  for (std::size_t index = 0; index < strands_.size(); ++index) {
    if (strands_[index].wait != Wait::lanes)
      continue;
    Strand &first = strands_[index];
    for (std::size_t later = strands_.size() - 1; later > index; --later) {
      const Strand &other = strands_[later];
      if (other.wait == Wait::lanes && other.next == first.next && other.frame == first.frame &&
          other.local_frame == first.local_frame && other.join == first.join) {
        first.lanes |= other.lanes;
        first.awaited |= other.awaited;
        strands_.erase(strands_.begin() + static_cast<std::ptrdiff_t>(later));
      }
    }
    if ((first.awaited & live_ & ~first.lanes) == 0) {
      first.wait = Wait::nothing;
      woken = true;
    }
  }
  return woken;
}

/// Lets strands go on that wait for each other at different places. True if there are any.
bool Warp::meet_apart() {
  for (const Strand &strand : strands_) {
    const auto takes_part = [awaited = strand.awaited](const Strand &other) {
      return other.wait == Wait::lanes && other.meets_anywhere && other.awaited == awaited;
    };
    LaneMask missing = strand.awaited & live_;
    for (const Strand &other : strands_)
      missing &= takes_part(other) ? ~other.lanes : all_lanes;
    if (!takes_part(strand) || missing != 0)
      continue;
    for (Strand &other : strands_)
      if (takes_part(other)) {
        other.wait = Wait::nothing;
        ++other.next;
      }
    return true;
  }
  return false;
}

/// No strand can run. Makes one able to, or else sets the state in which the warp stays.
bool Warp::unblock() {
  if (gather())
    return true;
  if (std::ranges::any_of(joins_, [](const Join &join) { return join.merged.lanes != 0; }) ||
      std::ranges::count(strands_, Wait::lanes, &Strand::wait) > 1) {
    abandon_joins();
    if (std::ranges::count(strands_, Wait::nothing, &Strand::wait) != 0 || meet_apart())
      return true;
  }
  if (strands_.empty()) {
    state_ = State::finished;
    return false;
  }
  state_ = State::at_barrier;
  arrival_ = strands_.front().arrival;
  for (const Strand &strand : strands_) {
    if (strand.wait != Wait::barrier || strand.arrival.barrier != arrival_.barrier)
      state_ = State::stuck;
    arrival_.voters |= strand.arrival.voters;
    arrival_.ayes |= strand.arrival.ayes;
  }
  return false;
}

const Instruction *Warp::await_lanes(const Instruction *at, LaneMask lanes, bool anywhere) {
  set_aside(at);
  strands_.back().wait = Wait::lanes;
  strands_.back().awaited = lanes;
  strands_.back().meets_anywhere = anywhere;
  gather();
  return nullptr;
}

const Instruction *Warp::await_barrier(const Instruction *at, const BarrierArrival &arrival) {
  set_aside(at);
  strands_.back().wait = Wait::barrier;
  strands_.back().arrival = arrival;
  return nullptr;
}

std::optional<BarrierArrival> Warp::partial_arrival(unsigned barrier) const {
  if (state_ != State::stuck)
    return std::nullopt;
  std::optional<BarrierArrival> arrival;
  for (const Strand &strand : strands_) {
    if (strand.wait != Wait::barrier)
      return std::nullopt;
    if (strand.arrival.barrier != barrier)
      continue;
    if (!strand.arrival.independent)
      return std::nullopt;
    if (!arrival)
      arrival = strand.arrival;
    arrival->voters |= strand.arrival.voters;
    arrival->ayes |= strand.arrival.ayes;
  }
  return arrival;
}

void Warp::leave_barrier(unsigned barrier) {
  // Lanes that came to the barrier apart leave it together, if they are at the same place.
  for (Strand &strand : strands_) {
    if (strand.arrival.barrier != barrier)
      continue;
    ++strand.next;
    strand.wait = Wait::lanes;
    strand.awaited = 0;
  }
  gather();
  state_ = State::ready;
}

void Warp::note_polling(int cost) {
  surroundings_.polled = true;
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
      return part(at, same, at, at);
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

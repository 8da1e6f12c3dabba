/// Instructions whose result depends on the lane, or on other lanes.
#include "tests/simulator/ptx/form.hpp"

#include <optional>

namespace gangway::instructions {
namespace {

using In = const Operands &;

/// The lane that a shuffle reads, unless that is out of range.
std::optional<int> source_lane(const std::string &mode, In in) {
  const auto lane = static_cast<int>(in.lane);
  const auto distance = static_cast<int>(in.b % 32);
  const auto segment = static_cast<int>(in.c / 256 % 32);
  const int first = lane & segment;
  const int bound = first | (static_cast<int>(in.c % 32) & ~segment);
  if (mode == ".up")
    return lane - distance >= bound ? std::optional(lane - distance) : std::nullopt;
  int source = first | (distance & ~segment);
  if (mode == ".down")
    source = lane + distance;
  else if (mode == ".bfly")
    source = lane ^ distance;
  return source <= bound ? std::optional(source) : std::nullopt;
}

void across_lanes(Form &form, bool synchronised) {
  form.crosses_lanes = true;
  form.needs_old_target = !synchronised;
}

void add_shuffle(Forms &forms, const std::string &mode, bool synchronised) {
  const std::string opcode = text("shfl", synchronised ? ".sync" : "", mode, b32);
  const std::string operands = synchronised ? ", %a, %b, %c, %members;" : ", %a, %b, %c;";
  const auto value = [=](In in) {
    const int source = source_lane(mode, in).value_or(in.lane);
    return (in.members >> source & 1) != 0 ? Expected(in.warp[source][0]) : unspecified;
  };
  const auto in_range = [=](In in) { return source_lane(mode, in).has_value(); };
  for (Form *form : {&forms.add(opcode, b32, {b32, b32, b32}, value, text(opcode, " %d", operands)),
                     &forms.add(opcode + "/in_range", pred, {b32, b32, b32}, in_range,
                                text(opcode, " %t0|%d", operands))}) {
    across_lanes(*form, synchronised);
    form->values = {{{0x80000001, 2, 3, 0xffffffff, 5, 6, 0},
                     {0, 1, 2, 5, 16, 31, 32, 0xffffffff},
                     {31, 0, 15, 0x101f, 0x1800, 0x181f}}};
  }
}

void add_votes(Forms &forms, bool synchronised, bool negate) {
  const auto ballot = [=](In in) {
    std::uint32_t votes = 0;
    for (unsigned lane = 0; lane < warp_size; ++lane)
      if ((in.warp[lane][0] != 0) != negate)
        votes |= 1U << lane;
    return votes & in.members;
  };
  const auto add = [&](const char *mode, Type type, const Rule &rule) {
    const std::string opcode = text("vote", synchronised ? ".sync" : "", mode, type);
    across_lanes(forms.add(opcode + (negate ? "/negated" : ""), type, {pred}, rule,
                           text(opcode, negate ? " %d, !%a" : " %d, %a",
                                synchronised ? ", %members;" : ";")),
                 synchronised);
  };
  add(".ballot", b32, ballot);
  add(".all", pred, [=](In in) { return ballot(in) == in.members; });
  add(".any", pred, [=](In in) { return ballot(in) != 0; });
  add(".uni", pred, [=](In in) { return ballot(in) == 0 || ballot(in) == in.members; });
}

void add_lane_registers(Forms &forms) {
  const auto add = [&](const char *name, Bits (*rule)(Bits lane)) {
    across_lanes(forms.add(
                     text("mov.u32/", name), u32, {}, [=](In in) { return rule(in.lane); },
                     text("mov.u32 %d, %", name, ";")),
                 true);
  };
  add("laneid", [](Bits lane) { return lane; });
  add("lanemask_eq", [](Bits lane) { return Bits{1} << lane; });
  add("lanemask_lt", [](Bits lane) { return (Bits{1} << lane) - 1; });
  add("lanemask_le", [](Bits lane) { return (Bits{2} << lane) - 1; });
  add("lanemask_ge", [](Bits lane) { return ~Bits{0} << lane; });
  add("lanemask_gt", [](Bits lane) { return ~Bits{1} << lane; });
}

} // namespace

void add_warp_forms(Forms &forms) {
  for (const bool synchronised : {true, false}) {
    for (const char *mode : {".up", ".down", ".bfly", ".idx"})
      add_shuffle(forms, mode, synchronised);
    add_votes(forms, synchronised, false);
    add_votes(forms, synchronised, true);
  }
  across_lanes(forms.add("activemask.b32", b32, {}, [](In in) { return in.members; }), true);
  // GCC's check that a warp has not diverged.
  across_lanes(forms.add(
                   "vote.ballot.b32/constant", b32, {}, [](In in) { return in.members; },
                   "vote.ballot.b32 %d,1;"),
               false);
  add_lane_registers(forms);
}

} // namespace gangway::instructions

// A function that has a frame begins so:
//
//   ld.shared.u64 %sspprev,[%sspslot];
//   sub.u64 %frame,%sspprev,LOCALS;
//   and.b64 %frame,%frame,-ALIGNMENT;     only for an alignment above the stack's
//   sub.u64 %stack,%frame,ARGUMENTS;
//   st.shared.u64 [%sspslot],%stack;      only if it makes calls
#include "plugin/optimizer/openmp/frames.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace gangway::optimizer {
namespace {

constexpr std::string_view lane_frame = "%gangway_frame";
constexpr std::uint64_t stack_alignment = 16;
constexpr std::uint64_t largest_frame = 1 << 30;

struct StackRegisters {
  explicit StackRegisters(const Function &function) {
    for (auto [operand, name] : {std::pair(&slot, "%sspslot"), std::pair(&previous, "%sspprev"),
                                 std::pair(&frame, "%frame"), std::pair(&top, "%stack")})
      if (const auto found = function.named.find(name); found != function.named.end())
        *operand = found->second;
  }

  bool is_slot_access(const Instruction &instruction) const {
    return instruction.accesses_memory() && instruction.inputs[0] == slot;
  }

  Operand slot;
  Operand previous;
  Operand frame;
  Operand top;
};

/// What an instruction of the prologue adds to the frame. Empty for any other instruction.
std::optional<std::uint64_t> growth(const Instruction &instruction, const StackRegisters &stack) {
  if (instruction.inputs.size() != 2 || instruction.inputs[1].kind != Operand::Kind::integer ||
      instruction.outputs.size() != 1)
    return std::nullopt;
  const Operand output = instruction.outputs[0];
  const Operand &from = instruction.inputs[0];
  const std::uint64_t amount = instruction.inputs[1].bits;
  if (instruction.is("sub") && ((output == stack.frame && from == stack.previous) ||
                                (output == stack.top && from == stack.frame)))
    return std::min(amount, largest_frame);
  if (instruction.is("and") && output == stack.frame && from == stack.frame)
    return std::min(-amount, largest_frame);
  return std::nullopt;
}

} // namespace

Frame frame_of(const Function &function) {
  const StackRegisters stack(function);
  Frame frame;
  frame.has_simd = std::ranges::any_of(function.declarations, [](const std::string &each) {
    return each.contains("%simtstack_ar");
  });
  for (const Block &block : function.blocks)
    for_each_in_block(block, [&](const Instruction &instruction) {
      if (const auto bytes =
              &block == &function.blocks[0] ? growth(instruction, stack) : std::nullopt) {
        frame.bytes += *bytes;
        return;
      }
      for (const Operand output : instruction.outputs)
        frame.is_fixed &= output != stack.top && output != stack.frame;
      // A `simd` loop saves the top, and gives each lane a stack in local memory.
      const bool saves_top = frame.has_simd && instruction.is("st") && instruction.offset == -8 &&
                             instruction.inputs[0] != stack.top;
      if (!stack.is_slot_access(instruction) && !saves_top)
        for_each_use(instruction, [&](const Operand &use) {
          frame.is_used |= use == stack.top || use == stack.frame;
        });
    });
  frame.is_used |= frame.bytes != 0;
  frame.bytes = (frame.bytes + stack_alignment - 1) / stack_alignment * stack_alignment;
  return frame;
}

void move_frame(Function &function, FrameOwner owner) {
  const StackRegisters stack(function);
  const std::uint64_t bytes = std::max(frame_of(function).bytes, stack_alignment);
  for (Block &block : function.blocks) {
    std::erase_if(block.code, [&](const Instruction &instruction) {
      return instruction.is("st") && stack.is_slot_access(instruction);
    });
    const auto load = std::ranges::find_if(
        block.code, [&](const Instruction &each) { return stack.is_slot_access(each); });
    if (load == block.code.end())
      continue;
    const Register start = function.add_register(64);
    *load = make("add.u64", load->outputs, {start, integer(static_cast<std::int64_t>(bytes))});
    block.code.insert(load, owner == FrameOwner::lane
                                ? make("cvta.local.u64", {start}, {symbol(lane_frame)})
                                : make("cvta.shared.u64", {start}, {symbol(team_frame)}));
  }
  if (owner == FrameOwner::lane && stack.slot.is_register())
    function.declarations.push_back(
        fmt::format(".local .align {} .b8 {}[{}]", stack_alignment, lane_frame, bytes));
}

RegisterSet frame_addresses(const Function &function, const DataFlow &data) {
  std::vector<Register> starts;
  for_each_instruction(function, [&](const Instruction &instruction) {
    // Of what a region's code loads from shared memory, only the stack's top has 64 bits.
    if ((instruction.is("cvta") &&
         (instruction.inputs[0].name == lane_frame || instruction.inputs[0].name == team_frame)) ||
        instruction.opcode == "ld.shared.u64")
      starts.push_back(instruction.outputs[0]);
  });
  return data.dependents(starts, [](const DataFlow::Site &site, const Operand &) {
    return !site.instruction->accesses_memory() && !site.instruction->is("call") &&
           !site.instruction->is("setp");
  });
}

} // namespace gangway::optimizer

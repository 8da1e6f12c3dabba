// Branches, calls, waiting, clocks and the hardware's registers.
#include "simulator/amdgpu/dispatch.hpp"
#include "simulator/amdgpu/instructions/families.hpp"
#include "simulator/amdgpu/kernel_descriptor.hpp"
#include "simulator/amdgpu/translation.hpp"
#include "simulator/amdgpu/wave.hpp"

namespace gangway::simulator::amdgpu {
namespace {

void take_nothing(Translation &translation) { translation.take_all(); }

void take_immediate(Translation &translation) {
  translation.instruction.immediate = translation.short_immediate();
  translation.take_all();
}

void take_distance(Translation &translation) {
  translation.instruction.immediate = 4 * static_cast<std::int16_t>(translation.short_immediate());
  translation.take_operand();
}

void take_result(Translation &translation) {
  translation.instruction.result = translation.take_register(2);
}

void take_target(Translation &translation) {
  translation.instruction.sources[0] = translation.take_source(Type::b64);
}

/// SCC is followed by a zero, so it can be tested as VCC and EXEC are.
template <SlotIndex tested, bool if_zero>
void branch(Wave &wave, const Instruction &instruction) {
  if (((wave.words[tested] | wave.words[tested + 1]) == 0) == if_zero)
    wave.counter += instruction.immediate;
}

void call(Wave &wave, const Instruction &instruction) {
  const std::uint64_t target = wave.read64(instruction.sources[0], 0);
  wave.set_pair(instruction.result, wave.counter);
  wave.call(instruction, target);
}

void define_jumps(InstructionSet &set) {
  constexpr std::pair<const char *, Handler> branches[] = {
      {"s_branch", branch<slot::zero, true>},         {"s_cbranch_scc0", branch<slot::scc, true>},
      {"s_cbranch_scc1", branch<slot::scc, false>},   {"s_cbranch_vccz", branch<slot::vcc, true>},
      {"s_cbranch_vccnz", branch<slot::vcc, false>},  {"s_cbranch_execz", branch<slot::exec, true>},
      {"s_cbranch_execnz", branch<slot::exec, false>}};
  for (const auto &[name, handler] : branches)
    set.add(name, {take_distance, handler}, ends_block);

  set.add("s_getpc_b64",
          {[](Translation &translation) {
             take_result(translation);
             translation.instruction.sources[0] = Operand::constant(translation.end());
           },
           [](Wave &wave, const Instruction &instruction) {
             wave.set_pair(instruction.result,
                           std::bit_cast<std::uint64_t>(instruction.sources[0].flipped));
           }});
  set.add("s_setpc_b64",
          {take_target,
           [](Wave &wave, const Instruction &instruction) {
             wave.jump(instruction, wave.read64(instruction.sources[0], 0));
           }},
          ends_block);
  set.add("s_swappc_b64",
          {[](Translation &translation) {
             take_result(translation);
             take_target(translation);
           },
           call},
          ends_block);
  set.add("s_call_b64",
          {[](Translation &translation) {
             take_result(translation);
             take_distance(translation);
             translation.instruction.sources[0] =
                 Operand::constant(translation.end() + translation.instruction.immediate);
           },
           call},
          ends_block);
}

template <Wave::State state>
void enter(Wave &wave, const Instruction &) {
  wave.state = state;
}

void trap(Wave &wave, const Instruction &instruction) {
  wave.fail(instruction, KernelFault::Kind::trap,
            "trap " + std::to_string(instruction.immediate) +
                ": the code called __builtin_trap or abort, or reached a point that it must not");
}

template <unsigned nanoseconds_per_tick>
void read_clock(Wave &wave, const Instruction &instruction) {
  const std::chrono::nanoseconds now = std::chrono::steady_clock::now().time_since_epoch();
  wave.set_pair(instruction.result, now.count() / nanoseconds_per_tick);
}

/// The operand `hwreg(register, first, count)`.
struct HardwareField {
  static constexpr unsigned mode = 1;
  static constexpr unsigned apertures = 15;

  explicit HardwareField(std::int32_t code)
      : number(bit_field(code, 0, 6)), first(bit_field(code, 6, 5)),
        count(bit_field(code, 11, 5) + 1) {}

  unsigned number;
  unsigned first;
  unsigned count;
};

void take_field(Translation &translation, bool writes) {
  const std::string_view text = translation.take_operand();
  translation.instruction.immediate = translation.short_immediate();
  const HardwareField field(translation.instruction.immediate);
  // Above its tenth bit, MODE switches on traps and other things that are not modelled.
  const bool is_known = field.number == HardwareField::mode
                            ? !writes || field.first + field.count <= 10
                            : !writes && field.number == HardwareField::apertures;
  if (!is_known)
    throw Unsupported("the operand " + std::string(text));
}

void get_register(Wave &wave, const Instruction &instruction) {
  const HardwareField field(instruction.immediate);
  const std::uint64_t whole = field.number == HardwareField::mode
                                  ? wave.mode
                                  : group_aperture >> 32 | private_aperture >> 48;
  wave.words[instruction.result] = bit_field(whole, field.first, field.count);
}

void set_mode(Wave &wave, const Instruction &instruction) {
  const HardwareField field(instruction.immediate);
  const std::uint32_t mask = ((1U << field.count) - 1) << field.first;
  wave.mode = (wave.mode & ~mask) | (wave.read32(instruction.sources[0], 0) << field.first & mask);
}

} // namespace

void define_control(InstructionSet &set) {
  define_jumps(set);
  for (const char *name :
       {"s_nop", "s_waitcnt", "s_setprio", "s_wakeup", "s_icache_inv", "s_dcache_inv",
        "s_dcache_inv_vol", "s_dcache_wb", "s_dcache_wb_vol", "buffer_wbinvl1",
        "buffer_wbinvl1_vol", "buffer_wbl2", "buffer_invl2", "v_nop"})
    set.add(name, {take_nothing});
  set.add("s_endpgm", {take_nothing, enter<Wave::State::finished>}, ends_block);
  set.add("s_barrier", {take_nothing, enter<Wave::State::at_barrier>}, ends_block);
  set.add("s_sleep", {take_nothing, enter<Wave::State::asleep>}, ends_block);
  set.add("s_trap", {take_immediate, trap}, ends_block);
  set.add("s_memtime", {take_result, read_clock<1>});
  set.add("s_memrealtime", {take_result, read_clock<10>});

  set.add("s_getreg_b32", {[](Translation &translation) {
                             translation.instruction.result = translation.take_register(1);
                             take_field(translation, false);
                           },
                           get_register});
  for (const char *name : {"s_setreg_b32", "s_setreg_imm32_b32"})
    set.add(name, {[](Translation &translation) {
                     take_field(translation, true);
                     translation.instruction.sources[0] = translation.take_source(Type::b32);
                   },
                   set_mode});
}

} // namespace gangway::simulator::amdgpu

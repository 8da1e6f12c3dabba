// Atomic operations. They are the host's own, since the host may use the same memory meanwhile.
#include "simulator/amdgpu/instructions/access.hpp"
#include "simulator/amdgpu/instructions/families.hpp"
#include "simulator/amdgpu/instructions/real.hpp"
#include "simulator/amdgpu/translation.hpp"

#include <algorithm>
#include <atomic>

namespace gangway::simulator::amdgpu {
namespace {

/// An operation takes the old value and the instruction's data, and gives the new value.
template <typename Bits>
U64 update(std::byte *bytes, const Definition &definition, U64 data, U64 more_data) {
  const std::atomic_ref<Bits> cell(*reinterpret_cast<Bits *>(bytes));
  Bits old = cell.load();
  while (!cell.compare_exchange_weak(
      old, static_cast<Bits>(definition.compute({old, data, more_data}).bits))) {
  }
  return old;
}

U64 run_in_lane(Wave &wave, const Instruction &instruction, unsigned lane) {
  const Definition &definition = *instruction.definition;
  const auto space = static_cast<Space>(definition.constant);
  const bool is_wide = words_in(definition.result) == 2;
  const Access access{wave, instruction, lane, address_of(wave, instruction, space, lane),
                      is_wide ? 8U : 4U};
  if (access.address % access.bytes != 0)
    access.fail(KernelFault::Kind::misaligned_address,
                "which is not aligned for an atomic operation");
  const auto &[base, offset, data, more_data] = instruction.sources;
  std::byte *bytes = locate(access, space);
  const U64 operand = is_wide ? wave.read64(data, lane) : wave.read32(data, lane);
  const U64 old = is_wide ? update<U64>(bytes, definition, operand, wave.read64(more_data, lane))
                          : update<U32>(bytes, definition, static_cast<U32>(operand),
                                        wave.read32(more_data, lane));
  wave.memory().report_atomic(access.address, bytes, access.bytes, old, operand,
                              [&] { return wave.access_site(instruction, lane); });
  return old;
}

void run_atomic(Wave &wave, const Instruction &instruction) {
  // Any atomic operation may be an attempt on a lock.
  wave.note_polling();
  for_each_lane(wave.exec(), [&](unsigned lane) {
    const U64 old = run_in_lane(wave, instruction, lane);
    if (instruction.has_result)
      wave.write_lane(instruction.result, lane, old, words_in(instruction.definition->result));
  });
}

/// On a GPU the other waves get ahead while one waits for the old value. Clang 19's dynamic
/// schedules rely on that: every wave must have found a table missing before one has it from
/// `malloc`, which is a 64-bit addition.
void run_atomic_and_yield(Wave &wave, const Instruction &instruction) {
  run_atomic(wave, instruction);
  if (instruction.has_result)
    wave.state = Wave::State::yielding;
}

/// The old value replaces the data.
void run_scalar_atomic(Wave &wave, const Instruction &instruction) {
  wave.note_polling();
  const U64 old = run_in_lane(wave, instruction, Wave::no_lane);
  if (instruction.has_result)
    std::memcpy(&wave.words[instruction.sources[2].slot], &old,
                words_in(instruction.definition->result) * sizeof(U32));
}

/// One operand holds the data: for compare-and-swap, the new value and then the expected one.
void take_joined_data(Translation &translation) {
  const unsigned words = words_in(translation.definition().result);
  const unsigned values = translation.definition().source_count() - 1;
  auto &[base, offset, data, more_data] = translation.instruction.sources;
  data = Operand::of(translation.take_register(words * values));
  if (values == 2)
    more_data = Operand::of(data.slot + words * (data.is_vector() ? wave_size : 1));
}

/// In LDS, the expected value comes first.
void take_separate_data(Translation &translation) {
  const unsigned words = words_in(translation.definition().result);
  auto &[base, offset, data, more_data] = translation.instruction.sources;
  if (translation.definition().source_count() == 3)
    more_data = Operand::of(translation.take_register(words));
  data = Operand::of(translation.take_register(words));
}

void translate_atomic(Translation &translation) {
  const auto space = static_cast<Space>(translation.definition().constant);
  Instruction &instruction = translation.instruction;
  instruction.has_result = space == Space::lds ? translation.mnemonic().contains("_rtn_")
                                               : translation.take_modifier("glc").has_value();
  if (instruction.has_result)
    instruction.result = translation.take_register(words_in(translation.definition().result));
  take_address(translation, space, true,
               space == Space::lds ? take_separate_data : take_joined_data);
}

void translate_scalar_atomic(Translation &translation) {
  translation.instruction.has_result = translation.take_modifier("glc").has_value();
  take_joined_data(translation);
  take_scalar_address(translation, true);
}

template <typename Operation>
Definition atomic(Operation) {
  return Signature<Operation>::define(translate_atomic, run_atomic);
}

void add_in(Space space, InstructionSet &set, const std::string &name,
            const Definition &definition) {
  set.add(name, definition, 0, static_cast<U32>(space));
}

void add_in_lds(InstructionSet &set, const std::string &name, const std::string &type,
                const Definition &definition) {
  add_in(Space::lds, set, "ds_" + name + "_rtn_" + type, definition);
  if (name != "wrxchg")
    add_in(Space::lds, set, "ds_" + name + "_" + type, definition);
}

template <typename Bits>
void define_for_width(InstructionSet &set) {
  using Signed = std::make_signed_t<Bits>;
  const auto add = [&](const char *name, const char *lds_name, const char *letter,
                       Definition definition) {
    const std::string rest = std::string("_atomic_") + name + (sizeof(Bits) == 8 ? "_x2" : "");
    Definition in_memory = definition;
    if (rest == "_atomic_add_x2") {
      in_memory.run = run_atomic_and_yield;
      in_memory.traits |= ends_block;
    }
    add_in(Space::flat, set, "flat" + rest, in_memory);
    add_in(Space::global, set, "global" + rest, in_memory);
    add_in_lds(set, lds_name, letter + std::to_string(8 * sizeof(Bits)), definition);
    definition.translate = translate_scalar_atomic;
    definition.run = run_scalar_atomic;
    add_in(Space::global, set, "s" + rest, definition);
  };
  add("swap", "wrxchg", "b", atomic([](Bits, Bits data) { return data; }));
  add("cmpswap", "cmpst", "b",
      atomic([](Bits old, Bits data, Bits expected) { return old == expected ? data : old; }));
  add("add", "add", "u", atomic([](Bits old, Bits data) { return old + data; }));
  add("sub", "sub", "u", atomic([](Bits old, Bits data) { return old - data; }));
  add("smin", "min", "i", atomic([](Signed old, Signed data) { return std::min(old, data); }));
  add("smax", "max", "i", atomic([](Signed old, Signed data) { return std::max(old, data); }));
  add("umin", "min", "u", atomic([](Bits old, Bits data) { return std::min(old, data); }));
  add("umax", "max", "u", atomic([](Bits old, Bits data) { return std::max(old, data); }));
  add("and", "and", "b", atomic([](Bits old, Bits data) { return old & data; }));
  add("or", "or", "b", atomic([](Bits old, Bits data) { return old | data; }));
  add("xor", "xor", "b", atomic([](Bits old, Bits data) { return old ^ data; }));
  add("inc", "inc", "u", atomic([](Bits old, Bits top) { return old >= top ? 0 : old + 1; }));
  add("dec", "dec", "u",
      atomic([](Bits old, Bits top) { return old == 0 || old > top ? top : old - 1; }));
}

template <typename Real>
void define_real(InstructionSet &set, const std::string &type) {
  const std::pair<std::string, Definition> operations[] = {
      {"add", atomic([](Real old, Real data) { return old + data; })},
      {"min", atomic([](Real old, Real data) { return std::fmin(old, data); })},
      {"max", atomic([](Real old, Real data) { return std::fmax(old, data); })}};
  for (const auto &[name, definition] : operations) {
    add_in_lds(set, name, type, definition);
    if constexpr (sizeof(Real) == 8) {
      add_in(Space::flat, set, "flat_atomic_" + name + "_f64", definition);
      add_in(Space::global, set, "global_atomic_" + name + "_f64", definition);
    }
  }
}

} // namespace

void define_atomics(InstructionSet &set) {
  define_for_width<U32>(set);
  define_for_width<U64>(set);
  define_real<float>(set, "f32");
  define_real<double>(set, "f64");
  // This one flushes denormals in any mode.
  add_in(Space::global, set, "global_atomic_add_f32",
         atomic([](float old, float data) { return flushed(flushed(old) + flushed(data)); }));
}

} // namespace gangway::simulator::amdgpu

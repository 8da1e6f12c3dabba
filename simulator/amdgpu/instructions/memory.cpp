// Loads and stores.
#include "simulator/amdgpu/instructions/access.hpp"
#include "simulator/amdgpu/instructions/families.hpp"
#include "simulator/amdgpu/translation.hpp"

namespace gangway::simulator::amdgpu {
namespace {

/// What a lane moves: a part of one register, or several whole ones.
template <typename Part, unsigned count = 1, unsigned shift = 0>
struct Shape {
  using Data = std::array<Part, count>;
  static constexpr unsigned words = count;

  static void put(Wave &wave, unsigned place, const Data &data) {
    for (unsigned word = 0; word < count; ++word)
      wave.words[place + word * wave_size] = static_cast<U32>(I64{data[word]});
  }
  static Data get(const Wave &wave, unsigned place) {
    Data data;
    for (unsigned word = 0; word < count; ++word)
      data[word] = static_cast<Part>(wave.words[place + word * wave_size] >> shift);
    return data;
  }
};

/// True if the address of each of the first `count` lanes follows the one before it.
[[gnu::always_inline]] inline bool is_consecutive(const Wave &wave, const Instruction &instruction,
                                                  unsigned count, unsigned bytes) {
  const auto &[base, offset, data, more_data] = instruction.sources;
  const U32 *low = &wave.words[base.is_vector() ? base.slot : offset.slot];
  U32 differences = 0;
  for (unsigned lane = 0; lane < count; ++lane)
    differences |= low[lane] ^ (low[0] + lane * bytes);
  if (const U32 *high = low + wave_size; base.is_vector())
    for (unsigned lane = 0; lane < count; ++lane)
      differences |= high[lane] ^ high[0];
  return differences == 0 && low[0] <= low[count - 1];
}

template <typename Moved, bool writes>
[[gnu::always_inline]] inline void move_lane(Wave &wave, unsigned place, std::byte *bytes) {
  typename Moved::Data data;
  if constexpr (writes) {
    data = Moved::get(wave, place);
    copy_once<true>(bytes, &data, sizeof data);
  } else {
    copy_once<false>(bytes, &data, sizeof data);
    Moved::put(wave, place, data);
  }
}

template <typename Moved, bool writes>
[[gnu::noinline]] void move_slowly(const Access &access, Space space, unsigned place) {
  typename Moved::Data data{};
  if constexpr (writes)
    data = Moved::get(access.wave, place);
  transfer(access, space, &data);
  if constexpr (!writes)
    Moved::put(access.wave, place, data);
}

/// Moves the first `count` lanes at once if they lie side by side, as they do in `simd` loops and
/// where GCC saves registers.
template <typename Moved, bool writes>
[[gnu::always_inline]] inline bool move_together(Wave &wave, const Instruction &instruction,
                                                 Space space, unsigned count) {
  constexpr unsigned size = sizeof(typename Moved::Data);
  if (is_private(space) || !is_consecutive(wave, instruction, count, size))
    return false;
  std::byte *bytes = locate_quickly(wave, instruction, space,
                                    address_of(wave, instruction, space, 0), size * count);
  if (bytes == nullptr)
    return false;
  if constexpr (size == sizeof(U32))
    copy_once<writes>(bytes, &wave.words[instruction.result], count * size);
  else
    for (unsigned lane = 0; lane < count; ++lane, bytes += size)
      move_lane<Moved, writes>(wave, instruction.result + lane, bytes);
  return true;
}

/// The register that is loaded or stored is the instruction's `result`.
template <typename Moved, bool writes>
[[gnu::noinline]] void move_lanes(Wave &wave, const Instruction &instruction) {
  constexpr unsigned size = sizeof(typename Moved::Data);
  const auto space = static_cast<Space>(instruction.definition->constant);
  const SlotIndex row = instruction.result;
  const LaneMask lanes = wave.exec();
  if (lanes == all_lanes) {
    if (move_together<Moved, writes>(wave, instruction, space, wave_size))
      return;
  } else if (size == sizeof(U32) && lanes > 1 && (lanes & (lanes + 1)) == 0) {
    if (move_together<Moved, writes>(wave, instruction, space, std::countr_one(lanes)))
      return;
  }
  for_each_lane(lanes, [&](unsigned lane) {
    const U64 address = address_of(wave, instruction, space, lane);
    if (std::byte *bytes = locate_quickly(wave, instruction, space, address, size))
      move_lane<Moved, writes>(wave, row + lane, bytes);
    else
      move_slowly<Moved, writes>({wave, instruction, lane, address, size}, space, row + lane);
  });
}

/// The step for flat and global addresses, which is short for the one lane of most of GCC's code.
template <typename Moved, bool writes>
void step_global(Wave &wave, const Instruction &instruction) {
  std::byte *bytes = wave.exec() != 1
                         ? nullptr
                         : locate_quickly(wave, instruction, Space::global,
                                          address_of(wave, instruction, Space::global, 0),
                                          sizeof(typename Moved::Data));
  if (bytes == nullptr) [[unlikely]]
    return run_and_go_on(wave, instruction);
  move_lane<Moved, writes>(wave, instruction.result, bytes);
  go_on(wave, instruction);
}

template <unsigned words>
void take_moved(Translation &translation) {
  translation.instruction.result = translation.take_register(words);
}

template <unsigned words, bool writes>
void translate_move(Translation &translation) {
  const auto space = static_cast<Space>(translation.definition().constant);
  if (writes || space == Space::buffer)
    return take_address(translation, space, writes, take_moved<words>);
  take_moved<words>(translation);
  take_address(translation, space, writes, [](Translation &) {});
}

template <typename Moved, bool writes>
void define_move(InstructionSet &set, const std::string &name, const std::string &lds_name) {
  const auto add = [&](const std::string &mnemonic, Space space, Handler step = nullptr) {
    set.add(mnemonic,
            {.translate = translate_move<Moved::words, writes>,
             .run = move_lanes<Moved, writes>,
             .step = step},
            0, static_cast<U32>(space));
  };
  const std::string rest = (writes ? "_store_" : "_load_") + name;
  add("flat" + rest, Space::flat, step_global<Moved, writes>);
  add("global" + rest, Space::global, step_global<Moved, writes>);
  add("scratch" + rest, Space::scratch);
  add("buffer" + rest, Space::buffer);
  add((writes ? "ds_write_" : "ds_read_") + lds_name, Space::lds);
}

template <unsigned words>
void define_words(InstructionSet &set, const std::string &name) {
  const std::string lds_name = "b" + std::to_string(32 * words);
  define_move<Shape<U32, words>, false>(set, name, lds_name);
  define_move<Shape<U32, words>, true>(set, name, lds_name);
}

/// Two places in LDS, whose offsets are the two words of the first source. Their registers are the
/// third and the fourth source.
template <unsigned words, bool writes>
void move_two(Wave &wave, const Instruction &instruction) {
  for_each_lane(wave.exec(), [&](unsigned lane) {
    const U32 base = wave.read32(instruction.sources[1], lane);
    for (unsigned which = 0; which < 2; ++which) {
      const U32 address = base + instruction.sources[0].flipped[which];
      move_lane<Shape<U32, words>, writes>(
          wave, instruction.sources[2 + which].slot + lane,
          locate({wave, instruction, lane, address, 4 * words}, Space::lds));
    }
  });
}

/// The definition's constant is the offsets' unit.
template <unsigned words, bool writes>
void translate_two(Translation &translation) {
  auto &[offsets, base, first, second] = translation.instruction.sources;
  if constexpr (!writes) {
    first = Operand::of(translation.take_register(2 * words));
    second = Operand::of(first.slot + words * wave_size);
  }
  take_address(translation, Space::lds, writes, [](Translation &) {});
  if constexpr (writes) {
    first = Operand::of(translation.take_register(words));
    second = Operand::of(translation.take_register(words));
  }
  const U32 unit = translation.definition().constant;
  offsets.flipped = {unit * static_cast<U32>(translation.take_number("offset0").value_or(0)),
                     unit * static_cast<U32>(translation.take_number("offset1").value_or(0))};
}

template <unsigned words, bool writes>
void define_two(InstructionSet &set) {
  const std::string stem = writes ? "ds_write2" : "ds_read2";
  const std::string type = "_b" + std::to_string(32 * words);
  const Definition definition{translate_two<words, writes>, move_two<words, writes>};
  set.add(stem + type, definition, 0, 4 * words);
  set.add(stem + "st64" + type, definition, 0, 4 * words * 64);
}

/// The definition's constant is the number of words. The low two bits of the address are ignored.
void move_scalars(Wave &wave, const Instruction &instruction) {
  const U64 address = address_of(wave, instruction, Space::global, 0) & ~U64{3};
  transfer({wave, instruction, Wave::no_lane, address, 4 * instruction.definition->constant},
           Space::global, &wave.words[instruction.result]);
}

template <bool writes>
void translate_scalar_move(Translation &translation) {
  translation.instruction.result = translation.take_register(translation.definition().constant);
  take_scalar_address(translation, writes);
}

} // namespace

void define_memory(InstructionSet &set) {
  define_move<Shape<std::uint8_t>, false>(set, "ubyte", "u8");
  define_move<Shape<std::int8_t>, false>(set, "sbyte", "i8");
  define_move<Shape<U16>, false>(set, "ushort", "u16");
  define_move<Shape<I16>, false>(set, "sshort", "i16");
  define_move<Shape<std::uint8_t>, true>(set, "byte", "b8");
  define_move<Shape<U16>, true>(set, "short", "b16");
  define_move<Shape<std::uint8_t, 1, 16>, true>(set, "byte_d16_hi", "b8_d16_hi");
  define_move<Shape<U16, 1, 16>, true>(set, "short_d16_hi", "b16_d16_hi");
  define_words<1>(set, "dword");
  define_words<2>(set, "dwordx2");
  define_words<3>(set, "dwordx3");
  define_words<4>(set, "dwordx4");
  define_two<1, false>(set);
  define_two<1, true>(set);
  define_two<2, false>(set);
  define_two<2, true>(set);
  for (const U32 words : {1, 2, 4, 8, 16}) {
    const std::string size = words == 1 ? "dword" : "dwordx" + std::to_string(words);
    set.add("s_load_" + size, {translate_scalar_move<false>, move_scalars}, 0, words);
    if (words <= 4)
      set.add("s_store_" + size, {translate_scalar_move<true>, move_scalars}, 0, words);
  }
}

} // namespace gangway::simulator::amdgpu
